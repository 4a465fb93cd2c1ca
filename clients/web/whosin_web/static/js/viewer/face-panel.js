// The panel beside a photo: its faces, and for the chosen one, who it may be.

import { avatar, button } from "../components/controls.js";
import { notice } from "../components/layout.js";
import { nameField } from "../components/name-field.js";
import { KEYS, canAnswerFor, describeFace, isOnlyABox, verdicts } from "../data/faces.js";
import { State, library } from "../data/library.js";
import { cropOf } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { nameOf, percent } from "../utils/format.js";
import { linkTo } from "../utils/route.js";
import { appearances } from "./appearances.js";
import { faceMenu } from "./face-menu.js";
import { faceStrip } from "./face-strip.js";
import { candidateName, why } from "./why.js";

const STATE_NOTES = {
  [State.LABELLED]: "Confirmed",
  [State.UNNAMED]: "Nobody that Whosin knows",
  [State.IGNORED]: "Marked as a stranger",
  [State.NOT_A_FACE]: "Marked as something else",
  [State.DOUBTFUL]: "Probably something else",
};

/** "Someone new" and "not a face" are listed only if they are at least this likely. */
const MIN_LISTED_PROBABILITY = 0.01;

export function facePanel(photo, face, candidateIndex, { choose, explain }) {
  const mentions = (photo.mentionedPersonIds ?? []).map((id) => nameOf(library.people.get(id)));
  const mentioned =
    mentions.length > 0 && h("p.aside-note", `Said to be in this photo: ${mentions.join(", ")}`);
  if (!face) return [noFaces(photo), mentioned];
  // What a user said leaves nothing to weigh.
  const isOpen = [State.UNNAMED, State.SUGGESTED, State.DOUBTFUL].includes(face.state);
  const candidates = ((isOpen && face.ranking?.candidates) || []).filter(
    (each) => each.personId || each.probability >= MIN_LISTED_PROBABILITY,
  );
  const explained = candidates[candidateIndex] ?? candidates[0];
  return [
    photo.faces.length > 1 && faceStrip(photo.faces, face, choose),
    h("section", summary(photo, face), canAnswerFor(face) && !isOnlyABox(face) && controls(face)),
    photo.duration && appearances(photo, face, choose),
    face.erased &&
      !isOnlyABox(face) &&
      h("p.aside-note", "No face data is kept of this face, only its box and name."),
    explained &&
      h("section", h("h3", "Who it may be"), ranking(face, candidates, explained, explain)),
    explained && why(explained, face.ranking),
    mentioned,
  ];
}

function noFaces({ contextCandidates = [], duration }) {
  const likely = contextCandidates.filter((candidate) => candidate.personId);
  const row = (candidate) => h("li", h("div.candidate", candidateRow(candidate)));
  return [
    notice(
      "face",
      "No faces found",
      library.canWrite &&
        !duration &&
        "If Whosin missed one, add it with the button below the photo.",
    ),
    likely.length > 0 &&
      h("section", h("h3", "Who was likely there"), h("ol.ranking", likely.map(row))),
  ];
}

function stateNote(face) {
  if (isOnlyABox(face)) return "Its face data is gone, and only its box is kept";
  if (face.isPicture && face.state === State.LABELLED) return "They were not there in person";
  return STATE_NOTES[face.state] ?? `Suggested, ${percent(face.probability)} likely`;
}

function summary(photo, face) {
  const name = h("bdi", describeFace(face));
  return h(
    "header.face-summary",
    h("span.avatar", cropOf(face)),
    h(
      "div",
      h("h3", face.personId ? h("a", { href: linkTo("person", face.personId) }, name) : name),
      h("p", stateNote(face)),
    ),
    faceMenu(photo, face),
  );
}

function controls(face) {
  const say = verdicts([face]);
  const answers = say.confirm && [
    button({
      label: "Confirm",
      icon: "check",
      key: KEYS.confirm,
      kind: "primary",
      run: say.confirm,
    }),
    button({ label: "Reject", icon: "close", key: KEYS.reject, run: say.reject }),
  ];
  const placeholder = face.personId ? "Someone else…" : "Add a name";
  return h(
    "div.face-controls",
    answers,
    nameField({ label: "Name this face", placeholder, takesTyping: true, pick: say.name }),
  );
}

function ranking(face, candidates, explained, explain) {
  const row = (candidate, index) => {
    const person = { id: candidate.personId, name: candidate.name };
    const attributes = {
      onclick: () => explain(index),
      "aria-pressed": candidate === explained,
      "data-focus": `candidate ${index}`,
    };
    const run = () => verdicts([face]).name(person);
    return h(
      "li",
      h("button.candidate", attributes, candidateRow(candidate)),
      canAnswerFor(face) &&
        person.id &&
        button({
          label: `This is ${nameOf(person)}`,
          icon: "check",
          kind: "quiet",
          bare: true,
          run,
        }),
    );
  };
  return h("ol.ranking", candidates.map(row));
}

function candidateRow(candidate) {
  return [
    avatar(library.people.get(candidate.personId)),
    h("bdi", candidateName(candidate)),
    h("span.value", percent(candidate.probability)),
    h("span.meter", { style: { "--share": candidate.probability ?? 0 } }),
  ];
}
