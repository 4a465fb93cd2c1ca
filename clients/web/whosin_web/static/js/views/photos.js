// Browsing photos: all of them, narrowed by people and dates, or by event or place.

import { avatar, button, removableChip, tabs } from "../components/controls.js";
import { icon } from "../components/icons.js";
import { header, notice } from "../components/layout.js";
import { nameField } from "../components/name-field.js";
import { PagedList } from "../components/paged-list.js";
import { noPhotosYet, photoGrid, thumbnail } from "../components/photo-grid.js";
import { library } from "../data/library.js";
import { fill, h } from "../utils/dom.js";
import { coordinates, count, dayAfter, days, nameOf, time } from "../utils/format.js";
import { whenNearScreen } from "../utils/lazy.js";
import { linkTo, remember, routeOf } from "../utils/route.js";

function photosHeader(current) {
  const names = { photos: "All", events: "Events", places: "Places" };
  const links = Object.entries(names).map(([name, label]) => ({
    label,
    href: linkTo(name),
    isCurrent: name === current,
  }));
  return header({ title: "Photos", actions: tabs("Ways to browse", links) });
}

export function photosView(_, signal) {
  const param = (name) => routeOf().params.get(name) ?? "";
  const chosenPeople = () =>
    routeOf()
      .params.getAll("person")
      .filter((id) => library.people.has(id));
  const isNarrowed = () =>
    ["from", "to", "event", "place"].some(param) || chosenPeople().length > 0;

  const grid = photoGrid({
    signal,
    conditions: () => ({
      personIds: chosenPeople(),
      takenFrom: param("from"),
      takenBefore: dayAfter(param("to")),
      eventId: param("event"),
      placeId: param("place"),
    }),
    empty: () => (isNarrowed() ? noMatch() : noPhotosYet()),
  });

  const chips = h("div.chips");
  const picker = nameField({
    label: "Find by person",
    allowNew: false,
    except: chosenPeople,
    pick: (person) => narrow({ person: [...chosenPeople(), person.id] }),
  });

  function narrow(changes) {
    remember(changes);
    showChips();
    grid.restart();
  }

  function showChips() {
    const personChip = (id) => {
      const person = library.people.get(id);
      const remove = () => narrow({ person: chosenPeople().filter((other) => other !== id) });
      return removableChip(nameOf(person), remove, avatar(person));
    };
    const filterChip = (name, label, iconName) =>
      param(name) &&
      removableChip(
        param("title") || label,
        () => narrow({ [name]: null, title: null }),
        icon(iconName),
      );
    fill(
      chips,
      filterChip("event", "One event", "calendar"),
      filterChip("place", "One place", "place"),
      chosenPeople().map(personChip),
    );
    picker.firstChild.placeholder = chosenPeople().length ? "Together with…" : "Find by person";
  }

  function dateField(name, label) {
    const onchange = ({ target }) => narrow({ [name]: target.value });
    return h(
      "label.date",
      label,
      h("input", { type: "date", max: "9999-12-30", value: param(name), onchange }),
    );
  }

  showChips();
  const filters = h(
    "search.filters",
    chips,
    picker,
    h("div.dates", dateField("from", "From"), dateField("to", "To")),
  );
  const showFilters = () => (filters.hidden = !library.details.photoCount);
  library.onChange(showFilters, signal);
  showFilters();
  return [photosHeader("photos"), filters, grid.element];
}

const noMatch = () =>
  notice(
    "search",
    "No photos match",
    "Try fewer people, or a wider range of dates.",
    button({ label: "Show all photos", href: linkTo("photos") }),
  );

export function eventsView(_, signal) {
  const draw = (event) => {
    const { firstTakenAt: first, lastTakenAt: last } = event;
    return coverCard(event, "event", days(first, last), `from ${time(first)}`);
  };
  const empty = () =>
    notice("calendar", "No events yet", "Photos taken close together in time become an event.");
  const load = library.pages("ListEvents", "events");
  return [
    photosHeader("events"),
    new PagedList({ kind: "cover-grid", load, draw, empty, signal }).element,
  ];
}

export function placesView(_, signal) {
  const draw = (place) => coverCard(place, "place", coordinates(place.position));
  const empty = () =>
    notice("place", "No places yet", "Photos that record where they were taken are gathered here.");
  const load = library.pages("ListPlaces", "places");
  return [
    photosHeader("places"),
    new PagedList({ kind: "cover-grid", load, draw, empty, signal }).element,
  ];
}

function coverCard({ id, photoCount, coverPhotoId }, kind, title, detail) {
  return h(
    "a.cover-card",
    { href: linkTo("photos", "", { [kind]: id, title }), "data-focus": "cover" },
    cover(coverPhotoId),
    h("strong", title),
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
