// One person: their faces, the suggestions to confirm, and what can be done with them.

import { fill, h, noteFocus } from "../utils/dom.js";
import { go, linkTo } from "../utils/route.js";
import { nameOf, number, collapseSpaces } from "../utils/format.js";
import * as edits from "../data/edits.js";
import { State, library } from "../data/library.js";
import { avatar, button, menu, tabs } from "../components/controls.js";
import { ask, field } from "../components/dialog.js";
import { faceGrid } from "../components/face-grid.js";
import { header, keyHints, notice } from "../components/layout.js";
import { nameField } from "../components/name-field.js";
import { photoGrid } from "../components/photo-grid.js";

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
          : { label: "Opt out of recognition", icon: "ignore", run: () => optOut(person) },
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

function personTabs({ id, labelledCount, suggestedCount }, current) {
  const labels = {
    photos: "Photos",
    faces: ["Faces", h("small", number(labelledCount))],
    suggestions: ["To confirm", h(suggestedCount ? "small.pill" : "small", number(suggestedCount))],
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
    const hints = keyHints({
      "← →": "move",
      Y: "confirm",
      N: "reject",
      Space: "select",
      Enter: "open",
    });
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
        "Separate them with commas.",
      ),
      field(
        "Date of birth",
        { name: "birthDate", type: "date", value: before.birthDate },
        "Nobody is suggested in a photo taken before they were born.",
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
  const pick = async (into) => {
    picker.closest("dialog").close();
    if (await edits.mergePeople(person, into)) go(linkTo("person", into.id));
  };
  const picker = nameField({
    label: "Who are they really?",
    allowNew: false,
    except: () => [person.id],
    pick,
  });
  const text = "Their faces move to the person you choose, who gains this name as a nickname.";
  await ask({ title: `Merge ${nameOf(person)}`, text, fields: picker });
}

async function optOut(person) {
  const agreed = await ask({
    title: `Stop recognising ${nameOf(person)}?`,
    text: "They will never be suggested again. The crops and face data kept of them are erased for good; the names already on photos stay.",
    action: "Opt out",
    isFinal: true,
  });
  if (agreed) await edits.updatePerson(person.id, { optedOut: true });
}

async function remove(person) {
  const answer = await ask({
    title: `Delete ${nameOf(person)}?`,
    text: "Their name, crops and face data are erased for good. Your photos stay. Nothing that you did before this can be undone afterwards.",
    fields: h(
      "label.option",
      h("input", { type: "checkbox", name: "keepFaces" }),
      "Remove only the name, and keep the faces as unnamed",
    ),
    action: "Delete",
    isFinal: true,
  });
  if (answer && (await edits.deletePerson(person, { keepFaces: "keepFaces" in answer })))
    go(BACK.href);
}
