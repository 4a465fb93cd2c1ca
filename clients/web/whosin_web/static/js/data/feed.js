// Following the change feed, so that the page shows what other clients and the server do.

import { sleep } from "../utils/async.js";
import { library } from "./library.js";
import { forgetPictures } from "./pictures.js";
import { MAX_PAGE_SIZE } from "./server.js";

const POLL_MS = 1000;
/** However slow a refresh is, following the feed takes at most a quarter of the time. */
const REST_PER_WORK = 3;

/** Where the feed ends now. Take it before reading anything else, and no change is missed. */
export async function feedEnd() {
  return (await library.read("ListChanges", { fromNow: true })).cursor;
}

/** Poll until `signal` aborts. `report` is told of each poll's error, or of none. */
export async function followFeed(cursor, report, signal) {
  let isStale = false;
  let wasSettled = library.details.settled;

  async function poll() {
    for (;;) {
      const page = await library.read("ListChanges", { cursor, pageSize: MAX_PAGE_SIZE });
      const changes = page.changes ?? [];
      cursor = page.cursor;
      isStale ||= changes.length > 0;
      forgetPictures(changes);
      if (changes.length < MAX_PAGE_SIZE) break;
    }
    // Events, places and probabilities move when a library settles, with no entry in the feed.
    if (!isStale && !wasSettled) isStale = (await library.read("GetLibrary")).settled;
    if (isStale) await library.refresh();
    isStale = false;
    wasSettled = library.details.settled;
  }

  while (!signal.aborted) {
    const started = performance.now();
    if (!document.hidden) await poll().then(() => report(null), report);
    await sleep(Math.max(POLL_MS, REST_PER_WORK * (performance.now() - started)));
  }
}
