// One person: their faces, the suggestions to confirm, and what can be done with them.

import { avatar, button, menu, tabs } from "../components/controls.js";
import { faceGrid } from "../components/face-grid.js";
import { header, keyHints, notice } from "../components/layout.js";
import { photoGrid } from "../components/photo-grid.js";
import * as edits from "../data/edits.js";
import { KEYS } from "../data/faces.js";
import { State, countToConfirm, library } from "../data/library.js";
import { fill, h, noteFocus } from "../utils/dom.js";
import { nameOf, number } from "../utils/format.js";
import { go, linkTo } from "../utils/route.js";
import { chooseCover } from "./choose-cover.js";
import { editDetails, mergeIntoAnother } from "./edit-person.js";
import { confirmDeletion, confirmOptOut } from "./erase-person.js";

const backFrom = ({ hidden }) => ({
  label: "People",
  href: linkTo("people", "", { show: hidden && "hidden" }),
});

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
  // A change is held back while the menu is open.
  top.addEventListener("toggle", show, { capture: true });
  show();
  return [top, body];
}

const gone = () =>
  notice(
    "people",
    "This person is not in the library",
    "They were merged or deleted.",
    button(backFrom({})),
  );

function personHeader(person) {
  const { nicknames, hidden, optedOut } = person;
  const notes = [
    nicknames && `Also ${nicknames.join(", ")}`,
    hidden && "Hidden from lists",
    optedOut && "Opted out: never suggested, and no face data is kept",
  ];
  const together = button({
    label: "Together with…",
    icon: "people",
    kind: "together",
    href: linkTo("photos", "", { person: person.id }),
  });
  const actions = library.canEditPeople && [
    button({ label: "Edit", icon: "edit", run: () => editDetails(person) }),
    favouriteButton(person),
    menu("More for this person", moreActions(person), { kind: "" }),
  ];
  return header({
    back: backFrom(person),
    lead: avatar(person),
    title: nameOf(person),
    note: notes.filter(Boolean).join(" · "),
    actions: [together, actions],
  });
}

function favouriteButton(person) {
  const run = () => edits.setFavourite(person, !person.favourite);
  const star = button({ label: "Favourite", icon: "star", kind: "favourite", bare: true, run });
  star.ariaPressed = Boolean(person.favourite);
  return star;
}

function moreActions(person) {
  const { id, coverFaceId, hidden, optedOut } = person;
  return [
    coverFaceId && { label: "Choose a cover", icon: "portrait", run: () => chooseCover(person) },
    {
      label: hidden ? "Show again" : "Hide",
      icon: hidden ? "eye" : "eye-off",
      run: () => edits.setHidden(person, !hidden),
    },
    { label: "Merge into someone else", icon: "merge", run: () => mergeIntoAnother(person) },
    { label: "Split", icon: "split", href: linkTo("person", id, { show: "faces" }) },
    optedOut
      ? {
          label: "Recognise again",
          icon: "face",
          run: () => edits.updatePerson(id, { optedOut: false }),
        }
      : { label: "Opt out of recognition", icon: "never", run: () => confirmOptOut(person) },
    { label: "Delete", icon: "trash", kind: "danger", run: () => remove(person) },
  ];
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
      takesKeys: state === State.SUGGESTED,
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
      library.canTag &&
        h(
          "div.help",
          h("p", "The likeliest come first. Tick faces to confirm or reject them."),
          hints,
        ),
      grid.element,
    ];
  }
  if (tab === "faces") {
    const help = h(
      "p",
      "To split this person, select the faces of someone else and give them another name.",
    );
    return [
      library.canTag && h("div.help", help),
      faces(State.LABELLED, () => notice("face", "No faces yet")).element,
    ];
  }
  const conditions = () => ({ personIds: [personId] });
  return photoGrid({ conditions, empty: () => notice("photo", "No photos yet"), signal }).element;
}

async function remove(person) {
  if (await confirmDeletion(person)) go(backFrom(person).href);
}
