// The keyboard in a grid of faces.

import { canAnswerFor, verdictKeys, verdicts } from "../data/faces.js";
import { isCovered, onKeys, onViewKeys } from "../utils/keys.js";

export function handleKeys(list, selection, { takesKeys, signal }) {
  const { grid } = list;
  /** The tile that last had the focus. */
  let last = null;
  const current = () => document.activeElement.closest(".face-tile");
  const focus = (tile, options) => tile?.querySelector("a").focus(options);
  const enter = (options) => focus(last?.isConnected ? last : grid.firstChild, options);
  const columns = () => getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const move = (by) => focus(grid.children[[...grid.children].indexOf(current()) + by]);

  /**
   * Keys act on the selection or, with none, on the face that has the focus. With neither, they
   * only show which face the next key is about.
   */
  const saying = (verdict) => () => {
    if (selection.size) return selection.clearAfter(verdicts(selection.items)[verdict]?.());
    const face = list.items.find(({ id }) => id === current()?.dataset.id);
    if (!face) return enter();
    const edit = canAnswerFor(face) && verdicts([face])[verdict];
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
      " ": (event) => selection.toggle(current()?.dataset.id, event.shiftKey),
    },
    signal,
  );

  // The whole grid is one stop for the Tab key, however many faces it holds.
  Object.assign(grid, { tabIndex: 0, role: "group", ariaLabel: "Faces" });
  grid.addEventListener("focusin", ({ target }) => {
    if (target !== grid) last = current();
    else if (grid.matches(":focus-visible")) enter();
    grid.tabIndex = -1;
  });
  grid.addEventListener("focusout", ({ relatedTarget }) => {
    if (!grid.contains(relatedTarget)) grid.tabIndex = 0;
  });

  if (!takesKeys) return;
  const arrows = { ArrowLeft: () => enter(), ArrowRight: () => enter() };
  onViewKeys(list.element, { ...verdictKeys(saying), ...arrows }, signal);
  list.ready.then(() => {
    const isIdle = document.activeElement.matches("body, h1");
    if (isIdle && !isCovered(grid)) enter({ preventScroll: true });
  });
}
