// Choosing, creating, renaming and deleting libraries.

import { ask, field } from "../components/dialog.js";
import { icon } from "../components/icons.js";
import { PagedList } from "../components/paged-list.js";
import { library, nameOfLibrary } from "../data/library.js";
import { listAll, rpc } from "../data/server.js";
import { session } from "../data/session.js";
import { edit, noUndo } from "../data/writing.js";
import { randomId } from "../utils/async.js";
import { h } from "../utils/dom.js";
import { caseFolded, collapseSpaces, count } from "../utils/format.js";

/** The one that `make run` fills. */
export const DEFAULT_LIBRARY = "local";

/** A new library's name is also its id, which has at most 256 bytes. */
const MAX_NAME_LENGTH = 60;
const NOT_BLANK = { required: true, pattern: ".*\\S.*" };

const nameField = (value) =>
  field("Name", { name: "name", value, maxlength: MAX_NAME_LENGTH, ...NOT_BLANK });

const contentsOf = ({ photoCount, personCount }) => [
  count(photoCount, "photo"),
  count(personCount, "person", "people"),
];

export async function createLibrary(libraryId, title) {
  const settings = { keepPreviews: true };
  await rpc("CreateLibrary", { libraryId, title, settings, reuseDeletedId: true });
  session.switchTo(libraryId);
}

const allLibraries = () => (library.caller.libraryId ? [] : listAll("ListLibraries", "libraries"));

function refuseIfTaken(name, libraries) {
  if (libraries.some((each) => caseFolded(nameOfLibrary(each)) === caseFolded(name))) {
    throw new Error("Another library has that name. Choose a different one.");
  }
}

export const NEW_LIBRARY = { label: "New library", icon: "plus", run: askForNewLibrary };

function askForNewLibrary() {
  async function run(answer) {
    const [name, libraries] = [collapseSpaces(answer.name), await allLibraries()];
    refuseIfTaken(name, libraries);
    // A library that was renamed keeps its id.
    await createLibrary(libraries.some(({ id }) => id === name) ? randomId() : name, name);
  }
  const text = "It has its own photos and people. Nothing is ever matched across libraries.";
  return ask({ title: "New library", text, fields: nameField(), action: "Create", run });
}

export function askForNewName() {
  async function run({ name }) {
    const others = (await allLibraries()).filter(({ id }) => id !== library.id);
    refuseIfTaken(name, others);
    const write = () => library.write("UpdateLibrary", { title: name });
    return edit(write, () => "Library renamed", { undoOf: noUndo });
  }
  return ask({ title: "Rename library", fields: nameField(library.name), action: "Rename", run });
}

/** No click or key can do this alone: the name has to be typed. */
export function confirmLibraryDeletion() {
  const { name } = library;
  async function run(answer) {
    if (caseFolded(answer.name) !== caseFolded(name)) {
      throw new Error("That is not this library's name, so nothing was deleted.");
    }
    await library.write("DeleteLibrary");
    session.switchTo(library.id); // which is gone, so that no other opens unasked
  }
  const [photos, people] = contentsOf(library.details);
  const label = ["To go on, type its name: ", h("strong", h("bdi", name))];
  return ask({
    title: "Delete this library for good?",
    text: `This erases ${photos} and ${people}, with every name, face and preview, hidden ones too. It cannot be undone. Your original files are not touched.`,
    fields: field(label, { name: "name", autocapitalize: "none", ...NOT_BLANK }),
    action: "Delete library",
    isFinal: true,
    run,
  });
}

export function libraryList(signal) {
  const load = async (paging) => {
    const { libraries = [], nextPageToken } = await rpc("ListLibraries", paging);
    return { items: libraries, nextPageToken };
  };
  const draw = (each) => {
    const isOpen = each.id === library.id;
    return h(
      "button.row",
      { onclick: () => session.switchTo(each.id), "aria-current": isOpen, "data-focus": "library" },
      h("span", h("bdi", nameOfLibrary(each)), h("small", contentsOf(each).join(" · "))),
      icon(isOpen ? "check" : "forward"),
    );
  };
  return new PagedList({ kind: "rows", load, draw, empty: () => null, signal }).element;
}
