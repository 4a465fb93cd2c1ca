// Merging groups, which may turn out to be those of people with names.

import * as edits from "../data/edits.js";
import { State, library } from "../data/library.js";
import { canMerge } from "../data/people.js";
import { nameOf } from "../utils/format.js";
import { ask } from "./dialog.js";
import { peopleSideBySide } from "./merge-pair.js";
import { showError } from "./toast.js";

/** Merge the other groups into the first. Resolves to the server's answer, or to null. */
export async function mergeGroups(groups) {
  const people = await peopleIn(groups).catch(showError);
  if (!people) return null;
  const [intoId, ...otherIds] = groups.map((group) => group.id);
  if (people.length < 2) return edits.mergeGroups(otherIds, intoId, groups);

  const [into, other] = people;
  if (people.length > 2 || !canMerge(other, into)) {
    const names = new Intl.ListFormat("en-GB").format(people.map(nameOf));
    showError({ message: `Nothing was merged: these are the groups of ${names}.` });
    return null;
  }
  return ask({
    title: `Are ${nameOf(other)} and ${nameOf(into)} one person?`,
    text: `Each has faces in one of these groups. If you merge them, the name ${nameOf(into)} stays.`,
    fields: peopleSideBySide(other, into),
    action: "Merge",
    run: () => edits.mergePeople(other, into),
  });
}

/** A group shows only its open faces, and may have labelled ones besides. */
async function peopleIn(groups) {
  const request = { states: [State.LABELLED], includeReferences: true, pageSize: 1 };
  const pages = await Promise.all(
    groups.map(({ id }) => library.read("ListFaces", { ...request, groupId: id })),
  );
  const personIds = new Set(pages.map(({ faces }) => faces?.[0].personId));
  return [...personIds].map((id) => library.people.get(id)).filter(Boolean);
}
