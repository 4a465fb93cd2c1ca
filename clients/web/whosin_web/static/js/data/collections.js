// The library's albums and places.

import { coordinates } from "../utils/format.js";
import { library } from "./library.js";
import { listAll } from "./server.js";

export async function albumIds() {
  const albums = await listAll("ListAlbums", "albums", { libraryId: library.id });
  return albums.map(({ id }) => id);
}

/** Far from any town, a place has only its coordinates. */
export const placeName = (place) => place.name || coordinates(place.position);

/** Resolves to undefined if there is no such place, or if the places cannot be read. */
export async function findPlaceName(placeId) {
  const places = await listAll("ListPlaces", "places", { libraryId: library.id }).catch(() => []);
  const place = places.find(({ id }) => id === placeId);
  return place && placeName(place);
}
