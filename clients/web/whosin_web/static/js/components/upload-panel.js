// Adding photos: the drop zone that covers the page, and the panel that shows progress.

import { chooseFiles, droppedFiles } from "../data/files.js";
import { Uploads } from "../data/uploads.js";
import { fill, h, noteFocus } from "../utils/dom.js";
import { capitalised, count, number } from "../utils/format.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
import { showError, showToast } from "./toast.js";

const uploads = new Uploads(show);
const summary = h("header");
const progress = h("progress", { "aria-label": "Photos added" });
const failed = h("ul");
const skipped = h("ul");
const skippedTitle = h("summary");
const skippedBlock = h("details", skippedTitle, skipped);
const panel = h(
  "section.uploads",
  { "aria-label": "Uploads", hidden: true },
  summary,
  progress,
  h("div.problems", failed, skippedBlock),
);
const title = h("strong");
const note = h("small");
const titles = h("div", { role: "status" }, title, note);

export const addActions = [
  { label: "Choose photos", icon: "photo", run: async () => add(await chooseFiles()) },
  {
    label: "Choose a folder",
    icon: "folder",
    run: async () => add(await chooseFiles({ folder: true })),
  },
];

/** Take drops anywhere on the page until `signal` aborts. Returns the elements to show. */
export function acceptUploads(signal) {
  const zone = h(
    "div.drop-zone",
    { hidden: true },
    icon("upload"),
    h("p", "Drop photos, videos or folders"),
  );
  zone.onpointermove = () => (zone.hidden = true); // none is fired during a drag, so it has ended
  const onFiles = (type, handle) => {
    const listener = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      handle(event);
    };
    addEventListener(type, listener, { signal });
  };
  for (const type of ["dragenter", "dragover"]) onFiles(type, () => (zone.hidden = false));
  onFiles("dragleave", ({ target }) => (zone.hidden ||= target === zone));
  onFiles("drop", ({ dataTransfer }) => {
    zone.hidden = true;
    droppedFiles(dataTransfer).then(
      (entries) => (entries.length ? add(entries) : showToast("That folder is empty")),
      showError,
    );
  });
  addEventListener("beforeunload", (event) => uploads.isSending && event.preventDefault(), {
    signal,
  });
  return [zone, panel];
}

function add(entries) {
  if (!entries.length) return;
  if (!uploads.isBusy && !uploads.failed.length) uploads.clear();
  panel.hidden = false;
  uploads.add(entries);
}

function close() {
  uploads.clear();
  show();
  panel.hidden = true;
}

function show() {
  const { total, finished, added, isBusy, isSending } = uploads;
  title.textContent = isBusy
    ? `Adding ${number(finished + 1)} of ${count(total, "photo")}`
    : `${count(added, "photo")} added`;
  if (isBusy) note.textContent = isSending ? "Keep this page open" : "All sent. Looking for faces";
  else note.textContent = uploads.failed.length ? `${number(uploads.failed.length)} failed` : "";
  Object.assign(progress, { max: total || 1, value: finished, hidden: !isBusy });
  showButtons(isSending ? "sending" : isBusy ? "waiting" : "done");
  extend(failed, uploads.failed);
  extend(skipped, uploads.skipped);
  skippedBlock.hidden = !uploads.skipped.length;
  skippedTitle.textContent = `${count(uploads.skipped.length, "other file")} skipped`;
}

/** Only when the stage changes, since a button that is redrawn in mid-click loses the click. */
function showButtons(stage) {
  if (stage === summary.dataset.stage && stage !== "done") return;
  summary.dataset.stage = stage;
  const restoreFocus = noteFocus(summary);
  const isDone = stage === "done";
  fill(
    summary,
    titles,
    stage === "sending" && button({ label: "Stop", run: () => uploads.stop() }),
    isDone && uploads.failed.length > 0 && button({ label: "Retry", run: () => uploads.retry() }),
    isDone && button({ label: "Close", icon: "close", bare: true, kind: "quiet", run: close }),
  );
  restoreFocus();
}

/** These lists only grow or are emptied, so the rows already shown can stay. */
function extend(list, entries) {
  if (entries.length < list.children.length) fill(list);
  for (const { path, cause } of entries.slice(list.children.length)) {
    list.append(h("li", h("bdi", path), cause && h("small", capitalised(cause))));
  }
}
