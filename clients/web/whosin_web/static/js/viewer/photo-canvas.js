// The photo itself, with a box round each face.

import { ask } from "../components/dialog.js";
import { drawFace } from "../data/edits.js";
import { describeFace, isOnlyABox } from "../data/faces.js";
import { base64Of, chooseFiles } from "../data/files.js";
import { State, isProbablyReal } from "../data/library.js";
import { faceCrop, photoPreview, showImage } from "../data/pictures.js";
import { fill, h } from "../utils/dom.js";
import { boxStyle, drawBox } from "./drawing.js";

const BOX_CLASSES = {
  [State.LABELLED]: "named",
  [State.SUGGESTED]: "suggested",
  [State.UNNAMED]: "unnamed",
};

export class PhotoCanvas {
  #photo = null;
  #faceId;
  #choose;
  #boxes = h("div.boxes");
  #canvas = null;
  /** The user's own copy of a photo with no preview, which the server needs to add a face. */
  #original = null;

  element = h("div.photo-area");

  constructor({ choose }) {
    this.#choose = choose;
  }

  clear() {
    this.#photo = this.#canvas = this.#original = null;
    fill(this.element);
  }

  show(photo, faceId) {
    if (photo.sha256 !== this.#photo?.sha256 || photo.hasPreview !== this.#photo?.hasPreview) {
      const picture = photo.hasPreview ? photoPreview(photo.id) : h("span.picture");
      const style = { "--aspect": photo.width / photo.height };
      this.#canvas = h("div.canvas", { style }, picture, this.#boxes);
      fill(
        this.element,
        this.#canvas,
        !photo.hasPreview && h("p.no-preview", "No preview is kept of this photo"),
      );
    }
    [this.#photo, this.#faceId] = [photo, faceId];
    const present = photo.faces.filter(
      (face) => !face.missing && (isProbablyReal(face) || face.id === faceId),
    );
    fill(
      this.#boxes,
      present.map((face) => this.#box(face, face.id === faceId)),
    );
  }

  #box(face, isChosen) {
    const label = describeFace(face);
    const showsCrop = !this.#photo.hasPreview && !this.#original && !face.erased;
    return h(
      `button.box.${(!isOnlyABox(face) && BOX_CLASSES[face.state]) || "ignored"}`,
      // The strip of faces beside the photo is the keyboard's way to these.
      {
        style: boxStyle(face.box),
        tabindex: -1,
        "aria-hidden": true,
        "aria-pressed": isChosen,
        onclick: () => this.#choose(face.id),
      },
      showsCrop && faceCrop(face.id),
      (face.personId || isChosen) && h("bdi", label),
    );
  }

  async startDrawing() {
    const photo = this.#photo;
    if (this.element.querySelector(".drawing")) return;
    if (!photo.hasPreview && !this.#original && !(await this.#askForOriginal())) return;
    const box = await drawBox(this.#canvas);
    if (!box) return;
    const image = this.#original && (await base64Of(this.#original));
    const face = await drawFace({ photoId: photo.id, box, image }, this.#photo?.faces ?? []);
    if (photo.id !== this.#photo?.id) return;
    if (face) this.#choose(face.id);
    else if (this.#original) this.#forgetOriginal();
  }

  /** It may have been the wrong file, so the next face asks for it again. */
  #forgetOriginal() {
    const photo = this.#photo;
    this.clear();
    this.show(photo, this.#faceId);
  }

  async #askForOriginal() {
    const text =
      "This library keeps no copy of the photo, so adding a face takes the original file.";
    if (!(await ask({ title: "Choose the original", text, action: "Choose file" }))) return false;
    const [chosen] = await chooseFiles({ multiple: false, videos: false });
    if (!chosen) return false;
    this.#original = chosen.file;
    showImage(this.#canvas.firstChild, chosen.file);
    for (const crop of this.#boxes.querySelectorAll(".picture")) crop.remove();
    return true;
  }
}
