// Which key and library a tab uses. Each tab has its own, and a new one starts with the usual ones.

const KEY = "whosin.key";
const LIBRARY = "whosin.library";

function store(storage, name, value) {
  if (value) storage.setItem(name, value);
  else storage.removeItem(name);
}

export const isLink = (fragment) => /^(?!\/)(.*&)?(key|library)=/.test(fragment);

export const session = {
  get key() {
    return sessionStorage.getItem(KEY);
  },
  /** The key that new tabs start with. */
  get usualKey() {
    return localStorage.getItem(KEY);
  },
  get isUsual() {
    return this.key === this.usualKey;
  },
  get libraryId() {
    return sessionStorage.getItem(LIBRARY);
  },
  set libraryId(id) {
    store(sessionStorage, LIBRARY, id);
  },

  /** Take what this tab lacks from the usual ones. Later changes to those do not reach it. */
  begin() {
    store(sessionStorage, KEY, this.key ?? this.usualKey);
    if (this.isUsual) this.libraryId ??= localStorage.getItem(LIBRARY);
  },

  /** Give this tab the key and library of a link's fragment. */
  accept(fragment) {
    const given = new URLSearchParams(fragment);
    const [key, libraryId] = [given.get("key"), given.get("library")];
    if (libraryId || (key && key !== this.key)) this.libraryId = libraryId;
    if (key) sessionStorage.setItem(KEY, key);
    if (libraryId && this.isUsual) this.makeUsual();
  },

  /**
   * Start again from a link's fragment; the query makes that a new page. Nothing changes before
   * then, since the user may choose to stay for their uploads.
   */
  open(fragment) {
    location.replace(`${location.pathname}?open#${fragment}`);
  },

  /** Let new tabs start with this one's key and library. */
  makeUsual() {
    store(localStorage, KEY, this.key);
    store(localStorage, LIBRARY, this.libraryId);
  },

  switchTo(libraryId) {
    this.open(new URLSearchParams({ library: libraryId }));
  },

  switchToUsualKey() {
    this.open(new URLSearchParams({ key: this.usualKey }));
  },

  /** Forget this tab's key, in every tab if it is the usual one. `error` is the server's refusal. */
  end(error) {
    if (this.isUsual) localStorage.removeItem(KEY);
    sessionStorage.clear();
    dispatchEvent(new CustomEvent("sessionend", { detail: error }));
  },
};

addEventListener("storage", ({ key, oldValue, newValue }) => {
  if (key === KEY && oldValue === session.key && !newValue) session.end();
});
