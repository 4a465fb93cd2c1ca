// Changing a person's details, and merging them into someone else.

import { ask, field } from "../components/dialog.js";
import { peopleSideBySide } from "../components/merge-pair.js";
import { askForPerson } from "../components/person-dialog.js";
import * as edits from "../data/edits.js";
import { library } from "../data/library.js";
import { canMerge, peopleCalled } from "../data/people.js";
import { caseFolded, collapseSpaces, nameOf, today } from "../utils/format.js";
import { go, linkTo } from "../utils/route.js";

export function editDetails(person) {
  const before = {
    name: person.name ?? "",
    nicknames: (person.nicknames ?? []).join(", "),
    birthDate: person.birthDate ?? "",
  };
  function run(values) {
    const changes = Object.fromEntries(
      Object.entries(values).filter(([key, value]) => value !== before[key]),
    );
    if ("nicknames" in changes)
      changes.nicknames = changes.nicknames.split(",").map(collapseSpaces).filter(Boolean);
    const isRenamed = caseFolded(values.name) !== caseFolded(before.name);
    const namesake =
      isRenamed && peopleCalled(values.name).find((other) => canMerge(person, other));
    return namesake ? offerMerge(person, namesake, changes) : save(person, changes);
  }
  return ask({ title: "Edit details", fields: detailFields(before), action: "Save", run });
}

const detailFields = (before) => [
  field("Name", {
    name: "name",
    value: before.name,
    required: true,
    pattern: ".*\\S.*",
    maxlength: 256,
  }),
  field(
    "Nicknames",
    { name: "nicknames", value: before.nicknames },
    { hint: "Separate them with commas." },
  ),
  field(
    "Date of birth",
    { name: "birthDate", type: "date", value: before.birthDate, max: today() },
    {
      hint: "It counts against them in photos dated before it.",
      outOfRange: "A date of birth cannot be in the future.",
    },
  ),
];

const save = (person, changes) =>
  Object.keys(changes).length ? edits.updatePerson(person.id, changes) : true;

function offerMerge(person, namesake, changes) {
  const { name, ...otherChanges } = changes;
  const isNickname = caseFolded(name) !== caseFolded(namesake.name);
  return ask({
    title: `There is already someone called ${isNickname ? name : namesake.name}`,
    text: "If they are one person, merge them. Two people can also share a name.",
    fields: peopleSideBySide(person, namesake),
    action: "Merge",
    otherAction: "Keep both",
    run: async ({ isOther }) =>
      isOther
        ? save(person, changes)
        : (await save(person, otherChanges)) && merge(person, namesake),
  });
}

export function mergeIntoAnother(person) {
  return askForPerson({
    title: `Merge ${nameOf(person)}`,
    text: "Their faces move to the person you choose, who gains this name as a nickname.",
    label: "Who are they really?",
    allowNew: false,
    except: () =>
      [...library.people.values()].filter((other) => !canMerge(person, other)).map(({ id }) => id),
    run: (into) => merge(person, into),
  });
}

async function merge(person, into) {
  const here = location.hash;
  const answer = await edits.mergePeople(person, into);
  if (answer && location.hash === here) go(linkTo("person", into.id));
  return answer;
}
