// The boxes round a photo's faces, and the names beside them.

import { describeFace, isOnlyABox } from "../data/faces.js";
import { State } from "../data/library.js";
import { faceCrop } from "../data/pictures.js";
import { h, setStyle } from "../utils/dom.js";
import { clamp } from "../utils/numbers.js";

const BOX_CLASSES = {
  [State.LABELLED]: "named",
  [State.SUGGESTED]: "suggested",
  [State.UNNAMED]: "unnamed",
};
const GAP_PX = 4;

export function boxStyle({ x = 0, y = 0, width = 0, height = 0 }) {
  const percent = (fraction) => `${100 * fraction}%`;
  return { left: percent(x), top: percent(y), width: percent(width), height: percent(height) };
}

export function faceBox(face, { isChosen, showsCrop, choose }) {
  return h(
    `button.box.${(!isOnlyABox(face) && BOX_CLASSES[face.state]) || "ignored"}`,
    // The strip of faces beside the photo is the keyboard's way to these.
    {
      style: boxStyle(face.box),
      tabindex: -1,
      "aria-hidden": true,
      "aria-pressed": isChosen,
      onmousedown: (event) => event.preventDefault(), // nor does a click give one the focus
      onclick: () => choose(face.id),
    },
    showsCrop && !face.erased && faceCrop(face.id),
    (face.personId || isChosen) && h("bdi", describeFace(face)),
  );
}

/** Put each name below its box, or as near to that as leaves all of it inside `area`. */
export function placeNames(area) {
  const edges = area.getBoundingClientRect();
  const places = [...area.querySelectorAll(".box bdi")].map((name) => {
    const box = name.parentElement.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = name;
    const [lowest, rightmost] = [edges.bottom - height, edges.right - width - GAP_PX];
    const [below, above] = [box.bottom + GAP_PX, box.top - GAP_PX - height];
    const top = below > lowest && above >= edges.top ? above : Math.min(below, lowest);
    const left = clamp(box.left + (box.width - width) / 2, edges.left + GAP_PX, rightmost);
    const style = {
      translate: `${left - box.left}px ${top - box.top}px`,
      visibility: overlap(box, edges) ? "visible" : "hidden",
    };
    return [name, style];
  });
  // Only once all are measured, or the page would be laid out again for each.
  for (const [name, style] of places) setStyle(name, style);
}

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
