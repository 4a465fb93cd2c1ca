// Turning the wheel, drags, pinches and swipes on a photo into movements of it.

/** A pointer that has moved less than this is still making a click. */
const SLACK_PX = 5;
const MIN_SWIPE_PX = 60;
const WHEEL_PX_PER_DOUBLING = 250;
const LINE_PX = 30;
/** A touchpad reports a pinch as small turns of the wheel, with Ctrl held. */
const TOUCHPAD_GAIN = 4;

const pointOf = ({ clientX, clientY }) => ({ x: clientX, y: clientY });
const distance = (a, b = a) => Math.hypot(a.x - b.x, a.y - b.y);
const middle = (a, b = a) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });

/**
 * `move(factor, from, to)` is to scale the photo, and bring what lies at one point of the screen to
 * another. `swipe` is given 1 or -1, and `toggle` the point of a double click.
 */
export function watchGestures(area, { move, swipe, toggle }) {
  const pointers = new Map();
  /** Where the only pointer went down, or null once there have been two. */
  let start = null;
  let isMoving = false;
  let presses = 0;

  function onwheel(event) {
    event.preventDefault();
    const turn = event.deltaY * (event.deltaMode ? LINE_PX : 1);
    const doublings = (-turn * (event.ctrlKey ? TOUCHPAD_GAIN : 1)) / WHEEL_PX_PER_DOUBLING;
    move(2 ** doublings, pointOf(event), pointOf(event));
  }

  function onpointerdown(event) {
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, pointOf(event));
    [start, isMoving] = [event.isPrimary ? pointOf(event) : null, false];
    presses++;
  }

  const isDrawing = () => Boolean(area.querySelector(".drawing"));

  function onpointermove(event) {
    if (!pointers.has(event.pointerId) || !event.buttons) return;
    const before = [...pointers.values()];
    if (start && isDrawing() && event.buttons === 1)
      return pointers.set(event.pointerId, pointOf(event));
    isMoving ||= !start || distance(start, pointOf(event)) >= SLACK_PX;
    if (!isMoving) return;
    area.setPointerCapture(event.pointerId); // so that the drag ends in no click on a box
    const after = [...pointers.set(event.pointerId, pointOf(event)).values()];
    const factor = distance(...before) ? distance(...after) / distance(...before) : 1;
    move(factor, middle(...before), middle(...after));
  }

  function onpointerup(event) {
    pointers.delete(event.pointerId);
    if (!start || !isMoving || event.pointerType !== "touch") return;
    const [across, down] = [start.x - event.clientX, start.y - event.clientY];
    if (Math.abs(across) >= Math.max(MIN_SWIPE_PX, 2 * Math.abs(down))) swipe(Math.sign(across));
  }

  area.addEventListener("wheel", onwheel, { passive: false });
  Object.assign(area, {
    onpointerdown,
    onpointermove,
    onpointerup,
    onpointercancel: (event) => pointers.delete(event.pointerId),
    // The double click that opened the photo had only its second press here.
    ondblclick: (event) => presses > 1 && !isDrawing() && toggle(pointOf(event)),
  });
}
