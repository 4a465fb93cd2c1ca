// Two groups or people, side by side, that may be one.

import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { count, nameOf, percent } from "../utils/format.js";
import { avatar } from "./controls.js";

export function mergePair({ source, into, probability }) {
  const likelihood = h("span.likelihood", h("strong", percent(probability)), "likely");
  return h("div.merge-pair", side(source), likelihood, side(into));
}

export function peopleSideBySide(...people) {
  const figure = (person) =>
    h("figure", avatar(person), caption(nameOf(person), person.labelledCount));
  return h("div.side-by-side", people.map(figure));
}

const caption = (title, size) => h("figcaption", h("bdi", title), h("small", count(size, "face")));

function side({ personId, name, size, sampleFaceIds = [] }) {
  const title = personId ? nameOf({ name }) : "Unnamed";
  return h("figure", mosaic(sampleFaceIds), caption(title, size));
}

/** As many faces as fill the frame evenly: one large with four or two small, two, or just one. */
export function mosaic(faceIds) {
  const size = [5, 3, 2, 1].find((fits) => fits <= faceIds.length) ?? 0;
  return h("span.mosaic", { "data-size": size }, faceIds.slice(0, size).map(faceCrop));
}
