// Starting up: from a link or a stored key to an open library.

import { failure, spinner } from "./components/layout.js";
import { showToast } from "./components/toast.js";
import { feedEnd } from "./data/feed.js";
import { library } from "./data/library.js";
import { isAccepted, rpc } from "./data/server.js";
import { isLink, session } from "./data/session.js";
import { showShell } from "./shell.js";
import { fill } from "./utils/dom.js";
import { guestPage } from "./views/guest.js";
import { DEFAULT_LIBRARY } from "./views/libraries.js";
import { askForKey, offerLibraries, uploadOnly, welcomeScreen } from "./views/welcome.js";

/** Aborts when the key stops working, which ends everything that was started with it. */
const opened = new AbortController();

async function start() {
  session.begin();
  if (!session.key) return fill(document.body, askForKey());
  fill(document.body, welcomeScreen(spinner()));
  await library.identify();
  const wantedId = session.libraryId;
  library.id = library.caller.libraryId ?? (await findLibrary(wantedId));
  if (library.id) session.libraryId = library.id;
  if (await shouldBeUsual()) session.makeUsual();
  if (library.isGuest) return fill(document.body, guestPage());
  if (library.canUpload && !library.canRead) return fill(document.body, uploadOnly(opened.signal));
  if (!library.id) return fill(document.body, await offerLibraries(wantedId));
  const cursor = await feedEnd();
  await library.load();
  showShell(cursor, opened.signal);
  if (!session.isUsual) showToast("This link is open in this tab only. Other tabs keep their key.");
}

/** A link never takes the place of a key that works, unless it allows everything. */
async function shouldBeUsual() {
  if (session.isUsual) return false;
  return !session.usualKey || library.canCreateLibraries || !(await isAccepted(session.usualKey));
}

/**
 * The library that was linked to or last used, or else the default one, or else the only one. If
 * the first has gone, no other is opened unasked: photos would be added to the wrong one.
 */
async function findLibrary(wantedId) {
  const libraryId = wantedId ?? DEFAULT_LIBRARY;
  if (!library.canRead) return libraryId;
  try {
    return (await rpc("GetLibrary", { libraryId })).id;
  } catch (error) {
    if (error.code !== "not_found") throw error;
  }
  const { libraries = [] } = await rpc("ListLibraries", { pageSize: 2 });
  return libraries.length === 1 && !wantedId ? libraries[0].id : "";
}

addEventListener("hashchange", ({ oldURL }) => {
  const fragment = location.hash.slice(1);
  if (!isLink(fragment)) return;
  history.replaceState(null, "", oldURL);
  session.open(fragment);
});
addEventListener("sessionend", ({ detail: error }) => {
  opened.abort();
  fill(document.body, askForKey(error));
});

if (isLink(location.hash.slice(1))) {
  session.accept(location.hash.slice(1));
  history.replaceState(null, "", location.pathname); // so that the key is not bookmarked or passed on
}
start().catch((error) => {
  if (session.key) fill(document.body, welcomeScreen(failure(error, () => location.reload())));
});
