// The user's own file of a photo, for a library that keeps no preview to draw on.

import { ask } from "../components/dialog.js";
import { base64Of, chooseFiles } from "../data/files.js";
import { library } from "../data/library.js";

/** Resolve to the `file` and a `picture` of it that the browser can show, or to null. */
export function askForOriginal(photo) {
  return ask({
    title: "Choose the original",
    text: "This library keeps no copy of the photo, so adding a face takes the original file.",
    action: "Choose file",
    async run() {
      const [chosen] = await chooseFiles({ multiple: false, videos: false });
      return chosen ? { file: chosen.file, picture: await pictureOf(photo, chosen.file) } : null;
    },
  });
}

/** Most browsers cannot read HEIC or TIFF, and the server can. */
async function pictureOf(photo, file) {
  const bitmap = await createImageBitmap(file).catch(() => null);
  bitmap?.close();
  if (bitmap) return file;
  const request = { photoId: photo.id, image: await base64Of(file) };
  const { jpeg } = await library.read("MakePreview", request);
  const bytes = Uint8Array.from(atob(jpeg), (character) => character.charCodeAt(0));
  return new Blob([bytes], { type: "image/jpeg" });
}
