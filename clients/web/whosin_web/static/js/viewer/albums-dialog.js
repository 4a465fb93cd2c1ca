// Choosing the albums that a photo is in.

import { ask, field } from "../components/dialog.js";
import { showError } from "../components/toast.js";
import { albumIds } from "../data/collections.js";
import { library } from "../data/library.js";
import { changeAlbums } from "../data/photo-edits.js";
import { h } from "../utils/dom.js";
import { caseFolded, collapseSpaces } from "../utils/format.js";

/** An album's name is its id, of up to 256 bytes. */
const MAX_NAME_LENGTH = 80;

export async function editAlbums(photo) {
  const [before, limit] = [photo.albumIds ?? [], library.caller.albumIds];
  const known = limit ?? (await albumIds().catch(showError));
  if (!known) return null;
  const offered = [...new Set([...before, ...known])];
  const boxes = offered.map((id) => h("input", { type: "checkbox", checked: before.includes(id) }));
  const options = offered.map((id, index) => h("label.option", boxes[index], h("bdi", id)));

  function run({ name = "" }) {
    const typed = collapseSpaces(name);
    const named = offered.find((id) => caseFolded(id) === caseFolded(typed)) ?? typed;
    const chosen = [...offered.filter((_, index) => boxes[index].checked), named].filter(Boolean);
    if (limit && !chosen.length) throw new RangeError("Leave it in at least one album.");
    const added = chosen.filter((id) => !before.includes(id));
    const removed = before.filter((id) => !chosen.includes(id));
    return added.length + removed.length === 0 || changeAlbums(photo, added, removed);
  }

  return ask({
    title: "Albums of this photo",
    fields: [
      options.length > 0 && h("div.album-options", options),
      !limit && field("New album", { name: "name", maxlength: MAX_NAME_LENGTH }),
    ],
    action: "Save",
    run,
  });
}
