// Searching by a selfie, or by any face of the library.

import { tabs } from "../components/controls.js";
import { faceGrid } from "../components/face-grid.js";
import { header, notice } from "../components/layout.js";
import { PagedList } from "../components/paged-list.js";
import { photoTile } from "../components/photo-grid.js";
import { selfieButton } from "../components/selfie-button.js";
import { library } from "../data/library.js";
import { Visibility, visibilityOf } from "../data/photo-edits.js";
import { faceCrop } from "../data/pictures.js";
import { onePerPhoto, searchByFace } from "../data/search.js";
import { fill, h } from "../utils/dom.js";
import { linkTo } from "../utils/route.js";

/** What the last selfie found. The selfie itself is not kept, not even here. */
let selfieMatches = null;

export function searchView({ id: faceId, params }, signal) {
  const tab = params.get("show") === "faces" ? "faces" : "photos";
  if (!faceId) return selfieSearch(tab, signal);
  return [faceHeader(faceId, tab), results(() => searchByFace(faceId), tab, signal)];
}

export function similarView({ id: faceId }, signal) {
  async function load(paging) {
    const page = await library.pages("FindSimilarFaces", "faces", { faceId })(paging);
    return { ...page, items: page.items.map(({ face }) => face) };
  }
  const empty = () =>
    notice("search", "No similar faces", "No other photo has a face to compare with this one.");
  const grid = faceGrid({ load, empty, signal, hasCaption: () => true });
  return [faceHeader(faceId, "similar"), grid.element];
}

function faceHeader(faceId, tab) {
  const note =
    tab === "similar"
      ? "From other photos, the most alike first, whoever they are"
      : "Where this person seems to be, the likeliest first";
  const title = tab === "similar" ? "Similar faces" : "This face";
  return header({
    lead: h("span.avatar", faceCrop(faceId)),
    title,
    note,
    actions: resultTabs(faceId, tab),
  });
}

function resultTabs(faceId, current) {
  const link = (tab, label, href) => ({ label, href, isCurrent: tab === current });
  const links = [
    link("photos", "Photos", linkTo("search", faceId)),
    link("faces", "Faces", linkTo("search", faceId, { show: "faces" })),
    faceId && link("similar", "Similar faces", linkTo("similar", faceId)),
  ];
  return tabs("What to show", links.filter(Boolean));
}

function selfieSearch(tab, signal) {
  const view = h("div");
  let shown = new AbortController();

  function found(faces) {
    selfieMatches = faces;
    if (signal.aborted) return;
    show();
    view.querySelector("h1").focus();
  }

  function show() {
    shown.abort();
    shown = new AbortController();
    if (!selfieMatches) return fill(view, header({ title: "Search" }), invitation(found));
    const [best] = selfieMatches;
    return fill(
      view,
      header({
        lead: best && h("span.avatar", faceCrop(best.id)),
        title: "Search",
        note: "Matches for your picture, the likeliest first",
        actions: [
          best && resultTabs("", tab),
          selfieButton({ label: "Another picture", show: found }),
        ],
      }),
      results(() => selfieMatches, tab, AbortSignal.any([signal, shown.signal])),
    );
  }

  return show();
}

const invitation = (show) =>
  notice(
    "search",
    "Find someone by their face",
    "Choose a selfie, or any picture of one person. It is not stored. You can also open a photo, and choose “Find this face” in a face's menu.",
    selfieButton({ label: "Choose a picture", kind: "primary", show }),
  );

/** `find` gives every match at once. Each page of them is then read as it is now. */
function results(find, tab, signal) {
  let matches;
  const paged =
    (select, read) =>
    async ({ pageSize, pageToken }) => {
      if (!pageToken) matches = select(await find());
      const end = Number(pageToken) + pageSize;
      const page = matches.slice(Number(pageToken), end);
      return { items: await read(page), nextPageToken: end < matches.length ? String(end) : "" };
    };
  const empty = () =>
    notice("search", "No matches", "No photo in this library seems to show them.");
  if (tab === "faces") {
    const load = paged((faces) => faces, readFaces);
    return faceGrid({ load, empty, signal, hasCaption: () => true }).element;
  }
  const draw = (photo) => photoTile(photo, photo.matchId);
  return new PagedList({
    kind: "photo-grid",
    load: paged(onePerPhoto, readPhotos),
    draw,
    empty,
    signal,
  }).element;
}

async function readFaces(matches) {
  const faceIds = matches.map(({ id }) => id);
  return (await library.read("BatchGetFaces", { faceIds })).faces ?? [];
}

async function readPhotos(matches) {
  const matchIds = new Map(matches.map(({ id, photoId }) => [photoId, id]));
  const { photos = [] } = await library.read("BatchGetPhotos", { photoIds: [...matchIds.keys()] });
  return photos
    .filter((photo) => visibilityOf(photo) === Visibility.SHOWN)
    .map((photo) => ({ ...photo, matchId: matchIds.get(photo.id) }));
}
