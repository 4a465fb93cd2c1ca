// Getting files from the user, as lists of { file, path }.

import { h } from "../utils/dom.js";

const PHOTO_TYPES = "image/*,.heic,.heif,.avif";
const VIDEO_TYPES = "video/*";

export const folderOf = ({ path }) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const suffixOf = ({ path }) => path.toLowerCase().match(/[^/](\.[^./]+)$/)?.[1] ?? "";

/** A file's first bytes, as one character each. Empty if it cannot be read. */
export async function startOf(file, length) {
  const buffer = await file
    .slice(0, length)
    .arrayBuffer()
    .catch(() => new ArrayBuffer(0));
  // Each byte is widened, since no encoding that browsers decode leaves all 256 as they are.
  return new TextDecoder("utf-16le").decode(new Uint16Array(new Uint8Array(buffer)));
}

/** Open the system's file chooser. Resolves to an empty list if it is cancelled. */
export function chooseFiles({ multiple = true, folder = false, videos = true } = {}) {
  return new Promise((resolve) => {
    const input = h("input", { type: "file", multiple, webkitdirectory: folder });
    if (!folder) input.accept = videos ? `${PHOTO_TYPES},${VIDEO_TYPES}` : PHOTO_TYPES;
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
