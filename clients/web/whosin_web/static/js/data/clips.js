// Telling the clip of a Live Photo or a motion photo from a video of its own.

import { folderOf, startOf, suffixOf } from "./files.js";

const CONTENT_ID_KEY = "com.apple.quicktime.content.identifier";
const MOST_BOXES = 1000;

const nameOf = ({ path }) => path.split("/").at(-1).toLowerCase();
const stemOf = (entry) => nameOf(entry).slice(0, nameOf(entry).length - suffixOf(entry).length);

/** Both lists are of { file, path }. */
export async function clipsAmong(videos, stills, rules) {
  const stillsIn = Map.groupBy(stills, folderOf);
  const stems = new Set(stills.map((still) => `${folderOf(still)}/${stemOf(still)}`));
  const idsIn = (text) => text.match(new RegExp(rules.contentId, "g")) ?? [];
  const idsByFolder = new Map();

  async function contentIdsIn(folder) {
    if (!idsByFolder.has(folder)) {
      const ids = new Set();
      for (const { file } of stillsIn.get(folder) ?? []) {
        for (const id of idsIn(await startOf(file, rules.stillMetadataBytes))) ids.add(id);
      }
      idsByFolder.set(folder, ids);
    }
    return idsByFolder.get(folder);
  }

  async function isClip(video) {
    if (video.file.size > rules.largestClipBytes) return false;
    const [folder, stem] = [folderOf(video), stemOf(video)];
    const names = [stem, stem.replace(new RegExp(rules.clipEnding), ""), nameOf(video)];
    const movie = await boxOf(video.file, "moov");
    const seconds = await durationIn(await boxOf(movie, "mvhd"));
    const isShort = seconds > 0 && seconds <= rules.longestClipSeconds;
    if (isShort && names.some((name) => stems.has(`${folder}/${name}`))) return true;
    const [, afterKey] = (await startOf(movie, movie.size)).split(CONTENT_ID_KEY);
    if (!afterKey) return false;
    const known = await contentIdsIn(folder);
    return idsIn(afterKey).some((id) => known.has(id));
  }

  const clips = [];
  // One that cannot be made out is sent, so that it fails in the open.
  for (const video of videos) if (await isClip(video).catch(() => false)) clips.push(video);
  return clips;
}

const viewOf = async (blob) => new DataView(await blob.arrayBuffer());

/** The content of the first QuickTime box of a kind. Throws if there is none. */
async function boxOf(blob, kind) {
  for (let start = 0, seen = 0; seen < MOST_BOXES; seen++) {
    const head = await viewOf(blob.slice(start, start + 16));
    const isLarge = head.getUint32(0) === 1;
    const size = isLarge ? Number(head.getBigUint64(8)) : head.getUint32(0) || blob.size - start;
    if (new TextDecoder().decode(head.buffer.slice(4, 8)) === kind) {
      return blob.slice(start + (isLarge ? 16 : 8), start + size);
    }
    start += size;
  }
  throw new RangeError(`There is no ${kind} box`);
}

async function durationIn(movieHeader) {
  const header = await viewOf(movieHeader.slice(0, 32));
  return header.getUint8(0) === 1
    ? Number(header.getBigUint64(24)) / header.getUint32(20)
    : header.getUint32(16) / header.getUint32(12);
}
