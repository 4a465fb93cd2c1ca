// Which part of the photo is on show, and how large.

import { button } from "../components/controls.js";
import { setStyle } from "../utils/dom.js";
import { onKeys } from "../utils/keys.js";
import { clamp } from "../utils/numbers.js";
import { watchGestures } from "./gestures.js";

const STEP = 1.6;
const DOUBLE_CLICK_SCALE = 4;
/** On a phone, this makes a face of 5 px wide enough for a finger. */
const MAX_SCALE = 16;
const KEY_PAN_PX = 80;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** The photo is laid out larger, and not transformed, so that boxes and names keep their size. */
export class Zoom {
  scale = 1;
  /** The point of the photo that is in the middle of the area, in fractions of the photo. */
  centre = { x: 0.5, y: 0.5 };

  #area;
  #canvas;
  #onchange;
  #out = this.#button("Zoom out", "zoom-out", () => this.#move(1 / STEP));
  #in = this.#button("Zoom in", "zoom-in", () => this.#move(STEP));
  #fit = this.#button("Show the whole photo", "fit", () => this.reset());
  #keys = {
    "+": () => this.#move(STEP),
    "=": () => this.#move(STEP),
    "-": () => this.#move(1 / STEP),
    0: () => this.reset(),
  };

  controls = [this.#out, this.#in, this.#fit];

  /** `swipe` is called for a swipe across the whole photo, which has nowhere to pan to. */
  constructor(area, canvas, { onchange, swipe, signal }) {
    [this.#area, this.#canvas, this.#onchange] = [area, canvas, onchange];
    watchGestures(area, {
      move: (...movement) => this.#move(...movement),
      swipe: (by) => this.scale === 1 && swipe(by),
      toggle: (point) => (this.scale > 1 ? this.reset() : this.#move(DOUBLE_CLICK_SCALE, point)),
    });
    onKeys(document, this.#keys, signal);
    const watcher = new ResizeObserver(() => this.#show(this.scale, this.centre));
    watcher.observe(area);
    signal.addEventListener("abort", () => watcher.disconnect());
  }

  reset() {
    this.#show(1, { x: 0.5, y: 0.5 });
  }

  /** Bring a box of the photo to the middle, unless all of it is on show. */
  reveal({ x = 0, y = 0, width = 0, height = 0 }) {
    const [middle, half] = [{ x: x + width / 2, y: y + height / 2 }, this.#halfOnShow()];
    const isShown =
      Math.abs(middle.x - this.centre.x) + width / 2 <= half.x &&
      Math.abs(middle.y - this.centre.y) + height / 2 <= half.y;
    if (!isShown) this.#show(this.scale, middle);
  }

  #button(label, icon, run) {
    return button({ label, icon, run, kind: "quiet", bare: true, repeats: true });
  }

  get #middle() {
    const { left, top, width, height } = this.#area.getBoundingClientRect();
    return { x: left + width / 2, y: top + height / 2 };
  }

  #halfOnShow() {
    const [area, photo] = [this.#area, this.#canvas].map((each) => each.getBoundingClientRect());
    const half = (side) => Math.min(0.5, area[side] / photo[side] / 2 || 0.5);
    return { x: half("width"), y: half("height") };
  }

  #move(factor, from = this.#middle, to = from) {
    if (!this.#canvas.isConnected) return;
    const scale = clamp(this.scale * factor, 1, MAX_SCALE);
    const [photo, middle] = [this.#canvas.getBoundingClientRect(), this.#middle];
    const along = (axis, size) =>
      (from[axis] - photo[axis] + ((middle[axis] - to[axis]) * this.scale) / scale) / size;
    this.#show(scale, { x: along("x", photo.width), y: along("y", photo.height) });
  }

  #pan([right, down]) {
    const from = this.#middle;
    this.#move(1, from, { x: from.x + right * KEY_PAN_PX, y: from.y + down * KEY_PAN_PX });
  }

  #show(scale, { x, y }) {
    this.scale = scale;
    setStyle(this.#area, { "--scale": scale });
    const half = this.#halfOnShow();
    this.centre = { x: clamp(x, half.x, 1 - half.x), y: clamp(y, half.y, 1 - half.y) };
    setStyle(this.#area, { "--x": this.centre.x, "--y": this.centre.y });
    this.#area.classList.toggle("zoomed", scale > 1);
    this.#out.ariaDisabled = this.#fit.ariaDisabled = scale === 1;
    this.#in.ariaDisabled = scale === MAX_SCALE;
    // With the whole photo on show, the arrows are left for stepping to the next.
    for (const [key, way] of Object.entries(ARROWS))
      this.#keys[key] = scale > 1 && (() => this.#pan(way));
    this.#onchange();
  }
}
