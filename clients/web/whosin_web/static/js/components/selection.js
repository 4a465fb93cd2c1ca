// Choosing several items of a list, and the bar of things to do with them.

import { fill, h, noteFocus, setStyle } from "../utils/dom.js";
import { number } from "../utils/format.js";
import { onKeys } from "../utils/keys.js";
import { button } from "./controls.js";

export class Selection {
  /** Only one list on the screen has a selection, so that there is one bar. */
  static #latest = null;

  #ids = new Set();
  #anchor = null;
  #list;
  #actionsFor;
  #canSelect;

  bar = h("div.selection-bar", { role: "toolbar", "aria-label": "Selection", hidden: true });

  constructor(canSelect = () => true) {
    this.#canSelect = canSelect;
  }

  /** `actionsFor` makes the bar's controls from the selected items. */
  attach(list, actionsFor, signal) {
    this.#list = list;
    this.#actionsFor = actionsFor;
    const clear = () => this.clear();
    onKeys(list.grid, { Escape: clear, "Mod+a": () => this.#selectAll() }, signal);
    onKeys(this.bar, { Escape: clear }, signal);

    // The bar floats, and is as tall as its controls wrap. The page leaves that much room.
    const noteHeight = () =>
      setStyle(document.documentElement, { "--selection-bar": `${this.bar.offsetHeight}px` });
    const watcher = new ResizeObserver(noteHeight);
    watcher.observe(this.bar);
    signal.addEventListener("abort", () => watcher.disconnect());
  }

  get #selectableIds() {
    return this.#list.items.filter(this.#canSelect).map((item) => item.id);
  }

  get items() {
    return this.#list.items.filter((item) => this.#ids.has(item.id));
  }

  get size() {
    return this.#ids.size;
  }

  has(id) {
    return this.#ids.has(id);
  }

  /** The tick box for an item's corner. */
  checkbox(id, label) {
    const onclick = (event) => this.toggle(id, event.shiftKey);
    const box = h("input", { type: "checkbox", value: id, "aria-label": label, onclick });
    box.checked = this.has(id);
    return h("label.tick", box);
  }

  /** With `extend`, also select everything between this item and the last one toggled. */
  toggle(id, extend = false) {
    const ids = this.#selectableIds;
    if (!ids.includes(id)) return;
    const [from, to] = [ids.indexOf(this.#anchor), ids.indexOf(id)].sort((a, b) => a - b);
    if (extend && from >= 0) ids.slice(from, to + 1).forEach((between) => this.#ids.add(between));
    else if (!this.#ids.delete(id)) this.#ids.add(id);
    this.#anchor = id;
    this.#show();
  }

  clear() {
    this.#ids.clear();
    this.#anchor = null;
    this.#show();
  }

  /** Wait for an edit of the selected items, and end the selection if it succeeded. */
  async clearAfter(edit) {
    const answer = await edit;
    if (answer) this.clear();
    return answer;
  }

  #selectAll() {
    for (const id of this.#selectableIds) this.#ids.add(id);
    this.#show();
  }

  #show() {
    if (this.size && Selection.#latest !== this) {
      Selection.#latest?.clear();
      Selection.#latest = this;
    }
    const { grid } = this.#list;
    for (const box of grid.querySelectorAll(".tick input")) box.checked = this.has(box.value);
    grid.classList.toggle("selecting", this.size > 0);
    this.bar.hidden = !this.size;
    if (!this.size) {
      fill(this.bar);
      return this.#list.catchUp();
    }
    const restoreFocus = noteFocus(this.bar);
    const total = this.#selectableIds.length;
    const quiet = (action) => button({ kind: "quiet", ...action });
    fill(
      this.bar,
      quiet({ label: "Clear the selection", icon: "close", bare: true, run: () => this.clear() }),
      h("strong", { role: "status" }, `${number(this.size)} selected`),
      this.size < total &&
        quiet({
          label: `Select all ${number(total)}`,
          focus: "all",
          run: () => this.#selectAll(),
        }),
      h("div.actions", this.#actionsFor(this.items)),
    );
    restoreFocus();
  }
}
