// The faces most like one face.

import { faceGrid } from "../components/face-grid.js";
import { header, notice } from "../components/layout.js";
import { library } from "../data/library.js";
import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";

export function similarView({ id: faceId }, signal) {
  async function load(paging) {
    const page = await library.pages("FindSimilarFaces", "faces", { faceId })(paging);
    return { ...page, items: page.items.map(({ face }) => face) };
  }
  const empty = () =>
    notice("search", "No similar faces", "No other photo has a face to compare with this one.");
  return [
    header({
      lead: h("span.avatar", faceCrop(faceId)),
      title: "Similar faces",
      note: "From other photos, the most alike first",
    }),
    faceGrid({ load, empty, signal, hasCaption: () => true }).element,
  ];
}
