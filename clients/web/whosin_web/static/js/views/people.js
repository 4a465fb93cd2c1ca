// The address book, and those hidden from it.

import { avatar, button, tabs } from "../components/controls.js";
import { makeDraggable, makeDropTarget } from "../components/drag.js";
import { icon } from "../components/icons.js";
import { header, notice } from "../components/layout.js";
import { PagedList } from "../components/paged-list.js";
import { mergePeople } from "../data/edits.js";
import { countToConfirm, library } from "../data/library.js";
import { canMerge, hiddenPeople, listedPeople, nameHolding } from "../data/people.js";
import { h } from "../utils/dom.js";
import { count, nameOf, number } from "../utils/format.js";
import { linkTo } from "../utils/route.js";

const SHOWN = linkTo("people");
const HIDDEN = linkTo("people", "", { show: "hidden" });

export function peopleView({ params }, signal) {
  const showsHidden = params.get("show") === "hidden";
  const candidates = showsHidden ? hiddenPeople : listedPeople;
  const search = h("input.search", {
    type: "search",
    placeholder: "Search names",
    "aria-label": "Search names",
    oninput: () => list.restart(),
  });

  async function load({ pageSize, pageToken }) {
    const found = candidates().filter(nameHolding(search.value));
    const end = Number(pageToken) + pageSize;
    return {
      items: found.slice(Number(pageToken), end),
      nextPageToken: end < found.length ? end : "",
    };
  }

  function empty() {
    if (!library.people.size) return nobodyYet();
    if (showsHidden && !hiddenPeople().length) return notice("eye", "Nobody is hidden");
    if (showsHidden || !hiddenPeople().some(nameHolding(search.value)))
      return notice("search", "Nobody has that name");
    const title = search.value.trim() ? "Someone hidden has that name" : "Everyone is hidden";
    return notice("eye-off", title, "", button({ label: "See who", href: HIDDEN }));
  }

  const choice = tabs("Which people", [
    { label: "Shown", href: SHOWN, isCurrent: !showsHidden },
    { label: "Hidden", href: HIDDEN, isCurrent: showsHidden },
  ]);
  const offerChoice = () => (choice.hidden = !showsHidden && !hiddenPeople().length);
  library.onChange(offerChoice, signal);
  offerChoice();

  const list = new PagedList({ kind: "people-grid", load, draw, empty, signal });
  const note = showsHidden && "Left out of lists, and still recognised";
  return [header({ title: "People", note, actions: [choice, search] }), list.element];
}

function draw(person) {
  const { id, labelledCount, optedOut, favourite } = person;
  const toConfirm = countToConfirm(person);
  const card = h(
    "a.person-card",
    { href: linkTo("person", id), "data-focus": "person" },
    avatar(person),
    h("bdi", nameOf(person)),
    favourite && h("span.star", { role: "img", "aria-label": "Favourite" }, icon("star")),
    h("small", optedOut ? "Opted out" : count(labelledCount, "face")),
    toConfirm > 0 && h("span.pill", `${number(toConfirm)} to confirm`),
  );
  if (library.canEditPeople) {
    makeDraggable(card, card, person);
    makeDropTarget(
      card,
      (other) => mergePeople(other, person),
      (other) => canMerge(other, person),
    );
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
