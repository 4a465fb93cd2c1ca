// The row of buttons below the open photo.

import { button } from "../components/controls.js";
import { library } from "../data/library.js";
import { h } from "../utils/dom.js";

export function photoTools({ zoom, step, draw }) {
  const stepper = (label, icon, by) =>
    button({ label, icon, kind: "quiet", bare: true, repeats: true, run: () => step(by) });
  const previous = stepper("Previous photo", "back", -1);
  const next = stepper("Next photo", "forward", 1);
  const drawer = button({
    label: "Add a missed face",
    icon: "draw",
    kind: "quiet draw",
    run: draw,
  });
  drawer.ariaLabel = drawer.textContent; // a narrow screen shows only the icon
  return {
    element: h("div.tools", previous, zoom.controls, drawer, next),
    showNeighbours(neighbours) {
      previous.ariaDisabled = !neighbours.previous;
      next.ariaDisabled = !neighbours.next;
    },
    /** `photo` is null until it has loaded. */
    showPhoto(photo) {
      drawer.hidden = !library.canWrite || Boolean(photo?.duration);
      drawer.disabled = !photo;
    },
  };
}
