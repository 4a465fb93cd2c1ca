// Sending one photo or video.

import { randomId } from "../utils/async.js";
import { PHOTO, VIDEO } from "./file-kinds.js";
import { library } from "./library.js";
import { scaledDown, scaling } from "./scaling.js";
import { send } from "./server.js";

/** Resolves to the Upload message. The entry is one that `sortOut` gave. */
export async function sendFile({ file, path, holdsVideo, albumId, isWantedBack }, rules, signal) {
  const kind = holdsVideo ? VIDEO : PHOTO;
  if (file.size > rules.maxBytes[kind]) {
    throw refusal(`The file is too large. A ${kind} may have ${fileSize(rules.maxBytes[kind])}.`);
  }
  if (!file.size) throw refusal("The file is empty.");
  const content = scaling.isOn && !holdsVideo ? await scaledDown(file) : file;
  const query = new URLSearchParams({
    library_id: library.id,
    photo_id: content === file ? "" : await idOf(file),
    title: path,
    album_ids: albumId ?? "",
    keep_details: true,
    reuse_deleted_id: Boolean(isWantedBack),
    request_id: randomId(),
  });
  // The type only tells videos from photos: the server goes by the content for the rest.
  const body = content.slice(0, content.size, holdsVideo ? "video/*" : "image/*");
  return (await send(`v1/upload?${query}`, { method: "PUT", body, signal })).json();
}

const fileSize = (bytes) => (bytes < 2 ** 30 ? `${bytes / 2 ** 20} MB` : `${bytes / 2 ** 30} GB`);
const refusal = (message) => Object.assign(new Error(message), { code: "invalid_argument" });

/**
 * The id that the server would give the original, so that it and its smaller copy are one photo.
 * A member's ids are made another way, and a page on plain HTTP cannot hash.
 */
async function idOf(file) {
  if (library.isMember || !crypto.subtle) return "";
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  return [...hash.subarray(0, 16)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
