// Getting files from the user, as lists of { file, path }.

import { h } from "../utils/dom.js";

const PHOTO_TYPES = "image/*,.heic,.heif,.avif";
const VIDEO_TYPES = new Map([
  [".m4v", "video/mp4"],
  [".mov", "video/quicktime"],
  [".mp4", "video/mp4"],
  [".webm", "video/webm"],
]);

/** By name, since a browser may give a dropped file no type. Undefined for any other file. */
export const videoTypeOf = ({ name }) => VIDEO_TYPES.get(name.toLowerCase().match(/\.\w+$/)?.[0]);

/** Open the system's file chooser. Resolves to an empty list if it is cancelled. */
export function chooseFiles({ multiple = true, folder = false, videos = true } = {}) {
  return new Promise((resolve) => {
    const input = h("input", { type: "file", multiple, webkitdirectory: folder });
    if (!folder) input.accept = [PHOTO_TYPES, ...(videos ? VIDEO_TYPES.keys() : [])].join();
    input.onchange = input.oncancel = () => resolve([...input.files].map(withPath));
    input.click();
  });
}

/** Everything that was dropped, with folders walked to any depth. */
export async function droppedFiles(dataTransfer) {
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? walk(entry) : withPath(item.getAsFile());
  });
  return (await Promise.all(found)).flat(Infinity);
}

const withPath = (file) => ({ file, path: file.webkitRelativePath || file.name });

async function walk(entry) {
  if (entry.isFile) {
    return { file: await new Promise(entry.file.bind(entry)), path: entry.fullPath.slice(1) };
  }
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const batch = await new Promise(reader.readEntries.bind(reader));
    if (!batch.length) return found;
    found.push(await Promise.all(batch.map(walk)));
  }
}

export function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1]);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
