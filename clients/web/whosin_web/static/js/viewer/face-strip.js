// The row of a photo's faces, to choose one from.

import { icon } from "../components/icons.js";
import { describeFace } from "../data/faces.js";
import { State, isProbablyReal } from "../data/library.js";
import { cropOf } from "../data/pictures.js";
import { h } from "../utils/dom.js";

export function faceStrip(faces, chosen, choose) {
  const item = (face) =>
    h(
      isProbablyReal(face) ? "button" : "button.unlikely",
      {
        onclick: () => choose(face.id),
        "aria-label": describeFace(face),
        "aria-pressed": face === chosen,
        "data-focus": face.id,
      },
      cropOf(face),
      face.state === State.LABELLED && h("span.mark", icon("check")),
    );
  const realFirst = faces.toSorted((a, b) => isProbablyReal(b) - isProbablyReal(a));
  return h(
    "div.strip",
    { role: "group", "aria-label": "Faces in this photo" },
    realFirst.map(item),
  );
}

/**
 * Before `panel` is redrawn, note how far its strip is scrolled. Returns a function that scrolls
 * the new one as far, and on to the chosen face if that is another.
 */
export function noteStrip(panel) {
  const chosenIn = () => panel.querySelector('.strip [aria-pressed="true"]');
  const before = chosenIn();
  const { scrollLeft = 0, scrollTop = 0 } = before?.parentElement ?? {};
  return () => {
    const chosen = chosenIn();
    chosen?.parentElement.scrollTo(scrollLeft, scrollTop);
    if (chosen?.dataset.focus !== before?.dataset.focus)
      chosen?.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
}
