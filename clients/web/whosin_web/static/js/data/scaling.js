// Making a photo smaller before it is sent.

const QUALITY = 0.9;
const CHOICE = "whosin.scalesDown";

const JPEG_START = 0xffd8;
const SCAN = 0xffda;
/** The segments of EXIF and XMP, and of IPTC. */
const METADATA = [0xffe1, 0xffed];

export const MAX_SIDE = 2560;

/** Whether this browser's user has chosen to send smaller copies. */
export const scaling = {
  get isOn() {
    return localStorage.getItem(CHOICE) === "true";
  },
  set isOn(value) {
    localStorage.setItem(CHOICE, value);
  },
};

/**
 * A JPEG with no side longer than `maxSide`, and with the file's metadata. Any other file, and a
 * JPEG that is small enough or damaged, comes back as it is.
 */
export async function scaledDown(file, maxSide = MAX_SIDE) {
  try {
    // Without its EXIF the picture is not turned upright, so its orientation and regions still fit.
    const { metadata, picture } = await takenApart(file);
    const smaller = await redrawn(new Blob(picture, { type: "image/jpeg" }), maxSide);
    if (!smaller || smaller.size >= file.size) return file;
    return new Blob([smaller.slice(0, 2), ...metadata, smaller.slice(2)], { type: smaller.type });
  } catch {
    return file; // The server will read it, or say what is wrong with it.
  }
}

async function takenApart(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const view = new DataView(bytes.buffer);
  if (view.getUint16(0) !== JPEG_START) throw new TypeError("This is no JPEG");
  const [metadata, picture] = [[], [bytes.subarray(0, 2)]];
  let start = 2;
  while (view.getUint16(start) !== SCAN) {
    const end = start + 2 + view.getUint16(start + 2);
    (METADATA.includes(view.getUint16(start)) ? metadata : picture).push(
      bytes.subarray(start, end),
    );
    start = end;
  }
  // A browser would fill in the rest of a picture that stops early.
  if (!hasEnd(bytes.subarray(start))) throw new RangeError("The JPEG is cut short");
  return { metadata, picture: [...picture, bytes.subarray(start)] };
}

const hasEnd = (scans) => scans.findLast((byte, i) => byte === 0xd9 && scans[i - 1] === 0xff);

async function redrawn(jpeg, maxSide) {
  const bitmap = await createImageBitmap(jpeg);
  try {
    const scale = maxSide / Math.max(bitmap.width, bitmap.height);
    if (scale >= 1) return null;
    const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.round(side * scale));
    const context = new OffscreenCanvas(width, height).getContext("2d");
    context.imageSmoothingQuality = "high";
    context.drawImage(bitmap, 0, 0, width, height);
    return await context.canvas.convertToBlob({ type: "image/jpeg", quality: QUALITY });
  } finally {
    bitmap.close();
  }
}
