// The photos before and after the open one, in the view behind it.

/** A tile shows a photo, or one face of it. */
const keyOf = ({ dataset }) => JSON.stringify([dataset.photo, dataset.id]);

/**
 * A correction can take the open photo out of its list, or move it. So the list's order is noted
 * when the photo opens, and stepping goes on from the place that it had then.
 */
export class Neighbours {
  #behind;
  #onchange;
  #photoId;
  #faceId;
  #order = [];
  #place = -1;
  #isPlaced = false;

  /** Until `signal` aborts, `onchange` is given these neighbours whenever they may have changed. */
  constructor(behind, onchange, signal) {
    [this.#behind, this.#onchange] = [behind, onchange];
    const watcher = new MutationObserver(() => {
      if (!this.#isPlaced) this.#takePlace();
      onchange(this);
    });
    watcher.observe(behind, { childList: true, subtree: true });
    signal.addEventListener("abort", () => watcher.disconnect());
  }

  /** A photo that is not in the list keeps the place of the one that led to it. */
  visit(photoId, faceId) {
    [this.#photoId, this.#faceId] = [photoId, faceId];
    this.#takePlace();
    this.#onchange(this);
  }

  get current() {
    const tiles = this.#tiles.filter(({ dataset }) => dataset.photo === this.#photoId);
    return tiles.find(({ dataset }) => dataset.id === this.#faceId) ?? tiles[0];
  }

  get previous() {
    return this.#firstLeft(this.#order.slice(0, this.#place).reverse());
  }

  get next() {
    return this.#firstLeft(this.#order.slice(this.#place + 1)) ?? this.#loadedSince();
  }

  get #tiles() {
    return [...this.#behind.querySelectorAll("[data-photo]")];
  }

  #takePlace() {
    const { current } = this;
    this.#isPlaced = Boolean(current);
    if (!current) return;
    this.#order = this.#tiles.map(keyOf);
    this.#place = this.#order.indexOf(keyOf(current));
  }

  #firstLeft(keys) {
    const others = this.#tiles.filter(({ dataset }) => dataset.photo !== this.#photoId);
    const tiles = new Map(others.map((tile) => [keyOf(tile), tile]));
    return tiles.get(keys.find((key) => tiles.has(key)));
  }

  #loadedSince() {
    const [tiles, known] = [this.#tiles, new Set(this.#order)];
    if (known.size) return tiles[tiles.findLastIndex((tile) => known.has(keyOf(tile))) + 1];
  }
}
