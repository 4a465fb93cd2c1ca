// Photos in even rows, month by month.

import { describeFace } from "../data/faces.js";
import { LIKELY, isProbablyReal, library } from "../data/library.js";
import { faceCrop, photoPreview } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { month, videoLength } from "../utils/format.js";
import { linkWith } from "../utils/route.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
import { notice } from "./layout.js";
import { PagedList } from "./paged-list.js";
import { addActions } from "./adding.js";

const MAX_THUMBNAIL_FACES = 4;

/** `conditions` gives the fields of a ListPhotosRequest. */
export function photoGrid({ conditions, empty, signal }) {
  const load = async (paging) => {
    const request = { ...conditions(), minProbability: LIKELY, ...paging };
    const { photos = [], nextPageToken } = await library.read("ListPhotos", request);
    return { items: photos, nextPageToken };
  };
  const headingOf = (photo) => month(photo.takenAt);
  return new PagedList({ kind: "photo-grid", load, draw: photoTile, headingOf, empty, signal });
}

/** It opens at the face `faceId`, if one is given. */
export function photoTile(photo, faceId) {
  const names = namesIn(photo);
  const length = photo.duration && videoLength(photo.duration);
  // The view's filters may change after a tile is drawn, so its address is made when it is used.
  const aim = () => (tile.href = linkWith({ photo: photo.id, face: faceId }));
  const tile = h(
    "a.photo-tile",
    {
      onclick: aim,
      style: { "--aspect": photo.width / photo.height },
      "aria-label": [titleOf(photo), length && `video of ${length}`, names]
        .filter(Boolean)
        .join(": "),
      "data-photo": photo.id,
      "data-focus": "photo",
    },
    thumbnail(photo),
    !photo.hasPreview && h("bdi.title", titleOf(photo)),
    length && h("span.length", `▶\uFE0E ${length}`),
    names && h("span.names", names),
  );
  aim();
  return tile;
}

export const titleOf = (photo) => photo.title?.split(/[/\\]/).at(-1) || "Photo";

function namesIn({ faces = [] }) {
  const known = faces.filter((face) => face.personId && face.probability >= LIKELY);
  return known.map(describeFace).join(" · ");
}

/** A photo's preview or, in a library that keeps none, a few of its faces. */
export function thumbnail({ id, hasPreview, faces = [] }) {
  if (hasPreview) return photoPreview(id);
  const shown = faces
    .filter((face) => !face.erased && isProbablyReal(face))
    .sort((a, b) => b.box.height - a.box.height)
    .slice(0, MAX_THUMBNAIL_FACES);
  return h(
    "span.face-thumbnail",
    shown.length ? shown.map((face) => faceCrop(face.id)) : icon("photo"),
  );
}

export function noPhotosYet() {
  if (!library.canWrite) return notice("photo", "No photos yet");
  const [files, folder] = addActions;
  const text =
    "Drop photos, videos or whole folders anywhere on this page. Whosin finds the faces and groups them, and you give the names.";
  return notice(
    "upload",
    "Add your first photos",
    text,
    button({ ...files, kind: "primary" }),
    button(folder),
  );
}
