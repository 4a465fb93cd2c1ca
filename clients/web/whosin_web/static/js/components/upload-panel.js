// The panel that shows how far uploads have come, and what became of each file.

import { VIDEO } from "../data/file-kinds.js";
import { library } from "../data/library.js";
import { Uploads } from "../data/uploads.js";
import { fill, h, hasFocus, noteFocus } from "../utils/dom.js";
import { count, number } from "../utils/format.js";
import { button } from "./controls.js";

/** The outcomes whose files are listed. `again` labels the button that sends them once more. */
const LISTS = [
  { outcome: "failed", words: "could not be added", again: "Try again", isOpen: true },
  { outcome: "left", words: "not sent", again: "Send the rest" },
  { outcome: "deleted", words: "deleted earlier and left out", again: "Add them back" },
  { outcome: "there", words: "already in the library" },
  { outcome: "skipped", words: "skipped" },
];

export const uploads = new Uploads(show);

const title = h("strong");
const note = h("small");
const stopButton = button({ label: "Stop", run: () => uploads.stop() });
const closeButton = button({
  label: "Close uploads",
  icon: "close",
  bare: true,
  kind: "quiet",
  run: close,
});
const foldButton = button({
  label: "Details",
  icon: "forward",
  bare: true,
  kind: "quiet fold",
  run: () => fold(!details.hidden),
});
const progress = h("progress", { "aria-label": "Files dealt with" });
const lists = LISTS.map(fileList);
const details = h(
  "div.outcomes",
  lists.map(({ element }) => element),
);
const panel = h(
  "section.uploads",
  { "aria-label": "Uploads", hidden: true },
  h("header", h("div", { role: "status" }, title, note), stopButton, foldButton, closeButton),
  progress,
  details,
);

/** Return the panel, with whatever it had left to say before a reload. */
export function uploadPanel(signal) {
  // The salt tells a library from a deleted one that had its id.
  const name = `whosin.uploads:${library.details.salt ?? library.id}`;
  const saved = sessionStorage.getItem(name);
  if (saved) uploads.restore(JSON.parse(saved));

  function save() {
    sessionStorage.removeItem(name);
    if (uploads.isBusy || uploads.hasProblems)
      sessionStorage.setItem(name, JSON.stringify(uploads));
  }

  // This comes before a reload too, and is all the notice that a phone gives.
  document.addEventListener("visibilitychange", save, { signal });
  addEventListener("beforeunload", (event) => uploads.isSending && event.preventDefault(), {
    signal,
  });
  addEventListener("hashchange", () => fold(true), { signal }); // to leave room for what is opened
  signal.addEventListener("abort", () => uploads.stop());
  return panel;
}

function close() {
  uploads.clear();
  panel.hidden = true;
  document.querySelector(".viewer, h1")?.focus({ preventScroll: true });
}

function fold(isFolded) {
  details.hidden = isFolded;
  foldButton.ariaExpanded = !isFolded;
}

function show() {
  const { total, finished, isBusy, isSending } = uploads;
  // The details unfold for a new batch, and again at its end if something needs seeing to.
  if (panel.hidden || (!progress.hidden && !isBusy && uploads.hasProblems)) fold(false);
  const restoreFocus = noteFocus(panel);
  setText(title, isBusy ? headlineWhileBusy() : headline());
  setText(
    note,
    isBusy ? (isSending ? "Keep this page open" : "All sent. Looking for faces") : rest(),
  );
  Object.assign(progress, { max: total || 1, value: finished, hidden: !isBusy });
  stopButton.hidden = !isSending;
  closeButton.hidden = isBusy;
  foldButton.hidden = LISTS.every(({ outcome }) => !uploads.outcomes[outcome].length);
  for (const list of lists) list.show();
  panel.hidden = false;
  restoreFocus();
}

/** A screen reader says it again whenever it is set. */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function headlineWhileBusy() {
  const { total, finished, unsorted } = uploads;
  if (finished === total) return `Looking through ${count(unsorted, "file")}`;
  return `Adding ${number(finished + 1)} of ${number(total)}`;
}

function headline() {
  const { added } = uploads.outcomes;
  const videos = added.filter(({ kind }) => kind === VIDEO).length;
  const photos = added.length - videos;
  const counts = [photos && count(photos, "photo"), videos && count(videos, "video")];
  return `${counts.filter(Boolean).join(" and ") || "Nothing"} added`;
}

function rest() {
  const { failed, left } = uploads.outcomes;
  const counts = [
    failed.length && `${number(failed.length)} failed`,
    left.length && `${number(left.length)} not sent`,
  ];
  return counts.filter(Boolean).join(" · ");
}

function fileList({ outcome, words, again, isOpen }) {
  const [summary, rows] = [h("summary"), h("ul")];
  const list = h("details", { open: Boolean(isOpen), ontoggle }, summary, rows);
  const repeat = again && button({ label: again, run: () => uploads.again(outcome) });
  const advice = outcome === "left" && h("small", "Choose the same files again to send the rest.");
  const element = h("div", { "data-outcome": outcome }, list, repeat, advice);
  let shown;

  function ontoggle() {
    show();
    if (list.open && hasFocus(summary)) details.scrollTop = element.offsetTop - details.offsetTop;
  }

  function show() {
    const entries = uploads.outcomes[outcome];
    element.hidden = !entries.length;
    setText(summary, `${count(entries.length, "file")} ${words}`);
    const isAllowed = outcome !== "deleted" || library.canRestore;
    if (repeat) repeat.hidden = !(isAllowed && uploads.canRepeat(outcome));
    if (advice) advice.hidden = !repeat.hidden;
    // A list only grows until it is replaced, and may be long, so rows are made once, when seen.
    if (entries !== shown) fill(rows);
    shown = entries;
    for (const { path, cause } of list.open ? entries.slice(rows.children.length) : []) {
      rows.append(h("li", h("bdi", path), cause && h("small", cause)));
    }
  }

  return { element, show };
}
