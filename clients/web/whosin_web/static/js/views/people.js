// The address book.

import { avatar, button } from "../components/controls.js";
import { makeDraggable, makeDropTarget } from "../components/drag.js";
import { header, notice } from "../components/layout.js";
import { PagedList } from "../components/paged-list.js";
import { mergePeople } from "../data/edits.js";
import { countToConfirm, library } from "../data/library.js";
import { h } from "../utils/dom.js";
import { caseFolded, count, nameOf, number } from "../utils/format.js";
import { linkTo } from "../utils/route.js";

const faceCount = (person) => (person.labelledCount ?? 0) + (person.suggestedCount ?? 0);

export const mostSeenPeople = () =>
  [...library.people.values()].sort((a, b) => faceCount(b) - faceCount(a));

export function peopleView(_, signal) {
  const search = h("input.search", {
    type: "search",
    placeholder: "Search names",
    "aria-label": "Search names",
    oninput: () => list.restart(),
  });
  const matches = ({ name = "", nicknames = [] }) =>
    [name, ...nicknames].some((each) => caseFolded(each).includes(caseFolded(search.value)));

  async function load({ pageSize, pageToken }) {
    const found = mostSeenPeople().filter(matches);
    const end = Number(pageToken) + pageSize;
    return {
      items: found.slice(Number(pageToken), end),
      nextPageToken: end < found.length ? end : "",
    };
  }

  const empty = () =>
    library.people.size ? notice("search", "Nobody has that name") : nobodyYet();
  const list = new PagedList({ kind: "people-grid", load, draw, empty, signal });
  return [header({ title: "People", actions: search }), list.element];
}

function draw(person) {
  const { id, labelledCount, optedOut } = person;
  const toConfirm = countToConfirm(person);
  const card = h(
    "a.person-card",
    { href: linkTo("person", id), "data-focus": "person" },
    avatar(person),
    h("bdi", nameOf(person)),
    h("small", optedOut ? "Opted out" : count(labelledCount, "face")),
    toConfirm > 0 && h("span.pill", `${number(toConfirm)} to confirm`),
  );
  if (library.canWrite) {
    makeDraggable(card, card, person);
    makeDropTarget(card, person, (other) => mergePeople(other, person));
  }
  return card;
}

function nobodyYet() {
  const text = "Name one face, and Whosin looks for that person in all your photos.";
  return notice(
    "people",
    "Nobody has a name yet",
    text,
    button({ label: "See unnamed faces", href: linkTo("groups"), kind: "primary" }),
  );
}
