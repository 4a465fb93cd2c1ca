// Sorting out a folder's files, by the rules that the server also gives `whosin import`.

import { clipsAmong } from "./clips.js";
import { folderOf, startOf, suffixOf } from "./files.js";
import { send } from "./server.js";

export const [PHOTO, VIDEO] = ["photo", "video"];
const READ_AT_ONCE = 32;

/** Why a file is skipped, by its kind. */
export const SKIPPED_AS = {
  clip: "The moving part of a Live Photo",
  housekeeping: "A hidden file, a thumbnail or another program's notes",
  noMedia: "In a folder that is marked as holding no photos",
  zip: "A zip file: unpack it first",
  RAW: "A RAW file, which Whosin does not read",
  "JPEG XL": "JPEG XL, which Whosin does not read",
  "unsupported video": "A kind of video that Whosin does not read",
  other: "Not a photo or a video",
};

export const fetchRules = async () => (await send("file-rules.json")).json();

/** Give each { file, path } its `kind`, and `holdsVideo`. Only photos and videos are to be sent. */
export async function sortOut(entries, rules) {
  const marked = new Set(
    entries.filter(({ path }) => path.endsWith(`/${rules.noMedia}`)).map(folderOf),
  );
  async function sorted(entry) {
    const parts = entry.path.split("/");
    // The folder that the user chose is wanted, whatever it is called or marked.
    const inner = parts.slice(1, -1).map((_, depth) => parts.slice(0, depth + 2).join("/"));
    if (isHousekeeping(parts, rules)) return { ...entry, kind: "housekeeping" };
    if (inner.some((folder) => marked.has(folder))) return { ...entry, kind: "noMedia" };
    const start = await startOf(entry.file, rules.signatureBytes);
    const holdsVideo = fits(rules.videoSignature, start);
    return { ...entry, holdsVideo, kind: kindOf(suffixOf(entry), start, holdsVideo, rules) };
  }
  const found = [];
  for (let first = 0; first < entries.length; first += READ_AT_ONCE) {
    found.push(...(await Promise.all(entries.slice(first, first + READ_AT_ONCE).map(sorted))));
  }
  const ofKind = (wanted) => found.filter(({ kind }) => kind === wanted);
  for (const clip of await clipsAmong(ofKind(VIDEO), ofKind(PHOTO), rules)) clip.kind = "clip";
  return found.sort((a, b) => (a.path < b.path ? -1 : 1));
}

const fits = (pattern, start) => new RegExp(`^(?:${pattern})`, "s").test(start);

function isHousekeeping(parts, rules) {
  const names = parts.map((part) => part.toLowerCase());
  const endsIn = (name, suffixes) => suffixes.some((suffix) => name?.endsWith(suffix));
  const isListed = (name, depth) =>
    name.startsWith(".") ||
    rules.housekeepingNames.includes(name) ||
    endsIn(name, rules.housekeepingSuffixes) ||
    (endsIn(names[depth - 1], rules.appleLibrarySuffixes) && !rules.appleOriginals.includes(name));
  return names.some((name, depth) => (depth > 0 || names.length === 1) && isListed(name, depth));
}

/** Go by what the file holds, and by its extension where that says nothing. */
function kindOf(suffix, start, holdsVideo, rules) {
  const byName = rules.kindBySuffix[suffix] ?? (suffix === ".zip" ? "zip" : "other");
  const isClear = start.length > rules.bareSignatureBytes;
  // Sound files and cameras' small copies of their videos start in the same way.
  if (holdsVideo && isClear) return byName === PHOTO || !suffix ? VIDEO : byName;
  const [format] = rules.signatures.find(([, pattern]) => fits(pattern, start)) ?? [];
  if (!format) return byName;
  if (Object.values(rules.kindByRefusal).includes(format)) return isClear ? format : byName;
  return format === "TIFF" && byName === "RAW" ? byName : PHOTO;
}
