// The frame around the views: navigation, and showing whatever the address asks for.

import { button, menu } from "./components/controls.js";
import { icon } from "./components/icons.js";
import { notice } from "./components/layout.js";
import { toasts } from "./components/toast.js";
import { acceptUploads, addActions } from "./components/adding.js";
import { followFeed } from "./data/feed.js";
import { library } from "./data/library.js";
import { confirmUndo, quickUndo } from "./data/writing.js";
import { fill, h } from "./utils/dom.js";
import { count, number } from "./utils/format.js";
import { onKeys } from "./utils/keys.js";
import { linkTo, linkWith, routeOf } from "./utils/route.js";
import { catchStrayTyping } from "./utils/stray-input.js";
import { showViewer } from "./viewer/viewer.js";
import { albumsView, eventsView, placesView } from "./views/collections.js";
import { groupView } from "./views/group.js";
import { groupsView, ignoredView, mergesView } from "./views/groups.js";
import { hiddenPhotosView } from "./views/hidden-photos.js";
import { peopleView } from "./views/people.js";
import { personView } from "./views/person.js";
import { photosView } from "./views/photos.js";
import { reviewView } from "./views/review.js";
import { searchView, similarView } from "./views/search.js";
import { settingsView } from "./views/settings.js";
import { brand } from "./views/welcome.js";

/** Each view takes the route and a signal that aborts when it is left, and returns its elements. */
const SECTIONS = [
  {
    label: "Photos",
    icon: "photo",
    views: {
      photos: photosView,
      albums: albumsView,
      events: eventsView,
      places: placesView,
      hidden: hiddenPhotosView,
    },
  },
  {
    label: "People",
    icon: "people",
    views: { people: peopleView, person: personView },
  },
  {
    label: "Unnamed",
    icon: "face",
    views: { groups: groupsView, group: groupView, merges: mergesView, ignored: ignoredView },
  },
  {
    label: "Review",
    icon: "review",
    views: { review: reviewView },
    tags: true,
    showsCount: true,
  },
  { label: "Search", icon: "search", views: { search: searchView, similar: similarView } },
  { label: "Settings", icon: "settings", views: { settings: settingsView } },
];
const HOME = "photos";

const openFaces = h("small.pill", { title: "Faces left to name" });

export function showShell(cursor, signal) {
  const main = h("main");
  const nav = h("nav.sections", { "aria-label": "Sections" });
  const status = h("p.library-status");
  const banner = h("p.connection-error", { role: "alert" });
  const add = menu("Add photos", addActions, { icon: "plus", kind: "primary add", bare: false });
  const undoButton = button({ label: "Undo", icon: "undo", kind: "quiet undo", run: confirmUndo });
  const sidebar = h(
    "header.sidebar",
    brand(),
    library.canWrite && add,
    nav,
    library.canTag && undoButton,
    status,
  );
  const shell = h("div.shell", sidebar, main);
  fill(document.body, shell, banner, toasts, library.canWrite && acceptUploads(signal));

  let view = new AbortController();

  function show(event) {
    const route = routeOf();
    // The viewer lies over a view, which stays as it is while the viewer opens and closes.
    if (!event || withoutViewer(new URL(event.oldURL).hash) !== withoutViewer(location.hash)) {
      view.abort();
      view = new AbortController();
      showView({ ...route, name: route.name || HOME }, AbortSignal.any([view.signal, signal]));
      if (event && document.activeElement.closest("main") === null) {
        main.querySelector("h1")?.focus({ preventScroll: true });
      }
    }
    showViewer(route.params, shell, Boolean(event));
  }

  function showView(route, viewSignal) {
    const sections = SECTIONS.filter(({ tags }) => library.canTag || !tags);
    const section = sections.find(({ views }) => Object.hasOwn(views, route.name));
    fill(
      nav,
      sections.map((each) => sectionLink(each, each === section)),
    );
    fill(main, section ? section.views[route.name](route, viewSignal) : notFound());
    document.title = section ? `${section.label} · Whosin` : "Whosin";
    scrollTo(0, 0);
  }

  function showStatus() {
    openFaces.textContent = number(library.openFaceCount);
    openFaces.hidden = library.openFaceCount === 0;
    fill(status, libraryStatus());
  }

  library.onChange(showStatus, signal);
  addEventListener("hashchange", show, { signal });
  onKeys(document, { "Mod+z": quickUndo }, signal);
  catchStrayTyping(signal);
  followFeed(cursor, (error) => showConnectionError(banner, error), signal);
  showStatus();
  show();
}

const withoutViewer = (hash) => linkWith({ photo: null, face: null }, hash);

function sectionLink({ label, icon: iconName, views, showsCount }, isCurrent) {
  const attributes = {
    href: linkTo(Object.keys(views)[0]),
    "aria-current": isCurrent ? "page" : null,
  };
  return h("a", attributes, icon(iconName), h("span", label), showsCount && openFaces);
}

function libraryStatus() {
  const { photoCount, faceCount, queuedCount, settled } = library.details;
  const work = queuedCount ? `${count(queuedCount, "photo")} waiting` : "Updating suggestions";
  return [
    h("a", { href: linkTo("settings"), title: "The open library" }, h("bdi", library.name)),
    h("span.counts", `${count(photoCount, "photo")} · ${count(faceCount, "face")}`),
    h(settled ? "span.settled" : "span.working", settled ? "Up to date" : work),
  ];
}

function showConnectionError(banner, error) {
  if (error?.code === "not_found") return location.reload(); // the library has been deleted
  const text = error ? `${error.message} Trying again…` : "";
  if (banner.textContent !== text) banner.textContent = text;
}

function notFound() {
  return notice(
    "search",
    "There is no such page",
    "",
    button({ label: "Go to photos", href: linkTo(HOME) }),
  );
}
