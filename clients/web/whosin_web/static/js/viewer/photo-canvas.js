// The photo itself, with a box round each face.

import { drawFace } from "../data/edits.js";
import { base64Of } from "../data/files.js";
import { isProbablyReal } from "../data/library.js";
import { photoPreview, showImage } from "../data/pictures.js";
import { fill, h, setStyle } from "../utils/dom.js";
import { faceBox, placeNames } from "./boxes.js";
import { drawBox } from "./drawing.js";
import { askForOriginal } from "./original.js";
import { Zoom } from "./zoom.js";

export class PhotoCanvas {
  #photo = null;
  #faceId;
  #choose;
  #boxes = h("div.boxes", { onpointerover: () => placeNames(this.element) });
  #canvas = h("div.canvas");
  /** The user's own copy of a photo with no preview, which the server needs to add a face. */
  #original = null;
  /** Cancels the drawing, if there is one. */
  #drawing = null;

  element = h("div.photo-area");

  /** `choose` is given the id of a face that is clicked, and `step` the way of a swipe. */
  constructor({ choose, step, signal }) {
    this.#choose = choose;
    const onchange = () => placeNames(this.element);
    this.zoom = new Zoom(this.element, this.#canvas, { onchange, swipe: step, signal });
  }

  clear() {
    this.stopDrawing();
    this.#photo = this.#original = null;
    fill(this.element);
    this.zoom.reset();
  }

  show(photo, faceId) {
    const before = this.#photo;
    [this.#photo, this.#faceId] = [photo, faceId];
    if (photo.sha256 !== before?.sha256 || photo.hasPreview !== before?.hasPreview)
      this.#showPicture();
    this.#showBoxes();
  }

  #showPicture() {
    this.stopDrawing();
    const { id, width, height, hasPreview } = this.#photo;
    const picture = hasPreview ? photoPreview(id) : h("span.picture");
    if (this.#original) showImage(picture, this.#original.picture);
    setStyle(this.#canvas, { "--aspect": width / height });
    fill(
      this.element,
      fill(this.#canvas, picture, this.#boxes),
      !hasPreview && !this.#original && h("p.no-preview", "No preview is kept of this photo"),
    );
  }

  #showBoxes() {
    const { faces, hasPreview } = this.#photo;
    const isChosen = (face) => face.id === this.#faceId;
    const options = { showsCrop: !hasPreview && !this.#original, choose: this.#choose };
    const present = faces.filter(
      (face) => !face.missing && (isProbablyReal(face) || isChosen(face)),
    );
    fill(
      this.#boxes,
      present.map((face) => faceBox(face, { ...options, isChosen: isChosen(face) })),
    );
    placeNames(this.element);
  }

  #useOriginal(original) {
    this.#original = original;
    this.#showPicture();
    this.#showBoxes();
  }

  get isDrawing() {
    return Boolean(this.#drawing);
  }

  stopDrawing() {
    this.#drawing?.abort();
  }

  /** Let the user draw a face. Resolves to it, if it was saved and this photo is still open. */
  async draw() {
    const photo = this.#photo;
    const isOpen = () => photo.id === this.#photo?.id;
    if (this.isDrawing) return null;
    if (!photo.hasPreview && !this.#original) {
      const original = await askForOriginal(photo);
      if (!original || !isOpen()) return null;
      this.#useOriginal(original);
    }
    this.#drawing = new AbortController();
    const box = await drawBox(this.#canvas, this.zoom, this.#drawing.signal);
    this.#drawing = null;
    if (!box) return null;
    const { faces } = this.#photo;
    const image = this.#original && (await base64Of(this.#original.file));
    const face = await drawFace({ photoId: photo.id, box, image }, faces);
    if (!isOpen()) return null;
    // It may have been the wrong file, so the next face asks for it again.
    if (!face && this.#original) this.#useOriginal(null);
    return face;
  }
}
