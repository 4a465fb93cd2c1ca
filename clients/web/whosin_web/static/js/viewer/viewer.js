// One photo, over whatever view opened it: its faces, their names, and the reasons.

import { button } from "../components/controls.js";
import { failure, notice, spinner } from "../components/layout.js";
import { canAnswerFor, isOnlyABox, verdictKeys, verdicts } from "../data/faces.js";
import { State, fingerprintOf, library } from "../data/library.js";
import { oneAtATime } from "../utils/async.js";
import { fill, h, isTypingIn, noteFocus } from "../utils/dom.js";
import { onKeys } from "../utils/keys.js";
import { linkWith, remember } from "../utils/route.js";
import { REACTION_MS } from "../utils/stray-input.js";
import { Closer } from "./closing.js";
import { detailsPanel, detailsSummary } from "./details-panel.js";
import { facePanel } from "./face-panel.js";
import { noteStrip } from "./face-strip.js";
import { Neighbours } from "./neighbours.js";
import { photoBar } from "./photo-bar.js";
import { PhotoCanvas } from "./photo-canvas.js";
import { photoTools } from "./tools.js";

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
  #showsDetails = false;
  #isForced = false;
  /** When the chosen face's name or suggestion last changed before the user's eyes. */
  #renamedAt = -Infinity;
  #lifetime = new AbortController();

  #behind;
  #closer;
  #neighbours;
  #canvas = new PhotoCanvas({
    choose: (faceId) => this.#choose(faceId),
    step: (by) => this.#step(by),
    signal: this.#lifetime.signal,
  });
  #tools = photoTools({
    zoom: this.#canvas.zoom,
    step: (by) => this.#step(by),
    draw: () => this.#draw(),
  });
  #bar = h("div.about");
  #panel = h("aside");
  #element = h(
    "div.viewer",
    { role: "dialog", "aria-modal": true, "aria-label": "Photo", tabindex: -1 },
    h(
      "header",
      button({
        label: "Close",
        icon: "close",
        kind: "quiet",
        bare: true,
        run: () => this.#closer.close(),
      }),
      this.#bar,
    ),
    this.#canvas.element,
    this.#tools.element,
    this.#panel,
  );

  constructor(behind, canGoBack) {
    this.#behind = behind;
    behind.inert = true;
    behind.after(this.#element);
    this.#element.focus();
    const { signal } = this.#lifetime;
    this.#closer = new Closer(canGoBack, signal);
    this.#neighbours = new Neighbours(behind, (now) => this.#tools.showNeighbours(now), signal);
    library.onChange(({ force }) => this.#reload(force), signal);
    const keys = {
      Escape: () => (this.#canvas.isDrawing ? this.#canvas.stopDrawing() : this.#closer.close()),
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      ...verdictKeys((verdict) => () => this.#say(verdict)),
    };
    onKeys(document, keys, signal);
  }

  visit(photoId, faceId) {
    [this.#photoId, this.#faceId, this.#candidate] = [photoId, faceId, 0];
    this.#closer.noteVisit();
    this.#neighbours.visit(photoId, faceId);
    this.#showNoPhoto(spinner());
    this.#load();
  }

  remove() {
    this.#lifetime.abort();
    this.#element.remove();
    this.#behind.inert = false;
    const tile = this.#neighbours.current ?? this.#neighbours.next ?? this.#neighbours.previous;
    const successor = tile?.querySelector("a") ?? tile ?? this.#behind.querySelector("h1");
    successor?.focus({ preventScroll: true });
  }

  get #face() {
    return this.#photo?.faces.find((face) => face.id === this.#faceId);
  }

  #say(verdict) {
    const isTooSoon = verdict === "reject" && performance.now() - this.#renamedAt < REACTION_MS;
    const isInSight = this.#face && !this.#showsDetails && !this.#canvas.isDrawing;
    if (isInSight && !isTooSoon && canAnswerFor(this.#face)) verdicts([this.#face])[verdict]?.();
  }

  #step(by) {
    const tile = by > 0 ? this.#neighbours.next : this.#neighbours.previous;
    if (!tile) return;
    tile.scrollIntoView({ block: "nearest" }); // which also makes the list load more
    location.replace(linkWith({ photo: tile.dataset.photo, face: tile.dataset.id }));
  }

  #reload(force) {
    this.#isForced ||= force;
    return this.#load();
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
    this.#show();
  });

  #choose(faceId) {
    [this.#faceId, this.#candidate] = [faceId, 0];
    remember({ face: faceId });
    this.#showPanel({ details: false });
    if (this.#face) this.#canvas.zoom.reveal(this.#face.box);
  }

  async #draw() {
    const face = await this.#canvas.draw();
    if (face) await this.#reload(true);
    if (!this.#photo?.faces.some(({ id }) => id === face?.id)) return;
    this.#choose(face.id);
    this.#panel.querySelector(".name-field input")?.focus();
  }

  #showFailure(error) {
    if (error.code === "not_found")
      this.#showNoPhoto(notice("photo", "This photo is not in the library"));
    else if (!this.#photo) this.#showNoPhoto(failure(error, this.#load));
  }

  #showNoPhoto(standIn) {
    this.#photo = this.#fingerprint = null;
    this.#canvas.clear();
    this.#show(standIn);
  }

  #showPanel({ details }) {
    this.#showsDetails = details;
    if (this.#photo) this.#show();
    this.#panel.scrollTo(0, 0);
  }

  #show(standIn) {
    const [photo, showsDetails] = [this.#photo, this.#showsDetails];
    const restorers = [this.#bar, this.#panel].map(noteFocus);
    const restoreStrip = noteStrip(this.#panel);
    const actions = {
      close: () => this.#closer.close(),
      toggleDetails: () => this.#showPanel({ details: !showsDetails }),
      choose: (faceId) => this.#choose(faceId),
      explain: (index) => {
        this.#candidate = index;
        this.#show();
      },
    };
    const people = () => [
      detailsSummary(photo, actions.toggleDetails),
      facePanel(photo, this.#face, this.#candidate, actions),
    ];
    fill(this.#bar, photoBar(photo, showsDetails, actions));
    fill(this.#panel, standIn ?? (showsDetails ? detailsPanel(photo) : people()));
    this.#panel.ariaLabel = showsDetails ? "Details" : "Who is in this photo";
    this.#tools.showPhoto(photo);
    if (photo) this.#canvas.show(photo, this.#faceId);
    restoreStrip();
    for (const restoreFocus of restorers) restoreFocus();
    if (document.activeElement === document.body) this.#element.focus();
  }
}
