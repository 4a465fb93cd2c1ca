// One photo, over whatever view opened it: its faces, their names, and the reasons.

import { button } from "../components/controls.js";
import { failure, notice, spinner } from "../components/layout.js";
import { canAnswerFor, isOnlyABox, verdictKeys, verdicts } from "../data/faces.js";
import { State, fingerprintOf, library } from "../data/library.js";
import { oneAtATime } from "../utils/async.js";
import { fill, h, isTypingIn, noteFocus } from "../utils/dom.js";
import { onKeys } from "../utils/keys.js";
import { linkWith, remember } from "../utils/route.js";
import { REACTION_MS, isSecondClick } from "../utils/stray-input.js";
import { detailsPanel, detailsSummary } from "./details-panel.js";
import { facePanel } from "./face-panel.js";
import { noteStrip } from "./face-strip.js";
import { Neighbours } from "./neighbours.js";
import { photoBar } from "./photo-bar.js";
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

/** The rest of a double click on Close would follow whichever link lies beneath it. */
function dropSecondClick() {
  const drop = (event) => isSecondClick(event) && event.preventDefault();
  addEventListener("click", drop, { capture: true, once: true });
}

const tool = (label, icon, run, repeats) =>
  button({ label, icon, run, repeats, kind: "quiet", bare: true });

class Viewer {
  #photoId;
  #faceId;
  #photo = null;
  #fingerprint;
  /** The index of the candidate whose reasons are shown. */
  #candidate = 0;
  #showsDetails = false;
  #isForced = false;
  #isClosing = false;
  /** When the chosen face's name or suggestion last changed before the user's eyes. */
  #renamedAt = -Infinity;
  #lifetime = new AbortController();

  #behind;
  #canGoBack;
  #neighbours;
  #canvas = new PhotoCanvas({
    choose: (faceId) => this.#choose(faceId),
    step: (by) => this.#step(by),
    signal: this.#lifetime.signal,
  });
  #previous = tool("Previous photo", "back", () => this.#step(-1), true);
  #next = tool("Next photo", "forward", () => this.#step(1), true);
  #drawButton = button({
    label: "Add a missed face",
    icon: "draw",
    kind: "quiet draw",
    run: () => this.#draw(),
  });
  #bar = h("div.about");
  #panel = h("aside");
  #element = h(
    "div.viewer",
    { role: "dialog", "aria-modal": true, "aria-label": "Photo", tabindex: -1 },
    h(
      "header",
      tool("Close", "close", () => this.#close()),
      this.#bar,
    ),
    this.#canvas.element,
    h("div.tools", this.#previous, this.#canvas.zoom.controls, this.#drawButton, this.#next),
    this.#panel,
  );

  constructor(behind, canGoBack) {
    this.#behind = behind;
    this.#canGoBack = canGoBack && !history.state?.hasNoViewBefore;
    behind.inert = true;
    behind.after(this.#element);
    this.#element.focus();
    const { signal } = this.#lifetime;
    this.#neighbours = new Neighbours(behind, () => this.#showSteps(), signal);
    library.onChange(({ force }) => this.#reload(force), signal);
    const keys = {
      Escape: () => (this.#canvas.isDrawing ? this.#canvas.stopDrawing() : this.#close()),
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      ...verdictKeys((verdict) => () => this.#say(verdict)),
    };
    onKeys(document, keys, signal);
  }

  visit(photoId, faceId) {
    [this.#photoId, this.#faceId, this.#candidate] = [photoId, faceId, 0];
    this.#isClosing = false;
    // For when the user leaves a photo that a link opened, and comes back to it.
    history.replaceState({ hasNoViewBefore: !this.#canGoBack }, "");
    this.#neighbours.visit(photoId, faceId);
    this.#showSteps();
    this.#showNoPhoto(spinner());
    this.#load();
  }

  remove() {
    this.#lifetime.abort();
    this.#element.remove();
    this.#behind.inert = false;
    dropSecondClick();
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

  /** The browser goes back a moment later, and would go back again if asked meanwhile. */
  #close() {
    if (this.#isClosing || this.#lifetime.signal.aborted) return;
    this.#isClosing = true;
    if (this.#canGoBack) history.back();
    else location.replace(linkWith({ photo: null, face: null }));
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

  #showSteps() {
    this.#previous.ariaDisabled = !this.#neighbours.previous;
    this.#next.ariaDisabled = !this.#neighbours.next;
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
      close: () => this.#close(),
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
    this.#drawButton.hidden = !library.canWrite || Boolean(photo?.duration);
    this.#drawButton.disabled = !photo;
    if (photo) this.#canvas.show(photo, this.#faceId);
    restoreStrip();
    for (const restoreFocus of restorers) restoreFocus();
    if (document.activeElement === document.body) this.#element.focus();
  }
}
