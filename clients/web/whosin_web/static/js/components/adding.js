// The ways to add photos: choosing them, and dropping them anywhere on the page.

import { chooseFiles, droppedFiles } from "../data/files.js";
import { library } from "../data/library.js";
import { scaling } from "../data/scaling.js";
import { h } from "../utils/dom.js";
import { ask } from "./dialog.js";
import { icon } from "./icons.js";
import { switchRow } from "./rows.js";
import { showError, showToast } from "./toast.js";
import { uploadPanel, uploads } from "./upload-panel.js";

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
      () => showError(new Error("Nothing was added: some of those files cannot be read.")),
    );
  });
  return [zone, uploadPanel(signal)];
}

export const scalingSwitch = () =>
  switchRow({
    label: "Send smaller copies",
    text: "Large JPEG photos are scaled down before they are sent, and keep their time and place. That is quicker on a slow connection, but small faces may be missed.",
    checked: scaling.isOn,
    change: (isOn) => (scaling.isOn = isOn),
  });

async function add(entries) {
  const destination = entries.length && (await chooseAlbum());
  if (!destination) return;
  if (!uploads.isBusy && !uploads.hasProblems) uploads.clear();
  uploads.add(entries.map((entry) => ({ ...entry, ...destination })));
}

/** A token for several albums has to name one. Resolves to { albumId }, or to null. */
function chooseAlbum() {
  const { albumIds = [] } = library.caller;
  if (albumIds.length < 2) return {};
  const options = albumIds.map((id) => h("option", { value: id }, id));
  const fields = h("label.field", h("span", "Album"), h("select", { name: "albumId" }, options));
  return ask({ title: "Add to which album?", fields, action: "Add" });
}
