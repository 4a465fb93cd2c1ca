// The open library: calls on it, what every view needs of it, and word of when it changes.

import { oneAtATime, randomId } from "../utils/async.js";
import { rightsOf } from "./rights.js";
import { describeCaller, listAll, rpc } from "./server.js";

export const State = Object.freeze({
  UNNAMED: "FACE_STATE_UNNAMED",
  SUGGESTED: "FACE_STATE_SUGGESTED",
  LABELLED: "FACE_STATE_LABELLED",
  IGNORED: "FACE_STATE_IGNORED",
  NOT_A_FACE: "FACE_STATE_NOT_A_FACE",
  DOUBTFUL: "FACE_STATE_DOUBTFUL",
});

/** The faces that groups are made of. */
export const OPEN_STATES = [State.UNNAMED, State.SUGGESTED];

/** A suggestion counts as that person once it is likelier than not. */
export const LIKELY = 0.5;

export const isProbablyReal = (face) => ![State.NOT_A_FACE, State.DOUBTFUL].includes(face.state);

/** A person's suggested faces, whether over the auto-tag threshold or below it. */
export const countToConfirm = ({ suggestedCount = 0, unsureCount = 0 }) =>
  suggestedCount + unsureCount;

/** What was read, as text that changes only with its content. Every write moves the revision. */
export function fingerprintOf(message, replacer = (key, value) => value) {
  return JSON.stringify(message, (key, value) =>
    key === "revision" ? undefined : replacer(key, value),
  );
}

export const nameOfLibrary = ({ id, title }) => title || id;

const listeners = new Set();

export const library = {
  id: "",
  /** The Caller message: the key's role, and the library that it is limited to, if any. */
  caller: {},
  ...rightsOf({}),
  /** The Library message: settings and counts. */
  details: {},
  /** The whole address book, by id. */
  people: new Map(),

  get name() {
    return nameOfLibrary(this.details);
  },
  /** How many faces are left to name. */
  get openFaceCount() {
    const { suggestedCount = 0, unnamedCount = 0 } = this.details;
    return suggestedCount + unnamedCount;
  },

  /** Learn what the key allows, which sets `caller` and the flags of `rightsOf`. */
  async identify() {
    this.caller = await describeCaller();
    Object.assign(this, rightsOf(this.caller));
  },

  read(method, request = {}) {
    return rpc(method, { libraryId: this.id, ...request });
  },
  write(method, request = {}) {
    return this.read(method, { requestId: randomId(), ...request });
  },

  /** Make a function that reads one page of a listing, as pagedList wants it. */
  pages(method, field, request = {}) {
    return async (paging) => {
      const response = await this.read(method, { ...request, ...paging });
      return { ...response, items: response[field] ?? [] };
    };
  },

  load: oneAtATime(async () => {
    const [details, people] = await Promise.all([
      library.read("GetLibrary"),
      listAll("ListPeople", "people", { libraryId: library.id, includeHidden: true }),
    ]);
    library.details = details;
    library.people = new Map(people.map((person) => [person.id, person]));
  }),

  /** Until `signal` aborts, call `listener` after each change. */
  onChange(listener, signal) {
    listeners.add(listener);
    signal?.addEventListener("abort", () => listeners.delete(listener));
  },

  /**
   * Bring the whole page up to date. A view that cannot be stays as it is, and so does whatever
   * the user is working on, unless `force` is set.
   */
  async refresh({ force = false } = {}) {
    await this.load();
    await Promise.allSettled([...listeners].map(async (listener) => listener({ force })));
  },
};
