// A grid of faces to look through, select and label, by pointer or keyboard.

import { canBeCover, setCover } from "../data/edits.js";
import { KEYS, canAnswerFor, describeFace, verdicts } from "../data/faces.js";
import { State } from "../data/library.js";
import { cropOf } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { nameOf, percent } from "../utils/format.js";
import { linkTo, linkWith } from "../utils/route.js";
import { button, menu } from "./controls.js";
import { handleKeys } from "./face-keys.js";
import { nameField } from "./name-field.js";
import { PagedList } from "./paged-list.js";
import { Selection } from "./selection.js";

/** Only suggestions below this show their probability, so that the doubtful ones stand out. */
const NEARLY_CERTAIN = 0.99;

/**
 * Takes PagedList's `load`, `empty` and `signal`. The faces that `hasCaption` accepts show their
 * names. With `groupId`, a selection can be split from that group. A grid that `takesKeys` has the
 * focus on arrival, and its shortcuts work wherever the focus then goes.
 */
export function faceGrid({ hasCaption = () => false, groupId, takesKeys, ...options }) {
  const selection = new Selection(canAnswerFor);
  const draw = (face) => tile(face, selection, hasCaption(face));
  const list = new PagedList({ kind: "face-grid", draw, selection, ...options });
  const leavesSome = (faces) => !list.isWhole || faces.length < list.items.length;
  const actionsFor = (faces) => controls(faces, selection, leavesSome(faces) && groupId);
  selection.attach(list, actionsFor, options.signal);
  handleKeys(list, selection, { takesKeys, signal: options.signal });
  list.element.append(selection.bar);
  return list;
}

function tile(face, selection, hasCaption) {
  const label = describeFace(face);
  const isDoubtful = face.state === State.SUGGESTED && face.probability < NEARLY_CERTAIN;
  const odds = isDoubtful ? percent(face.probability) : "";
  const onclick = (event) => {
    const isEnter = event.detail === 0;
    if (isEnter || !canAnswerFor(face) || !(selection.size || event.shiftKey)) return;
    event.preventDefault();
    selection.toggle(face.id, event.shiftKey);
  };
  const href = linkWith({ photo: face.photoId, face: face.id });
  const tick = canAnswerFor(face) && selection.checkbox(face.id, `Select: ${label}`);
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
  const only = faces.length === 1 && faces[0];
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
      only &&
        !only.erased && {
          label: "Find similar faces",
          icon: "search",
          href: linkTo("similar", only.id),
        },
      only && canBeCover(only) && action("Use as their cover", "portrait", () => setCover(only)),
      action("Ignore", "ignore", say.ignore, KEYS.ignore),
      action("Not a face", "never", say.notAFace, KEYS.notAFace),
      say.reset && action("Reset to unnamed", "undo", say.reset),
    ]),
  ];
}
