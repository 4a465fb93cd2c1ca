// Sending photos and videos, and watching each until the server has added or refused it.

import { oneAtATime, randomId, sleep } from "../utils/async.js";
import { videoTypeOf } from "./files.js";
import { library } from "./library.js";
import { send } from "./server.js";

const SENT_AT_ONCE = 3;
const POLL_MS = 400;
/** Anything else is sent, whatever its name: the server goes by a file's contents. */
const NOT_A_PHOTO = /^(video|audio|text)\/|\.(json|xmp|aae|ini|db|avi|mkv|mpg|mts|wmv)$/i;
/** A larger video with a photo's name is more than the moving part of a Live Photo. */
const MAX_CLIP_BYTES = 10 * 2 ** 20;

const isVideo = ({ file }) => Boolean(videoTypeOf(file));
const isPhoto = ({ file, path }) =>
  !videoTypeOf(file) && !NOT_A_PHOTO.test(file.type) && !NOT_A_PHOTO.test(path);
const stemOf = ({ path }) => path.toLowerCase().replace(/(_hevc)?\.[^./]*$/, "");

export class Uploads {
  #unsent = [];
  #queued = [];
  #senders = 0;
  #report;

  /** `report` is called whenever the counts change. */
  constructor(report) {
    this.#report = report;
    this.clear();
  }

  clear() {
    Object.assign(this, { total: 0, sent: 0, added: 0, failed: [], skipped: [] });
  }

  get finished() {
    return this.added + this.failed.length;
  }

  get isBusy() {
    return this.finished < this.total;
  }

  /** Whether closing the page would lose photos. Those already sent are safe. */
  get isSending() {
    return this.sent < this.total;
  }

  /** Add a list of { file, path }. */
  add(entries) {
    const stills = new Set(entries.filter(isPhoto).map(stemOf));
    const isClip = (video) => video.file.size <= MAX_CLIP_BYTES && stills.has(stemOf(video));
    for (const entry of entries) {
      if (entry.path.split("/").some((part) => part.startsWith("."))) continue;
      if (isVideo(entry) ? isClip(entry) : !isPhoto(entry)) {
        this.skipped.push(entry);
      } else {
        this.#unsent.push(entry);
        this.total++;
      }
    }
    for (let i = this.#senders; i < SENT_AT_ONCE; i++) this.#sendAll();
    this.#report();
  }

  retry() {
    const again = this.failed.splice(0);
    this.total -= again.length;
    this.sent -= again.length;
    this.add(again);
  }

  stop() {
    this.total -= this.#unsent.splice(0).length;
    this.#report();
  }

  async #sendAll() {
    this.#senders++;
    while (this.#unsent.length) {
      const entry = this.#unsent.shift();
      try {
        const { photoId, state } = await put(entry);
        // A video is never queued: its answer comes once it is stored.
        if (state === "UPLOAD_STATE_DONE") this.added++;
        else this.#queued.push({ ...entry, photoId });
        this.#watch();
      } catch (error) {
        // A photo's id is a hash of its file, so this is a copy of one that is already on its way.
        if (error.code === "already_exists") this.added++;
        else this.failed.push({ ...entry, cause: error.message });
      }
      this.sent++;
      this.#report();
    }
    this.#senders--;
  }

  // The server works in order of arrival, so it is enough to watch the oldest.
  #watch = oneAtATime(async () => {
    while (this.#queued.length) {
      const entry = this.#queued[0];
      const { state, failure } = await stateOf(entry.photoId);
      if (state === "UPLOAD_STATE_QUEUED") {
        await sleep(POLL_MS);
        continue;
      }
      this.#queued.shift();
      if (failure) this.failed.push({ ...entry, cause: failure.message });
      else this.added++;
      this.#report();
    }
  });
}

async function put({ file, path }) {
  const query = new URLSearchParams({
    library_id: library.id,
    title: path,
    // Whoever drops a photo that they once deleted wants it back.
    reuse_deleted_id: library.canWrite,
    request_id: randomId(),
  });
  const body = file.slice(0, file.size, videoTypeOf(file) ?? file.type);
  return (await send(`v1/upload?${query}`, { method: "PUT", body })).json();
}

function stateOf(photoId) {
  return library.read("GetUpload", { photoId }).catch((error) =>
    // A photo that was queued outlives a restart of the server.
    error.code === "unavailable" ? { state: "UPLOAD_STATE_QUEUED" } : { failure: error },
  );
}
