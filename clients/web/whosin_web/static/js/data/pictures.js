// Pictures, fetched with the key once they near the screen. They are kept only in memory.

import { h } from "../utils/dom.js";
import { whenNearScreen } from "../utils/lazy.js";
import { library } from "./library.js";
import { send } from "./server.js";

const CACHE_BYTES = 48 * 2 ** 20;

const cache = new Map();
let cachedBytes = 0;

const queryFor = (kind, id) => `${new URLSearchParams({ library_id: library.id, [kind]: id })}`;

export const faceCrop = (faceId) => picture(queryFor("face_id", faceId));
/** For a Face message, which says whether its crop was erased. */
export const cropOf = (face) => (face.erased ? h("span.picture.absent") : faceCrop(face.id));
export const photoPreview = (photoId) => picture(queryFor("photo_id", photoId));

/** For a guest, who cannot ask whether a photo has a preview. Resolves to a JPEG. */
export const previewOrCrop = (face) =>
  fetched(queryFor("photo_id", face.photoId)).catch((error) => {
    if (error.reason !== "PICTURE_NOT_FOUND") throw error;
    return fetched(queryFor("face_id", face.id));
  });

/** Drop whatever these entries of the change feed may have altered or erased. */
export function forgetPictures(changes) {
  for (const { kind, faceId = "", photoId = "" } of changes) {
    if (kind === "CHANGE_KIND_FACE_MOVED") evict(queryFor("face_id", faceId));
    else if (kind === "CHANGE_KIND_PHOTO_STORED") evict(queryFor("photo_id", photoId));
    else if (kind !== "CHANGE_KIND_PERSON_STORED") [...cache.keys()].forEach(evict);
  }
}

function picture(query) {
  if (!cache.has(query)) return lazyPicture(() => fetched(query));
  return showImage(h("span.picture"), keep(query, cache.get(query)));
}

/** `load` resolves to the picture's file. */
export function lazyPicture(load) {
  const frame = h("span.picture.fetched");
  const show = (blob) => showImage(frame, blob);
  whenNearScreen(frame, () => load().then(show, () => frame.classList.add("absent")));
  return frame;
}

/** Show a blob or a file in a `.picture` frame. */
export function showImage(frame, blob) {
  const src = URL.createObjectURL(blob);
  const release = () => URL.revokeObjectURL(src);
  frame.replaceChildren(
    h("img", { src, alt: "", draggable: "false", onload: release, onerror: release }),
  );
  return frame;
}

async function fetched(query) {
  return keep(query, cache.get(query) ?? (await (await send(`v1/picture?${query}`)).blob()));
}

function keep(query, blob) {
  evict(query); // a Map keeps its order of insertion, so the oldest come first
  cache.set(query, blob);
  cachedBytes += blob.size;
  while (cachedBytes > CACHE_BYTES) evict(cache.keys().next().value);
  return blob;
}

function evict(query) {
  cachedBytes -= cache.get(query)?.size ?? 0;
  cache.delete(query);
}
