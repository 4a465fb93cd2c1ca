// One person: their faces, the suggestions to confirm, and what can be done with them.

import { avatar, button, menu, tabs } from "../components/controls.js";
import { ask, field } from "../components/dialog.js";
import { faceGrid } from "../components/face-grid.js";
import { header, keyHints, notice } from "../components/layout.js";
import { askForPerson } from "../components/person-dialog.js";
import { photoGrid } from "../components/photo-grid.js";
import * as edits from "../data/edits.js";
import { KEYS } from "../data/faces.js";
import { State, countToConfirm, library } from "../data/library.js";
import { fill, h, noteFocus } from "../utils/dom.js";
import { collapseSpaces, nameOf, number, today } from "../utils/format.js";
import { go, linkTo } from "../utils/route.js";
import { confirmDeletion, confirmOptOut } from "./erase-person.js";

const BACK = { label: "People", href: linkTo("people") };

export function personView({ id, params }, signal) {
  const tab = params.get("show") ?? "photos";
  const top = h("div");
  const body = h("div");
  let shownFingerprint;

  function show() {
    const person = library.people.get(id);
    const fingerprint = JSON.stringify(person ?? null);
    if (fingerprint === shownFingerprint || top.querySelector(":popover-open")) return;
    shownFingerprint = fingerprint;
    body.hidden = !person;
    const restoreFocus = noteFocus(top);
    fill(top, person ? [personHeader(person), personTabs(person, tab)] : gone());
    restoreFocus();
    if (person && !body.firstChild) fill(body, content(id, tab, signal));
  }

  library.onChange(show, signal);
  show();
  return [top, body];
}

const gone = () =>
  notice(
    "people",
    "This person is not in the library",
    "They were merged or deleted.",
    button(BACK),
  );

function personHeader(person) {
  const { nicknames, optedOut } = person;
  const notes = [
    nicknames && `Also ${nicknames.join(", ")}`,
    optedOut && "Opted out: never suggested, and no face data is kept",
  ];
  const together = button({
    label: "Together with…",
    icon: "people",
    href: linkTo("photos", "", { person: person.id }),
  });
  const actions = library.canWrite && [
    button({ label: "Edit", icon: "edit", run: () => editDetails(person) }),
    menu(
      "More for this person",
      [
        { label: "Merge into someone else", icon: "merge", run: () => merge(person) },
        { label: "Split", icon: "split", href: linkTo("person", person.id, { show: "faces" }) },
        optedOut
          ? {
              label: "Recognise again",
              icon: "face",
              run: () => edits.updatePerson(person.id, { optedOut: false }),
            }
          : { label: "Opt out of recognition", icon: "ignore", run: () => confirmOptOut(person) },
        { label: "Delete", icon: "trash", kind: "danger", run: () => remove(person) },
      ],
      { kind: "" },
    ),
  ];
  const note = notes.filter(Boolean).join(" · ");
  return header({
    back: BACK,
    lead: avatar(person),
    title: nameOf(person),
    note,
    actions: [together, actions],
  });
}

function personTabs(person, current) {
  const { id, labelledCount } = person;
  const toConfirm = countToConfirm(person);
  const labels = {
    photos: "Photos",
    faces: ["Faces", h("small", number(labelledCount))],
    suggestions: ["To confirm", h(toConfirm ? "small.pill" : "small", number(toConfirm))],
  };
  const link = ([show, label]) => ({
    label,
    href: linkTo("person", id, { show }),
    isCurrent: show === current,
  });
  return tabs("What to show", Object.entries(labels).map(link));
}

function content(personId, tab, signal) {
  const faces = (state, empty) =>
    faceGrid({
      load: library.pages("ListFaces", "faces", { personId, states: [state] }),
      empty,
      signal,
    });
  if (tab === "suggestions") {
    const grid = faces(State.SUGGESTED, () =>
      notice(
        "review",
        "Nothing to confirm",
        "New suggestions appear here as you add photos and names.",
      ),
    );
    const hints = keyHints(
      ["← →", "move"],
      [KEYS.confirm, "confirm"],
      [KEYS.reject, "reject"],
      ["Space", "select"],
      ["Enter", "open"],
    );
    return [
      library.canWrite && h("div.help", h("p", "The likeliest come first."), hints),
      grid.element,
    ];
  }
  if (tab === "faces") {
    const help = h(
      "p",
      "To split this person, select the faces of someone else and give them another name.",
    );
    return [
      library.canWrite && h("div.help", help),
      faces(State.LABELLED, () => notice("face", "No faces yet")).element,
    ];
  }
  const conditions = () => ({ personIds: [personId] });
  return photoGrid({ conditions, empty: () => notice("photo", "No photos yet"), signal }).element;
}

async function editDetails(person) {
  const before = {
    name: person.name ?? "",
    nicknames: (person.nicknames ?? []).join(", "),
    birthDate: person.birthDate ?? "",
  };
  const answer = await ask({
    title: "Edit details",
    fields: [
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
    ],
    action: "Save",
  });
  const changes = Object.fromEntries(
    Object.entries(answer ?? {}).filter(([key, value]) => value !== before[key]),
  );
  if ("nicknames" in changes)
    changes.nicknames = changes.nicknames.split(",").map(collapseSpaces).filter(Boolean);
  if (Object.keys(changes).length) await edits.updatePerson(person.id, changes);
}

async function merge(person) {
  const into = await askForPerson({
    title: `Merge ${nameOf(person)}`,
    text: "Their faces move to the person you choose, who gains this name as a nickname.",
    label: "Who are they really?",
    allowNew: false,
    except: () => [person.id],
  });
  if (into && (await edits.mergePeople(person, into))) go(linkTo("person", into.id));
}

async function remove(person) {
  if (await confirmDeletion(person)) go(BACK.href);
}
