// Drawing a box on a photo, by pointer or keyboard.

import { button } from "../components/controls.js";
import { h, setStyle } from "../utils/dom.js";
import { onKeys } from "../utils/keys.js";
import { clamp } from "../utils/numbers.js";
import { boxStyle } from "./boxes.js";

/** A shorter drag than this is a slip of the hand. */
const MIN_SIDE_PX = 8;
// These two are fractions of the whole photo, and shrink as it is zoomed.
const KEY_STEP = 0.01;
const FIRST_WIDTH = 0.15;

/** Resolve to a box in fractions of `canvas`, or to null if the user cancels or `signal` aborts. */
export function drawBox(canvas, zoom, signal) {
  const { promise, resolve } = Promise.withResolvers();
  const finished = new AbortController();
  const area = canvas.parentElement;
  const draft = h("div.draft", { hidden: true });
  const attributes = { tabindex: 0, role: "application", "aria-label": "Drawing a face" };
  const sheet = h("div.drawing", attributes, draft);
  const help = drawingHelp(() => finish(null));
  let box = null;
  let start = null;

  function show(next) {
    box = next;
    draft.hidden = !box;
    if (box) setStyle(draft, boxStyle(box));
  }

  function finish(result) {
    finished.abort();
    area.closest("[tabindex]").focus();
    sheet.remove();
    help.remove();
    resolve(result);
  }

  function pointAt({ clientX, clientY }) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return { x: clamp((clientX - left) / width, 0, 1), y: clamp((clientY - top) / height, 0, 1) };
  }

  function dropDraft() {
    start = null;
    show(null);
  }

  function onpointerdown(event) {
    // A second finger makes a pinch, and another button of the mouse pans.
    if (!event.isPrimary || event.button || !sheet.contains(event.target)) return dropDraft();
    sheet.setPointerCapture(event.pointerId);
    start = pointAt(event);
    show(between(start, start));
  }

  area.addEventListener("pointerdown", onpointerdown, { signal: finished.signal });
  sheet.onpointermove = (event) => start && show(between(start, pointAt(event)));
  sheet.onpointercancel = dropDraft;
  sheet.onpointerup = () => {
    const side = start && Math.min(box.width * sheet.offsetWidth, box.height * sheet.offsetHeight);
    if (side >= MIN_SIDE_PX) finish(box);
    else dropDraft();
  };

  const nudging = (dx, dy) => (event) => {
    const step = KEY_STEP / zoom.scale;
    const change = event.shiftKey ? resized : moved;
    show(change(box ?? firstBox(canvas, zoom), dx * step, dy * step, step));
    zoom.reveal(box);
  };
  onKeys(sheet, {
    ArrowLeft: nudging(-1, 0),
    ArrowRight: nudging(1, 0),
    ArrowUp: nudging(0, -1),
    ArrowDown: nudging(0, 1),
    Enter: (event) => (box ? finish(box) : nudging(0, 0)(event)),
  });

  signal.addEventListener("abort", () => finish(null), { signal: finished.signal });
  canvas.append(sheet);
  area.before(help);
  sheet.focus({ preventScroll: true });
  return promise;
}

function drawingHelp(cancel) {
  return h(
    "div.drawing-help",
    h(
      "p",
      { role: "status" },
      "Drag a box round the face",
      h("small.for-keys", "The wheel zooms. Or: arrows move, Shift and arrows resize, Enter adds"),
      h("small.for-touch", "Two fingers zoom and move"),
    ),
    button({ label: "Cancel", run: cancel }),
  );
}

/** A square in the middle of what is on show. */
function firstBox(canvas, { scale, centre }) {
  const width = FIRST_WIDTH / scale;
  const height = Math.min(1, (width * canvas.offsetWidth) / canvas.offsetHeight);
  return moved({ x: centre.x, y: centre.y, width, height }, -width / 2, -height / 2);
}

function between(a, b) {
  return {
    x: Math.min(a.x, b.x),
    y: Math.min(a.y, b.y),
    width: Math.abs(a.x - b.x),
    height: Math.abs(a.y - b.y),
  };
}

function moved(box, dx, dy) {
  return {
    ...box,
    x: clamp(box.x + dx, 0, 1 - box.width),
    y: clamp(box.y + dy, 0, 1 - box.height),
  };
}

function resized(box, dx, dy, least) {
  return {
    ...box,
    width: clamp(box.width + dx, least, 1 - box.x),
    height: clamp(box.height + dy, least, 1 - box.y),
  };
}
