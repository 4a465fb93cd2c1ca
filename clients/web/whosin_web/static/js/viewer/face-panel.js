// The panel beside a photo: its faces, and for the chosen one, who it may be.

import { avatar, button, menu } from "../components/controls.js";
import { icon } from "../components/icons.js";
import { notice } from "../components/layout.js";
import { nameField } from "../components/name-field.js";
import { askForPerson } from "../components/person-dialog.js";
import { KEYS, describeFace, isOnlyABox, verdicts } from "../data/faces.js";
import { State, isProbablyReal, library } from "../data/library.js";
import { cropOf } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { nameOf, percent, playTime } from "../utils/format.js";
import { linkTo } from "../utils/route.js";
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
    h("section", summary(face), library.canWrite && !isOnlyABox(face) && controls(face)),
    face.appearances && appearances(face),
    face.erased &&
      !isOnlyABox(face) &&
      h("p.aside-note", "No face data is kept of this face, only its box and name."),
    explained &&
      h("section", h("h3", "Who it may be"), ranking(face, candidates, explained, explain)),
    explained && why(explained, face.ranking),
    mentioned,
  ];
}

function appearances(face) {
  const spans = face.appearances.map(({ start, end }) => `${playTime(start)}–${playTime(end)}`);
  return h("section", h("h3", "Seen in this video"), h("p.appearances", spans.join(", ")));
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
        "If Whosin missed one, add it with the button above the photo.",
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

function stateNote(face) {
  if (isOnlyABox(face)) return "Its face data is gone, and only its box is kept";
  if (face.isPicture && face.state === State.LABELLED) return "They were not there in person";
  return STATE_NOTES[face.state] ?? `Suggested, ${percent(face.probability)} likely`;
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
      h("p", stateNote(face)),
    ),
    menu("More for this face", [
      !face.erased && {
        label: "Find similar faces",
        icon: "search",
        href: linkTo("similar", face.id),
      },
      ...(library.canWrite ? namingActions(face, say) : []),
      isLabelled &&
        writes({ label: `Not ${nameOf(face)}`, icon: "close", key: KEYS.reject, run: say.reject }),
      face.state !== State.IGNORED &&
        writes({ label: "Ignore", icon: "ignore", key: KEYS.ignore, run: say.ignore }),
      face.state !== State.NOT_A_FACE &&
        writes({ label: "Not a face", icon: "never", key: KEYS.notAFace, run: say.notAFace }),
      say.reset && writes({ label: "Reset to unnamed", icon: "undo", run: say.reset }),
    ]),
  );
}

function namingActions(face, say) {
  const person = face.personId && { id: face.personId, name: face.name };
  const asking = (question, edit) => async () => {
    const chosen = await askForPerson({ ...question, label: "Name" });
    if (chosen) edit(chosen);
  };
  if (isOnlyABox(face)) {
    const text = "The name is a plain tag on this photo, and helps to recognise nobody.";
    const run = asking({ title: "Who was this?", text }, say.name);
    return [{ label: "Tag with a name", icon: "edit", run }];
  }
  if (person && face.isPicture)
    return [{ label: "They were there in person", icon: "face", run: () => say.name(person) }];
  const text = "A framed portrait or a poster does not count as being there with the others.";
  return [
    person && {
      label: "This is a picture of them",
      icon: "photo",
      run: () => say.pictureOf(person),
    },
    face.state !== State.LABELLED && {
      label: person ? "A picture of someone else…" : "This is a picture of someone…",
      icon: "photo",
      run: asking({ title: "Whose picture is this?", text }, say.pictureOf),
    },
  ];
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
