// Browsing photos: all of them, or narrowed by people, dates, album, event or place.

import { avatar, button, removableChip, tabs } from "../components/controls.js";
import { icon } from "../components/icons.js";
import { header, notice } from "../components/layout.js";
import { nameField } from "../components/name-field.js";
import { noPhotosYet, photoGrid } from "../components/photo-grid.js";
import { findPlaceName } from "../data/collections.js";
import { library } from "../data/library.js";
import { fill, h } from "../utils/dom.js";
import { dayAfter, nameOf } from "../utils/format.js";
import { linkTo, remember, routeOf } from "../utils/route.js";

const TABS = {
  photos: "All",
  albums: "Albums",
  events: "Events",
  places: "Places",
  hidden: "Hidden",
};

export function photosHeader(current) {
  const links = Object.entries(TABS).map(([name, label]) => ({
    label,
    href: linkTo(name),
    isCurrent: name === current,
  }));
  const ways = tabs("Ways to browse", links);
  ways.classList.add("ways");
  return header({ title: "Photos", actions: ways });
}

export function photosView(_, signal) {
  const param = (name) => routeOf().params.get(name) ?? "";
  const chosenPeople = () =>
    routeOf()
      .params.getAll("person")
      .filter((id) => library.people.has(id));
  const isNarrowed = () =>
    ["from", "to", "album", "event", "place"].some(param) || chosenPeople().length > 0;

  const grid = photoGrid({
    signal,
    conditions: () => ({
      personIds: chosenPeople(),
      takenFrom: param("from"),
      takenBefore: dayAfter(param("to")),
      albumId: param("album"),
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
      filterChip("album", param("album"), "album"),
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

  async function namePlace() {
    const title = await findPlaceName(param("place"));
    if (signal.aborted || !param("place")) return;
    remember({ title });
    showChips();
  }

  showChips();
  if (param("place") && !param("title")) namePlace();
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
