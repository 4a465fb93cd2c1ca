// The panel beside a photo: its faces, and for the chosen one, who it may be.

import { h } from "../utils/dom.js";
import { linkTo } from "../utils/route.js";
import { nameOf, percent } from "../utils/format.js";
import * as edits from "../data/edits.js";
import { describeFace, isProbablyReal, verdicts } from "../data/faces.js";
import { State, library } from "../data/library.js";
import { cropOf } from "../data/pictures.js";
import { avatar, button, menu } from "../components/controls.js";
import { icon } from "../components/icons.js";
import { notice } from "../components/layout.js";
import { nameField } from "../components/name-field.js";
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
    photo.faces.length > 1 && strip(photo.faces, face, choose),
    h("section", summary(face), library.canWrite && controls(face)),
    face.erased && h("p.aside-note", "No face data is kept of this face, only its box and name."),
    explained &&
      h("section", h("h3", "Who it may be"), ranking(face, candidates, explained, explain)),
    explained && why(explained, face.ranking),
    mentioned,
  ];
}

function noFaces({ contextCandidates = [] }) {
  const likely = contextCandidates.filter((candidate) => candidate.personId);
  const row = (candidate) => h("li", h("div.candidate", candidateRow(candidate)));
  return [
    notice(
      "face",
      "No faces found",
      library.canWrite && "If Whosin missed one, add it with the button above the photo.",
    ),
    likely.length > 0 &&
      h("section", h("h3", "Who was likely there"), h("ol.ranking", likely.map(row))),
  ];
}

function strip(faces, chosen, choose) {
  const item = (face) =>
    h(
      isProbablyReal(face) ? "button" : "button.unlikely",
      {
        onclick: () => choose(face.id),
        "aria-label": describeFace(face),
        "aria-pressed": face === chosen,
        "data-focus": face.id,
      },
      cropOf(face),
      face.state === State.LABELLED && h("span.mark", icon("check")),
    );
  const realFirst = faces.toSorted((a, b) => isProbablyReal(b) - isProbablyReal(a));
  return h(
    "div.strip",
    { role: "group", "aria-label": "Faces in this photo" },
    realFirst.map(item),
  );
}

function summary(face) {
  const name = h("bdi", describeFace(face));
  const say = verdicts([face]);
  const writes = (action) => library.canWrite && action;
  const isLabelled = face.state === State.LABELLED;
  return h(
    "header.face-summary",
    h("span.avatar", cropOf(face)),
    h(
      "div",
      h("h3", face.personId ? h("a", { href: linkTo("person", face.personId) }, name) : name),
      h("p", STATE_NOTES[face.state] ?? `Suggested, ${percent(face.probability)} likely`),
    ),
    menu("More for this face", [
      !face.erased && {
        label: "Find similar faces",
        icon: "search",
        href: linkTo("similar", face.id),
      },
      isLabelled &&
        writes({ label: `Not ${nameOf(face)}`, icon: "close", key: "N", run: say.reject }),
      face.state !== State.IGNORED &&
        writes({ label: "Ignore", icon: "ignore", key: "I", run: say.ignore }),
      face.state !== State.NOT_A_FACE &&
        writes({ label: "Not a face", icon: "never", key: "X", run: say.notAFace }),
      say.reset && writes({ label: "Reset to unnamed", icon: "undo", run: say.reset }),
    ]),
  );
}

function controls(face) {
  const say = verdicts([face]);
  const answers = say.confirm && [
    button({ label: "Confirm", icon: "check", key: "Y", kind: "primary", run: say.confirm }),
    button({ label: "Reject", icon: "close", key: "N", run: say.reject }),
  ];
  const placeholder = face.personId ? "Someone else…" : "Add a name";
  return h(
    "div.face-controls",
    answers,
    nameField({ label: "Name this face", placeholder, pick: say.name }),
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
    const run = () => edits.name({ faceIds: [face.id] }, person);
    return h(
      "li",
      h("button.candidate", attributes, candidateRow(candidate)),
      library.canWrite &&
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
