// One photo, over whatever view opened it: its faces, their names, and the reasons.

import { button, menu } from "../components/controls.js";
import { ask } from "../components/dialog.js";
import { failure, notice, spinner } from "../components/layout.js";
import { titleOf } from "../components/photo-grid.js";
import * as edits from "../data/edits.js";
import { isOnlyABox, isUnnamed, verdictKeys, verdicts } from "../data/faces.js";
import { State, fingerprintOf, library } from "../data/library.js";
import { oneAtATime } from "../utils/async.js";
import { fill, h, isTypingIn, noteFocus } from "../utils/dom.js";
import { coordinates, moment } from "../utils/format.js";
import { onKeys } from "../utils/keys.js";
import { linkTo, linkWith, remember } from "../utils/route.js";
import { REACTION_MS } from "../utils/stray-input.js";
import { facePanel } from "./face-panel.js";
import { PhotoCanvas } from "./photo-canvas.js";

let viewer = null;

/**
 * Open, move or close the viewer, as the address says. `behind` is the page that it covers, and
 * `canGoBack` says whether the user came from there.
 */
export function showViewer(params, behind, canGoBack) {
  if (params.has("photo")) {
    viewer ??= new Viewer(behind, canGoBack);
    viewer.visit(params.get("photo"), params.get("face"));
  } else {
    viewer?.remove();
    viewer = null;
  }
}

/** The face to start with: the largest of those that most need the user. */
function faceToShowFirst(faces) {
  const order = [State.LABELLED, State.UNNAMED, State.SUGGESTED];
  const need = (face) => (isOnlyABox(face) ? -1 : order.indexOf(face.state));
  return faces.toSorted((a, b) => need(b) - need(a) || b.box.height - a.box.height)[0];
}

class Viewer {
  #photoId;
  #faceId;
  #photo = null;
  #fingerprint;
  /** The index of the candidate whose reasons are shown. */
  #candidate = 0;
  #isForced = false;
  /** When the chosen face's name or suggestion last changed before the user's eyes. */
  #renamedAt = -Infinity;
  #lifetime = new AbortController();

  #behind;
  #canGoBack;
  #bar = h("header");
  #panel = h("aside", { "aria-label": "Who is in this photo" });
  #canvas = new PhotoCanvas({ choose: (faceId) => this.#choose(faceId) });
  #element = h(
    "div.viewer",
    { role: "dialog", "aria-modal": true, "aria-label": "Photo", tabindex: -1 },
    this.#bar,
    this.#canvas.element,
    this.#panel,
  );

  constructor(behind, canGoBack) {
    [this.#behind, this.#canGoBack] = [behind, canGoBack];
    behind.inert = true;
    behind.after(this.#element);
    this.#element.focus();
    const { signal } = this.#lifetime;
    library.onChange(({ force }) => {
      this.#isForced ||= force;
      return this.#load();
    }, signal);
    const keys = {
      Escape: () => this.#close(),
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      ...verdictKeys((verdict) => () => this.#say(verdict)),
    };
    onKeys(document, keys, signal);
  }

  visit(photoId, faceId) {
    [this.#photoId, this.#faceId, this.#photo, this.#fingerprint] = [photoId, faceId, null, null];
    this.#candidate = 0;
    this.#canvas.clear();
    this.#showBar();
    fill(this.#panel, spinner());
    this.#load();
  }

  remove() {
    this.#lifetime.abort();
    this.#element.remove();
    this.#behind.inert = false;
    const tiles = this.#tiles.filter(({ dataset }) => dataset.photo === this.#photoId);
    const tile = tiles.find(({ dataset }) => dataset.id === this.#faceId) ?? tiles[0];
    (tile?.querySelector("a") ?? tile ?? this.#behind.querySelector("h1"))?.focus({
      preventScroll: true,
    });
  }

  /** The photos or faces of the view behind. */
  get #tiles() {
    return [...this.#behind.querySelectorAll("[data-photo]")];
  }

  get #face() {
    return this.#photo?.faces.find((face) => face.id === this.#faceId);
  }

  #say(verdict) {
    const isTooSoon = verdict === "reject" && performance.now() - this.#renamedAt < REACTION_MS;
    if (this.#face && !isTooSoon) verdicts([this.#face])[verdict]?.();
  }

  #close() {
    if (this.#canGoBack) history.back();
    else location.replace(linkWith({ photo: null, face: null }));
  }

  #load = oneAtATime(async () => {
    const [photoId, isForced] = [this.#photoId, this.#isForced];
    this.#isForced = false;
    const answer = await library.read("GetPhoto", { photoId }).catch((error) => ({ error }));
    if (photoId !== this.#photoId) return;
    if (answer.error) return this.#showFailure(answer.error);
    const fingerprint = fingerprintOf(answer);
    if (fingerprint === this.#fingerprint) {
      this.#photo.faces.forEach((face, index) => (face.revision = answer.faces[index].revision));
      return;
    }
    if (!isForced && (isTypingIn(this.#panel) || this.#element.querySelector(":popover-open")))
      return;
    const before = this.#face;
    this.#fingerprint = fingerprint;
    this.#photo = { faces: [], ...answer };
    if (before && before.personId !== this.#face?.personId) this.#renamedAt = performance.now();
    this.#faceId = (this.#face ?? faceToShowFirst(this.#photo.faces))?.id;
    this.#showBar();
    this.#showFaces();
  });

  #showFailure(error) {
    if (error.code !== "not_found" && this.#photo) return;
    this.#photo = this.#fingerprint = null;
    this.#canvas.clear();
    this.#showBar();
    fill(
      this.#panel,
      error.code === "not_found"
        ? notice("photo", "This photo is not in the library")
        : failure(error, this.#load),
    );
  }

  #choose(faceId) {
    [this.#faceId, this.#candidate] = [faceId, 0];
    remember({ face: faceId });
    this.#fingerprint = null; // a newly drawn face is not in the photo as last read
    if (this.#face) this.#showFaces();
    else this.#load();
  }

  #showFaces() {
    const restoreFocus = noteFocus(this.#element);
    const explain = (index) => {
      this.#candidate = index;
      this.#showFaces();
    };
    const choose = (faceId) => this.#choose(faceId);
    this.#canvas.show(this.#photo, this.#faceId);
    fill(this.#panel, facePanel(this.#photo, this.#face, this.#candidate, { choose, explain }));
    restoreFocus();
  }

  /** The photo before or after this one in the view behind. */
  #neighbour(by) {
    const tiles = this.#tiles;
    const isThis = ({ dataset }) => dataset.photo === this.#photoId;
    const index = by > 0 ? tiles.findLastIndex(isThis) : tiles.findIndex(isThis);
    return index < 0 ? undefined : tiles[index + by];
  }

  #step(by) {
    const tile = this.#neighbour(by);
    if (!tile) return;
    tile.scrollIntoView({ block: "nearest" }); // which also makes the list load more

    location.replace(linkWith({ photo: tile.dataset.photo, face: tile.dataset.id }));
  }

  #showBar() {
    const photo = this.#photo;
    const quiet = (action) => button({ kind: "quiet", bare: true, ...action });
    const stepper = (label, icon, by) =>
      Object.assign(quiet({ label, icon, repeats: true, run: () => this.#step(by) }), {
        disabled: !this.#neighbour(by),
      });
    const restoreFocus = noteFocus(this.#bar);
    fill(
      this.#bar,
      quiet({ label: "Close", icon: "close", run: () => this.#close() }),
      h(
        "div.titles",
        photo && [h("h2", { title: photo.title }, titleOf(photo)), h("p", moment(photo.takenAt))],
      ),
      stepper("Previous photo", "back", -1),
      stepper("Next photo", "forward", 1),
      photo &&
        !photo.duration &&
        library.canWrite &&
        quiet({ label: "Add a missed face", icon: "draw", run: () => this.#canvas.startDrawing() }),
      photo && menu("More for this photo", this.#actions(photo)),
    );
    restoreFocus();
  }

  #actions({ id: photoId, eventId, placeId, position, faces }) {
    const unnamed = faces.filter(isUnnamed);
    const remove = async () => {
      const text =
        "Its preview, its faces and their names are erased from this library for good. Your original file is not touched.";
      const agreed = await ask({
        title: "Delete this photo?",
        text,
        action: "Delete",
        isFinal: true,
      });
      if (agreed && (await edits.deletePhoto(photoId))) this.#close();
    };
    return [
      eventId && {
        label: "Photos of this event",
        icon: "calendar",
        href: linkTo("photos", "", { event: eventId }),
      },
      placeId && {
        label: "Photos of this place",
        icon: "place",
        href: linkTo("photos", "", { place: placeId, title: coordinates(position) }),
      },
      library.canWrite &&
        unnamed.length > 0 && {
          label: "Ignore all unnamed faces",
          icon: "ignore",
          run: () => verdicts(unnamed).ignore(),
        },
      library.canWrite && { label: "Delete photo", icon: "trash", kind: "danger", run: remove },
    ];
  }
}
