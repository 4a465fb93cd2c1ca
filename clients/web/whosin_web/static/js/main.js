// Starting up: from a link or a stored key to an open library.

import { failure, spinner } from "./components/layout.js";
import { feedEnd } from "./data/feed.js";
import { library } from "./data/library.js";
import { rpc, session } from "./data/server.js";
import { showShell } from "./shell.js";
import { fill } from "./utils/dom.js";
import { DEFAULT_LIBRARY } from "./views/libraries.js";
import { askForKey, offerLibraries, uploadOnly, welcomeScreen } from "./views/welcome.js";

/** Aborts when the key stops working, which ends everything that was started with it. */
const opened = new AbortController();

/** Take the key out of the address at once, so that it is not bookmarked or passed on. */
function acceptLink() {
  const wasLink = session.accept(location.hash.slice(1));
  if (wasLink) history.replaceState(null, "", location.pathname);
  return wasLink;
}

async function start() {
  if (!session.key) return fill(document.body, askForKey());
  fill(document.body, welcomeScreen(spinner()));
  await library.identify();
  if (library.canUpload && !library.canRead) {
    library.id = library.caller.libraryId ?? session.libraryId ?? DEFAULT_LIBRARY;
    return fill(document.body, uploadOnly(opened.signal));
  }
  library.id = library.caller.libraryId ?? (await usualLibrary());
  if (!library.id) return fill(document.body, await offerLibraries());
  const cursor = await feedEnd();
  await library.load();
  showShell(cursor, opened.signal);
}

/**
 * The library that was linked to or last used, or else the default one, or else the only one. If
 * the first has gone, no other is opened unasked: photos would be added to the wrong one.
 */
async function usualLibrary() {
  try {
    return (await rpc("GetLibrary", { libraryId: session.libraryId ?? DEFAULT_LIBRARY })).id;
  } catch (error) {
    if (error.code !== "not_found") throw error;
  }
  const { libraries = [] } = await rpc("ListLibraries", { pageSize: 2 });
  return libraries.length === 1 && !session.libraryId ? libraries[0].id : "";
}

addEventListener("hashchange", () => acceptLink() && location.reload());
addEventListener("sessionend", ({ detail: reason }) => {
  opened.abort();
  fill(document.body, askForKey(reason));
});

acceptLink();
start().catch((error) => {
  if (session.key) fill(document.body, welcomeScreen(failure(error, () => location.reload())));
});
