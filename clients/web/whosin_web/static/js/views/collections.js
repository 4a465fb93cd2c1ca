// Browsing photos by album, event or place.

import { notice } from "../components/layout.js";
import { PagedList } from "../components/paged-list.js";
import { thumbnail } from "../components/photo-grid.js";
import { placeName } from "../data/collections.js";
import { library } from "../data/library.js";
import { fill, h } from "../utils/dom.js";
import { count, days, time } from "../utils/format.js";
import { whenNearScreen } from "../utils/lazy.js";
import { linkTo } from "../utils/route.js";
import { photosHeader } from "./photos.js";

export function albumsView(_, signal) {
  const draw = (album) => coverCard(album, { album: album.id }, album.id);
  const text = library.canWrite && "Open a photo, and choose Albums in its menu to put it in one.";
  const empty = () => notice("album", "No albums yet", text);
  return covers("albums", "ListAlbums", { draw, empty, signal });
}

export function eventsView(_, signal) {
  const draw = (event) => {
    const title = days(event.firstTakenAt, event.lastTakenAt);
    return coverCard(event, { event: event.id, title }, title, `from ${time(event.firstTakenAt)}`);
  };
  const empty = () =>
    notice("calendar", "No events yet", "Photos taken close together in time become an event.");
  return covers("events", "ListEvents", { draw, empty, signal });
}

export function placesView(_, signal) {
  const draw = (place) => {
    const title = placeName(place);
    return coverCard(place, { place: place.id, title }, title);
  };
  const empty = () =>
    notice("place", "No places yet", "Photos that record where they were taken are gathered here.");
  return covers("places", "ListPlaces", { draw, empty, signal });
}

function covers(name, method, options) {
  const list = new PagedList({ kind: "cover-grid", load: library.pages(method, name), ...options });
  return [photosHeader(name), list.element];
}

function coverCard({ photoCount, coverPhotoId }, filter, title, detail) {
  return h(
    "a.cover-card",
    { href: linkTo("photos", "", filter), "data-focus": "cover" },
    cover(coverPhotoId),
    h("strong", h("bdi", title)),
    h("small", [count(photoCount, "photo"), detail].filter(Boolean).join(" · ")),
  );
}

function cover(photoId) {
  const frame = h("span.cover");
  whenNearScreen(frame, async () => {
    const photo = await library
      .read("GetPhoto", { photoId, ranking: { skip: true } })
      .catch(() => ({}));
    fill(frame, thumbnail(photo));
  });
  return frame;
}
