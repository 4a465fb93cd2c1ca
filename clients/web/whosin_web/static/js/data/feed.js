// Following the change feed, so that the page shows what other clients and the server do.

import { sleep } from "../utils/async.js";
import { library } from "./library.js";
import { forgetPictures } from "./pictures.js";
import { stream } from "./stream.js";

/** Between refreshes, so that a burst of changes is drawn once, and before reconnecting. */
const PAUSE_MS = 1000;
/** However slow a refresh is, refreshing takes at most a quarter of the time. */
const REST_PER_WORK = 3;
const HEARTBEAT_SECONDS = 5;
/** A connection can die without closing, as when a laptop sleeps. */
const MAX_SILENCE_MS = 4 * HEARTBEAT_SECONDS * 1000;
const REFRESH_WITHOUT_FEED_MS = 10_000;

/**
 * Where the feed ends now, or null for a token that may not read it. Take it before reading
 * anything else, and no change is missed.
 */
export async function feedEnd() {
  try {
    return (await library.read("ListChanges", { fromNow: true })).cursor;
  } catch (error) {
    if (error.code === "permission_denied") return null;
    throw error;
  }
}

/** Keep the page fresh until `signal` aborts. `report` is told of the present error, or of none. */
export async function followFeed(cursor, report, signal) {
  let isStale = false;
  let wasSettled = library.details.settled;
  let watchError = null;

  async function watch() {
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    const ended = AbortSignal.any([signal, connection.signal]);
    // A browser's tabs share six connections to a host, so a hidden one gives up its own.
    document.addEventListener("visibilitychange", hangUp, { signal: ended });
    let silence = setTimeout(hangUp, MAX_SILENCE_MS);
    const request = { libraryId: library.id, cursor, heartbeat: `${HEARTBEAT_SECONDS}s` };
    try {
      for await (const { changes = [], cursor: next } of stream("WatchChanges", request, ended)) {
        clearTimeout(silence);
        silence = setTimeout(hangUp, MAX_SILENCE_MS);
        cursor = next;
        watchError = null;
        isStale ||= changes.length > 0;
        forgetPictures(changes);
      }
    } catch (error) {
      if (!ended.aborted) watchError = error;
    }
    clearTimeout(silence);
    hangUp();
  }

  async function refreshIfStale() {
    // Events, places and probabilities move when a library settles, with no entry in the feed.
    if (!isStale && !wasSettled && (await library.read("GetLibrary")).settled) isStale = true;
    if (isStale) {
      isStale = false; // first, since more changes may come during the refresh
      await library.refresh();
    }
    wasSettled = library.details.settled;
  }

  async function whileVisible(work, pauseAfter) {
    while (!signal.aborted) {
      const started = performance.now();
      if (!document.hidden) await work();
      await sleep(pauseAfter(performance.now() - started));
    }
  }

  function retryAfter(error) {
    isStale = true;
    report(error);
  }

  const markStale = () => (isStale = true);
  if (cursor === null) whileVisible(markStale, () => REFRESH_WITHOUT_FEED_MS);
  else whileVisible(watch, () => PAUSE_MS);
  await whileVisible(
    () => refreshIfStale().then(() => report(watchError), retryAfter),
    (worked) => Math.max(PAUSE_MS, REST_PER_WORK * worked),
  );
}
