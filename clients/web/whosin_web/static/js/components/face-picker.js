// Faces to tick or untick.

import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";

/** Returns its `element`, and `idsWhere(checked)`. With `keepsOne`, the last tick stays. */
export function facePicker(faceIds, { checked, keepsOne = false }) {
  const idsWhere = (state) => boxes.filter((box) => box.checked === state).map((box) => box.value);
  const onclick = (event) => {
    if (keepsOne && !idsWhere(true).length) event.preventDefault();
  };
  const boxes = faceIds.map((value, index) =>
    h("input", {
      type: "checkbox",
      value,
      checked,
      onclick,
      "aria-label": `Include face ${index + 1}`,
    }),
  );
  const tile = (box) => h("label", faceCrop(box.value), h("span.tick", box));
  return { element: h("div.face-picker", boxes.map(tile)), idsWhere };
}
