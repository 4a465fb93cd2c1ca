// Two groups or people, side by side, that may be one.

import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { count, nameOf, percent } from "../utils/format.js";

export function mergePair({ source, into, probability }) {
  const likelihood = h("span.likelihood", h("strong", percent(probability)), "likely");
  return h("div.merge-pair", side(source), likelihood, side(into));
}

function side({ personId, name, size, sampleFaceIds = [] }) {
  const title = personId ? nameOf({ name }) : "Unnamed group";
  return h(
    "figure",
    mosaic(sampleFaceIds),
    h("figcaption", h("bdi", title), h("small", count(size, "face"))),
  );
}

/** As many faces as fill the frame evenly: one large with four or two small, two, or just one. */
export function mosaic(faceIds) {
  const size = [5, 3, 2, 1].find((fits) => fits <= faceIds.length) ?? 0;
  return h("span.mosaic", { "data-size": size }, faceIds.slice(0, size).map(faceCrop));
}
