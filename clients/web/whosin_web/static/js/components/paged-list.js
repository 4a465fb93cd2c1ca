// A list that loads as it is scrolled, and keeps itself current without disturbing the user.

import { fingerprintOf, library } from "../data/library.js";
import { MAX_PAGE_SIZE } from "../data/server.js";
import { oneAtATime } from "../utils/async.js";
import { arrange, fill, h, hasFocus, isTypingIn, noteFocus } from "../utils/dom.js";
import { failure, spinner } from "./layout.js";

const PAGE_SIZE = 60;
const LOOK_AHEAD_PX = 1200;

/** Probabilities drift with every label, and an item is redrawn only for what can be seen. */
const roughFingerprintOf = (item) =>
  fingerprintOf(item, (key, value) => (key === "probability" ? Math.round(100 * value) : value));

export class PagedList {
  /** By id, in the order shown: { item, node, fingerprint }. */
  #rows = new Map();
  #headings = new Map();
  #nextPageToken = "";
  #wanted = PAGE_SIZE;
  #isStale = true;
  #isRestarting = false;
  #isForced = false;
  /** Whether an item in use is shown as it no longer is. */
  #isBehind = false;
  #foot = h("div.list-foot");
  #options;

  /**
   * @param options.kind  The class of the element that holds the items.
   * @param options.load  Takes { pageSize, pageToken }; gives { items, nextPageToken }.
   * @param options.draw  Makes an item's element. Each item has an `id`.
   * @param options.empty  Makes what is shown when there are no items.
   * @param options.headingOf  Optional: gives the heading that an item goes under.
   * @param options.selection  Optional: selected items stay put, whatever the server says.
   * @param options.signal  Aborts when the view is left.
   */
  constructor(options) {
    this.#options = options;
    this.grid = h(`div.${options.kind}`);
    this.element = h("div.list", this.grid, fill(this.#foot, spinner()));
    const watcher = new IntersectionObserver(() => this.#loadMoreIfNear(), {
      rootMargin: `${LOOK_AHEAD_PX}px`,
    });
    watcher.observe(this.#foot);
    this.grid.addEventListener("focusout", () => this.catchUp());
    options.signal.addEventListener("abort", () => watcher.disconnect());
    library.onChange((change) => this.refresh(change), options.signal);
    /** Resolves once the first page is shown, or has failed. */
    this.ready = this.#update();
  }

  /** Whether every item has been read. */
  get isWhole() {
    return !this.#nextPageToken;
  }

  get items() {
    return [...this.#rows.values()].map((row) => row.item);
  }

  /** Read again as many items as are shown. With `force`, even those in use are redrawn. */
  refresh({ force = false } = {}) {
    this.#isStale = true;
    this.#isForced ||= force;
    if (force) this.#options.selection?.clear();
    return this.#update();
  }

  /** Show any changes that were held back while their items were in use. */
  catchUp() {
    if (this.#isBehind) this.refresh();
  }

  /** Start from the first page, in the server's order, since `load` now gives something else. */
  restart() {
    this.#isRestarting = true;
    this.#wanted = PAGE_SIZE;
    return this.refresh();
  }

  /** Take an item away now, without waiting for the next refresh. */
  remove(id) {
    this.#show(new Map([...this.#rows].filter(([other]) => other !== id)));
  }

  #loadMoreIfNear() {
    const isNear = this.#foot.getBoundingClientRect().top < innerHeight + LOOK_AHEAD_PX;
    if (!this.#nextPageToken || !this.#foot.isConnected || !isNear) return;
    this.#wanted = this.#rows.size + PAGE_SIZE;
    this.#update();
  }

  #update = oneAtATime(async () => {
    const [isStale, isRestarting, isForced] = [this.#isStale, this.#isRestarting, this.#isForced];
    this.#isStale = this.#isRestarting = this.#isForced = false;
    this.#isBehind &&= !isStale;
    this.grid.ariaBusy = true;
    try {
      const items = await this.#read(isStale);
      this.#show(this.#rowsFor(items, isRestarting, isForced));
      this.#loadMoreIfNear();
    } catch (error) {
      this.#isStale = true;
      if (isRestarting) this.#show(new Map());
      // A failed refresh leaves what is shown; the next change or scroll tries again.
      const retry = () => this.refresh();
      if (!isStale || !this.#rows.size) fill(this.#foot, failure(error, retry));
    } finally {
      this.grid.ariaBusy = false;
    }
  });

  async #read(fromStart) {
    const items = fromStart ? [] : this.items;
    let pageToken = fromStart ? "" : this.#nextPageToken;
    for (let more = fromStart || pageToken; more && items.length < this.#wanted; more = pageToken) {
      const pageSize = Math.min(this.#wanted - items.length, MAX_PAGE_SIZE);
      const page = await this.#options.load({ pageSize, pageToken });
      items.push(...page.items);
      pageToken = page.nextPageToken ?? "";
    }
    this.#nextPageToken = pageToken;
    return items;
  }

  #rowsFor(items, isRestarting, isForced) {
    const { draw, selection } = this.#options;
    const isInUse = ({ item, node }) =>
      isTypingIn(node) || selection?.has(item.id) || node.matches(".dragged, :has(:popover-open)");
    const fresh = new Map(items.map((item) => [item.id, item]));
    const inUse = new Set(isForced ? [] : [...this.#rows.values()].filter(isInUse));
    const rows = new Map();
    // While the user is at work in the list, nothing changes places and newcomers go last.
    if (!isRestarting && (inUse.size || (hasFocus(this.grid) && !this.#options.headingOf))) {
      for (const [id, row] of this.#rows) if (fresh.has(id) || inUse.has(row)) rows.set(id, row);
    }
    for (const [id, item] of fresh) {
      const old = this.#rows.get(id);
      const fingerprint = roughFingerprintOf(item);
      if (old?.fingerprint === fingerprint) old.item.revision = item.revision;
      const keeps = old && (old.fingerprint === fingerprint || (inUse.has(old) && !isRestarting));
      rows.set(id, keeps ? old : { item, fingerprint, node: draw(item) });
    }
    this.#isBehind ||= [...inUse].some(
      ({ item, fingerprint }) => roughFingerprintOf(fresh.get(item.id)) !== fingerprint,
    );
    return rows;
  }

  #show(rows) {
    // The focus stays with its item or, if that has gone, passes to the next.
    const before = [...this.#rows.values()];
    const focused = before.findIndex((row) => hasFocus(row.node));
    const restoreFocus = focused >= 0 && noteFocus(before[focused].node);
    this.#rows = rows;
    arrange(this.grid, this.#withHeadings());
    if (restoreFocus) {
      const successors = [...before.slice(focused), ...before.slice(0, focused).reverse()];
      const successor = successors.find((row) => rows.has(row.item.id));
      if (successor) restoreFocus(rows.get(successor.item.id).node);
    }
    const foot = this.#nextPageToken ? spinner() : !rows.size && this.#options.empty();
    // Drawn again, a notice would flicker and its buttons lose the focus.
    if (!foot || !foot.isEqualNode(this.#foot.firstChild)) fill(this.#foot, foot);
  }

  #withHeadings() {
    const nodes = new Set();
    for (const { item, node } of this.#rows.values()) {
      const text = this.#options.headingOf?.(item);
      if (text && !this.#headings.has(text)) this.#headings.set(text, h("h2.list-heading", text));
      if (text) nodes.add(this.#headings.get(text));
      nodes.add(node);
    }
    return [...nodes];
  }
}
