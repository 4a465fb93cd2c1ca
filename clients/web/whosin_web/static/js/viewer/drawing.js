// Drawing a box on a photo, by pointer or keyboard.

import { button } from "../components/controls.js";
import { h, setStyle } from "../utils/dom.js";
import { onKeys } from "../utils/keys.js";

/** A shorter drag than this is a slip of the hand. */
const MIN_SIDE_PX = 8;
const KEY_STEP = 0.01;
const FIRST_WIDTH = 0.15;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function boxStyle({ x = 0, y = 0, width = 0, height = 0 }) {
  const percent = (fraction) => `${100 * fraction}%`;
  return { left: percent(x), top: percent(y), width: percent(width), height: percent(height) };
}

/** Resolve to a box in fractions of `canvas`, or to null if the user cancels. */
export function drawBox(canvas) {
  return new Promise((resolve) => {
    const draft = h("div.draft", { hidden: true });
    const sheet = h(
      "div.drawing",
      { tabindex: 0, role: "application", "aria-label": "Drawing a face" },
      draft,
    );
    const help = h(
      "div.drawing-help",
      h(
        "p",
        { role: "status" },
        "Drag a box round the face",
        h("small", "Or: arrows move, Shift and arrows resize, Enter adds"),
      ),
      button({ label: "Cancel", run: () => finish(null) }),
    );
    const firstHeight = Math.min(1, (FIRST_WIDTH * canvas.offsetWidth) / canvas.offsetHeight);
    let box = {
      x: (1 - FIRST_WIDTH) / 2,
      y: (1 - firstHeight) / 2,
      width: FIRST_WIDTH,
      height: firstHeight,
    };
    let start = null;

    function show(next) {
      box = next;
      draft.hidden = false;
      setStyle(draft, boxStyle(box));
    }

    function finish(result) {
      canvas.closest("[tabindex]").focus();
      sheet.remove();
      help.remove();
      resolve(result);
    }

    function pointAt({ clientX, clientY }) {
      const { left, top, width, height } = canvas.getBoundingClientRect();
      return { x: clamp((clientX - left) / width, 0, 1), y: clamp((clientY - top) / height, 0, 1) };
    }

    sheet.onpointerdown = (event) => {
      sheet.setPointerCapture(event.pointerId);
      start = pointAt(event);
      show(between(start, start));
    };
    sheet.onpointermove = (event) => start && show(between(start, pointAt(event)));
    sheet.onpointerup = () => {
      const side = Math.min(box.width * canvas.offsetWidth, box.height * canvas.offsetHeight);
      if (start && side >= MIN_SIDE_PX) finish(box);
      else draft.hidden = true;
      start = null;
    };

    const nudging = (dx, dy) => (event) =>
      show((event.shiftKey ? resized : moved)(box, dx * KEY_STEP, dy * KEY_STEP));
    onKeys(sheet, {
      ArrowLeft: nudging(-1, 0),
      ArrowRight: nudging(1, 0),
      ArrowUp: nudging(0, -1),
      ArrowDown: nudging(0, 1),
      Enter: () => (draft.hidden ? show(resized(box, 0, 0)) : finish(box)),
      Escape: () => finish(null),
    });

    canvas.append(sheet);
    canvas.after(help);
    sheet.focus();
  });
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

function resized(box, dx, dy) {
  return {
    ...box,
    width: clamp(box.width + dx, KEY_STEP, 1 - box.x),
    height: clamp(box.height + dy, KEY_STEP, 1 - box.y),
  };
}
