// The pieces that every view is laid out with.

import { h } from "../utils/dom.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

/** `back` is an optional { label, href }; `lead` goes before the title, and `actions` after. */
export function header({ title, note, back, lead, actions }) {
  return h(
    "header.view-header",
    back && h("a.back", { href: back.href }, icon("back"), back.label),
    lead,
    h("div.titles", h("h1", { tabindex: -1 }, title), note && h("p", note)),
    actions && h("div.actions", actions),
  );
}

/** What stands in for content that is not there. */
export function notice(iconName, title, text, ...actions) {
  return h(
    "div.notice",
    h("span.notice-icon", icon(iconName)),
    h("h2", title),
    text && h("p", text),
    h("div.actions", actions),
  );
}

export function failure(error, retry) {
  const again = button({ label: "Try again", run: retry });
  const shown = notice("alert", "That did not load", error.message, again);
  shown.role = "alert";
  return shown;
}

export const spinner = () => h("div.spinner", { role: "progressbar", "aria-label": "Loading" });

/** A line of shortcuts, such as keyHints(["Space", "select"]). Touch screens hide it. */
export function keyHints(...meanings) {
  const hint = ([key, meaning]) => h("span", h("kbd", key), meaning);
  return h("p.key-hints", meanings.map(hint));
}
