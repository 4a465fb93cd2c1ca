// Finding one person's faces, by a selfie or by a face of the library.

import { base64Of } from "./files.js";
import { library } from "./library.js";
import { scaledDown } from "./scaling.js";
import { listAll } from "./server.js";

/** A selfie's face is large, and a phone's link may be slow. */
const SELFIE_SIDE = 1280;

/** Resolve to the faces found, the likeliest first. */
async function search(request) {
  const matches = await listAll("SearchFaces", "matches", { libraryId: library.id, ...request });
  return matches.map(({ face }) => face);
}

export const searchByFace = (faceId) => search({ faceId });

export const searchBySelfie = async (file) =>
  search({ image: await base64Of(await scaledDown(file, SELFIE_SIDE)) });

/** The likeliest face of each photo. */
export function onePerPhoto(faces) {
  const seen = new Set();
  return faces.filter(({ photoId }) => !seen.has(photoId) && seen.add(photoId));
}
