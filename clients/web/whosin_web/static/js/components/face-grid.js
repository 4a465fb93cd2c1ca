// A grid of faces to look through, select and label, by pointer or keyboard.

import { KEYS, describeFace, verdictKeys, verdicts } from "../data/faces.js";
import { State, library } from "../data/library.js";
import { cropOf } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { nameOf, percent } from "../utils/format.js";
import { onKeys } from "../utils/keys.js";
import { linkTo, linkWith } from "../utils/route.js";
import { button, menu } from "./controls.js";
import { nameField } from "./name-field.js";
import { PagedList } from "./paged-list.js";
import { Selection } from "./selection.js";

/** Only suggestions below this show their probability, so that the doubtful ones stand out. */
const NEARLY_CERTAIN = 0.99;

/**
 * Takes PagedList's `load`, `empty` and `signal`. The faces that `hasCaption` accepts show their
 * names. With `groupId`, a selection can be split from that group.
 */
export function faceGrid({ hasCaption = () => false, groupId, ...options }) {
  const selection = new Selection();
  const draw = (face) => tile(face, selection, hasCaption(face));
  const list = new PagedList({ kind: "face-grid", draw, selection, ...options });
  selection.attach(list, (faces) => controls(faces, selection, groupId), options.signal);
  handleKeys(list, selection, options.signal);
  list.element.append(selection.bar);
  return list;
}

function tile(face, selection, hasCaption) {
  const label = describeFace(face);
  const isDoubtful = face.state === State.SUGGESTED && face.probability < NEARLY_CERTAIN;
  const odds = isDoubtful ? percent(face.probability) : "";
  const onclick = (event) => {
    const isEnter = event.detail === 0;
    if (isEnter || !library.canWrite || !(selection.size || event.shiftKey)) return;
    event.preventDefault();
    selection.toggle(face.id, event.shiftKey);
  };
  const href = linkWith({ photo: face.photoId, face: face.id });
  const tick = library.canWrite && selection.checkbox(face.id, `Select: ${label}`);
  if (tick) tick.firstChild.tabIndex = -1;
  return h(
    "div.face-tile",
    { "data-id": face.id, "data-photo": face.photoId },
    h(
      "a",
      { href, onclick, tabindex: -1, "aria-label": `${label} ${odds}`, "data-focus": "face" },
      cropOf(face),
      odds && h("span.badge", odds),
    ),
    tick,
    hasCaption && h("bdi.caption", { "aria-hidden": true }, label),
  );
}

function controls(faces, selection, groupId) {
  const say = verdicts(faces);
  const action = (label, icon, edit, key) => ({
    label,
    icon,
    key,
    run: () => selection.clearAfter(edit()),
  });
  const areNamed = faces.every((face) => face.state === State.LABELLED);
  return [
    nameField({
      label: areNamed ? "Move to another person" : "Name the selection",
      takesTyping: true,
      pick: (person) => selection.clearAfter(say.name(person)),
    }),
    say.confirm &&
      button({ ...action("Confirm", "check", say.confirm, KEYS.confirm), kind: "primary" }),
    say.reject && button(action(`Not ${nameOf(faces[0])}`, "close", say.reject, KEYS.reject)),
    groupId && button(action("Split off", "split", () => say.split(groupId))),
    menu("More for the selection", [
      faces.length === 1 && {
        label: "Find similar faces",
        icon: "search",
        href: linkTo("similar", faces[0].id),
      },
      action("Ignore", "ignore", say.ignore, KEYS.ignore),
      action("Not a face", "never", say.notAFace, KEYS.notAFace),
      say.reset && action("Reset to unnamed", "undo", say.reset),
    ]),
  ];
}

function handleKeys(list, selection, signal) {
  const { grid } = list;
  const current = () => document.activeElement.closest(".face-tile");
  const focus = (tile) => tile?.querySelector("a").focus();
  const columns = () => getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const move = (by) => focus(grid.children[[...grid.children].indexOf(current()) + by]);

  /** Keys act on the selection or, with none, on the face that has the focus. */
  const saying = (verdict) => () => {
    if (selection.size) return selection.clearAfter(verdicts(selection.items)[verdict]?.());
    const face = list.items.find(({ id }) => id === current()?.dataset.id);
    const edit = face && library.canWrite && verdicts([face])[verdict];
    if (!edit) return;
    move(1); // at once, so that the next key press is about the next face
    edit();
  };
  onKeys(list.element, verdictKeys(saying), signal);
  onKeys(
    grid,
    {
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      ArrowUp: () => move(-columns()),
      ArrowDown: () => move(columns()),
      " ": (event) => library.canWrite && selection.toggle(current().dataset.id, event.shiftKey),
    },
    signal,
  );

  // The whole grid is one stop for the Tab key, however many faces it holds.
  let last = null;
  Object.assign(grid, { tabIndex: 0, role: "group", ariaLabel: "Faces" });
  grid.addEventListener("focusin", ({ target }) => {
    if (target !== grid) last = current();
    else if (grid.matches(":focus-visible")) focus(last?.isConnected ? last : grid.firstChild);
    grid.tabIndex = -1;
  });
  grid.addEventListener("focusout", ({ relatedTarget }) => {
    if (!grid.contains(relatedTarget)) grid.tabIndex = 0;
  });
}
