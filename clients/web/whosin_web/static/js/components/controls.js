// Buttons, menus and other small controls.

import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { nameOf } from "../utils/format.js";
import { isSecondClick } from "../utils/stray-input.js";
import { icon } from "./icons.js";

const GAP_PX = 6;

/**
 * Make a button, or a link that looks like one, from an action: { label, icon, run or href }.
 * `kind` adds classes, such as "primary"; `key` shows its shortcut; `bare` shows the icon alone.
 * A double click runs it once, unless it `repeats`.
 */
export function button({ label, icon: iconName, run, href, kind = "", key, bare, focus, repeats }) {
  const onclick = (event) => {
    if (event.currentTarget.ariaDisabled !== "true" && (repeats || !isSecondClick(event))) run();
  };
  return h(
    href ? "a" : "button",
    {
      class: `button ${kind} ${bare ? "bare" : ""}`,
      type: href ? null : "button",
      href,
      onclick: run && onclick,
      title: bare ? label : null,
      "aria-label": bare ? label : null,
      "data-focus": focus ?? label,
    },
    iconName && icon(iconName),
    !bare && h("span", label),
    key && h("kbd", { "aria-hidden": true }, key),
  );
}

/** A button that opens a list of actions, or nothing if there are none. */
export function menu(
  label,
  actions,
  { icon: iconName = "more", kind = "quiet", bare = true } = {},
) {
  const offered = actions.filter(Boolean);
  if (!offered.length) return null;
  const list = h("div.menu", { popover: "auto", onclick: () => list.hidePopover() });
  const opener = button({ label, icon: iconName, kind, bare });
  opener.popoverTargetElement = list;
  list.addEventListener("beforetoggle", ({ newState }) => {
    if (newState !== "open") return;
    if (!list.firstChild) list.append(...offered.map(button));
    requestAnimationFrame(() => {
      placeBeside(list, opener);
      keepOnScreen(list);
    });
  });
  return h("span.menu-holder", opener, list);
}

/** Put an open popover below its anchor, or above if there is more room, and within the screen's width. */
export function placeBeside(popover, anchor) {
  const { top, bottom, left } = anchor.getBoundingClientRect();
  const { width, height, offsetTop } = visualViewport;
  const roomBelow = offsetTop + height - bottom;
  const fitsBelow = roomBelow > popover.offsetHeight + GAP_PX || roomBelow > top - offsetTop;
  popover.style.top = `${fitsBelow ? bottom + GAP_PX : top - GAP_PX - popover.offsetHeight}px`;
  popover.style.left = `${Math.max(GAP_PX, Math.min(left, width - popover.offsetWidth - GAP_PX))}px`;
}

/** A menu with no room on either side of its button covers it. */
function keepOnScreen(list) {
  const { height, offsetTop } = visualViewport;
  const lowest = offsetTop + height - GAP_PX - list.offsetHeight;
  list.style.top = `${Math.max(offsetTop + GAP_PX, Math.min(list.offsetTop, lowest))}px`;
}

export function avatar(person) {
  if (person?.coverFaceId) return h("span.avatar", faceCrop(person.coverFaceId));
  const [initial] = nameOf(person);
  return h("span.avatar", { "aria-hidden": true }, h("span", person ? initial.toUpperCase() : "?"));
}

export function removableChip(label, remove, lead) {
  const remover = button({ label: `Remove ${label}`, icon: "close", bare: true, run: remove });
  return h("span.chip", lead, h("bdi", label), remover);
}

/** Links to sibling views: [{ label, href, isCurrent }]. */
export function tabs(label, links) {
  const tab = ({ label, href, isCurrent }) =>
    h("a", { href, "aria-current": isCurrent ? "page" : null }, label);
  return h("nav.tabs", { "aria-label": label }, links.map(tab));
}
