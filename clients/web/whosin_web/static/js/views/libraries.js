// Choosing and creating libraries.

import { ask, field } from "../components/dialog.js";
import { icon } from "../components/icons.js";
import { PagedList } from "../components/paged-list.js";
import { showError } from "../components/toast.js";
import { library } from "../data/library.js";
import { rpc, session } from "../data/server.js";
import { h } from "../utils/dom.js";
import { count } from "../utils/format.js";

/** The one that `make run` fills. */
export const DEFAULT_LIBRARY = "local";

function switchTo(libraryId) {
  session.libraryId = libraryId;
  location.replace(location.pathname);
}

export function createLibrary(libraryId) {
  const request = { libraryId, settings: { keepPreviews: true }, reuseDeletedId: true };
  return rpc("CreateLibrary", request).then(() => switchTo(libraryId), showError);
}

export async function askForNewLibrary() {
  const answer = await ask({
    title: "New library",
    text: "It has its own photos and people. Nothing is ever matched across libraries.",
    fields: field("Name", { name: "id", required: true, maxlength: 256 }),
    action: "Create",
  });
  if (answer) await createLibrary(answer.id.trim());
}

export function libraryList(signal) {
  const load = async (paging) => {
    const { libraries = [], nextPageToken } = await rpc("ListLibraries", paging);
    return { items: libraries, nextPageToken };
  };
  const draw = ({ id, photoCount, personCount }) =>
    h(
      "button.row",
      { onclick: () => switchTo(id), "aria-current": id === library.id, "data-focus": "library" },
      h(
        "span",
        h("bdi", id),
        h("small", `${count(photoCount, "photo")} · ${count(personCount, "person", "people")}`),
      ),
      icon(id === library.id ? "check" : "forward"),
    );
  return new PagedList({ kind: "rows", load, draw, empty: () => null, signal }).element;
}
