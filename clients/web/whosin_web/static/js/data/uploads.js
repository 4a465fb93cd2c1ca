// A batch of uploads: sending its files, and keeping account of what became of each.

import { oneAtATime, sleep } from "../utils/async.js";
import { errorOf } from "./errors.js";
import { PHOTO, SKIPPED_AS, VIDEO, fetchRules, sortOut } from "./file-kinds.js";
import { library } from "./library.js";
import { sendFile } from "./sending.js";

const SENT_AT_ONCE = 3;
const POLL_MS = 400;
const OUTCOMES = ["added", "there", "deleted", "failed", "left", "skipped"];
const CUT_OFF = "It was on its way, and may have arrived";

export class Uploads {
  /** By outcome, lists of { path, kind, cause }, with the `file` until the page is reloaded. */
  outcomes;
  /** How many files are still being looked through. */
  unsorted = 0;
  #rules;
  #unsent = [];
  #sending = new Set();
  #queued = [];
  #stopper = new AbortController();
  #report;

  /** `report` is called whenever the counts change. */
  constructor(report) {
    this.#report = report;
    this.clear();
  }

  clear() {
    this.outcomes = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, []]));
  }

  get finished() {
    const { added, there, deleted, failed } = this.outcomes;
    return added.length + there.length + deleted.length + failed.length;
  }

  get total() {
    return this.finished + this.#unsent.length + this.#sending.size + this.#queued.length;
  }

  /** Whether closing the page would lose photos. Those already sent are safe. */
  get isSending() {
    return this.unsorted + this.#unsent.length + this.#sending.size > 0;
  }

  get isBusy() {
    return this.isSending || this.#queued.length > 0;
  }

  /** Whether something has not been added, and the user still has to see to it. */
  get hasProblems() {
    return this.outcomes.failed.length + this.outcomes.left.length > 0;
  }

  /** Add a list of { file, path }. */
  async add(entries) {
    const { signal } = this.#stopper;
    // What is chosen again gets a new outcome.
    const paths = new Set(entries.map(({ path }) => path));
    for (const outcome of ["failed", "left"]) {
      this.outcomes[outcome] = this.outcomes[outcome].filter(({ path }) => !paths.has(path));
    }
    this.unsorted += entries.length;
    this.#report();
    try {
      this.#rules ??= await fetchRules();
      for (const entry of await sortOut(entries, this.#rules)) {
        if (![PHOTO, VIDEO].includes(entry.kind))
          this.#note("skipped", entry, SKIPPED_AS[entry.kind]);
        else if (signal.aborted) this.#note("left", entry);
        else this.#unsent.push(entry);
      }
    } catch (error) {
      for (const entry of entries) this.#noteError(entry, error);
    }
    this.unsorted -= entries.length;
    this.#sendMore();
  }

  /** Whether `again` has anything to send. */
  canRepeat(outcome) {
    return this.outcomes[outcome].some(isRepeatable);
  }

  /** Send once more the files that failed, were left, or were deleted earlier. */
  again(outcome) {
    const { true: wanted = [], false: rest = [] } = Object.groupBy(
      this.outcomes[outcome],
      isRepeatable,
    );
    this.outcomes[outcome] = rest;
    const { true: sorted = [], false: unsorted } = Object.groupBy(wanted, ({ kind }) =>
      Boolean(kind),
    );
    for (const entry of sorted)
      this.#unsent.push({ ...entry, isWantedBack: entry.isWantedBack || outcome === "deleted" });
    if (unsorted) this.add(unsorted);
    this.#sendMore();
  }

  stop() {
    this.#stopper.abort();
    this.#stopper = new AbortController();
    for (const entry of this.#unsent.splice(0)) this.#note("left", entry);
    this.#report();
  }

  /** What a reloaded page can still say. It no longer has the files, so those unsent are left. */
  toJSON() {
    const cutOff = [...this.#sending].map((entry) => ({ ...entry, cause: CUT_OFF }));
    const unsent = this.#unsent.map((entry) => ({ ...entry, cause: undefined }));
    const left = [...this.outcomes.left, ...cutOff, ...unsent];
    // A tab has little storage, so only what is shown is kept.
    const listed = ({ path, cause }) => ({ path, cause });
    const lists = Object.entries({ ...this.outcomes, left });
    return {
      ...Object.fromEntries(lists.map(([outcome, entries]) => [outcome, entries.map(listed)])),
      added: this.outcomes.added.map(({ kind }) => ({ kind })),
      queued: this.#queued.map((entry) => ({ ...entry, file: undefined })),
    };
  }

  restore({ queued, ...outcomes }) {
    [this.#queued, this.outcomes] = [queued, outcomes];
    this.#watch();
    this.#report();
  }

  #sendMore() {
    while (this.#unsent.length && this.#sending.size < SENT_AT_ONCE)
      this.#send(this.#unsent.shift());
    this.#report();
  }

  async #send(entry) {
    const { signal } = this.#stopper;
    this.#sending.add(entry);
    try {
      const { photoId, wasThere, ...upload } = await sendFile(entry, this.#rules, signal);
      const sent = { ...entry, photoId, wasThere };
      if (!this.#noteIfOver(sent, upload)) this.#queued.push(sent);
      this.#watch();
    } catch (error) {
      if (signal.aborted) this.#note("left", entry, CUT_OFF);
      else this.#noteError(entry, error);
    }
    this.#sending.delete(entry);
    this.#sendMore();
  }

  // The server works in order of arrival, so it is enough to watch the oldest.
  #watch = oneAtATime(async () => {
    while (this.#queued.length) {
      const [entry] = this.#queued;
      let isOver;
      try {
        isOver = this.#noteIfOver(
          entry,
          await library.read("GetUpload", { photoId: entry.photoId }),
        );
      } catch (error) {
        // A photo that was queued outlives a restart of the server.
        isOver = error.code !== "unavailable" && error.reason !== "OVERLOADED";
        if (isOver) this.#noteError(entry, error);
      }
      if (isOver) this.#queued.shift();
      else await sleep(POLL_MS);
      this.#report();
    }
  });

  #noteIfOver(entry, { state, failure }) {
    if (state === "UPLOAD_STATE_QUEUED") return false;
    if (failure) this.#noteError(entry, errorOf(failure));
    else this.#note(entry.wasThere ? "there" : "added", entry);
    return true;
  }

  #noteError(entry, { code, reason, message }) {
    const kind = this.#rules?.kindByRefusal[reason];
    if (kind) this.#note("skipped", entry, SKIPPED_AS[kind]);
    else if (reason === "DELETED") this.#note("deleted", entry);
    // A photo's id is a hash of its file, so the library has this one in another size or edit.
    else if (code === "already_exists") this.#note("there", entry);
    else this.#note("failed", { ...entry, isHopeless: code === "invalid_argument" }, message);
  }

  #note(outcome, entry, cause) {
    this.outcomes[outcome].push({ ...entry, cause });
  }
}

const isRepeatable = ({ file, isHopeless }) => Boolean(file) && !isHopeless;
