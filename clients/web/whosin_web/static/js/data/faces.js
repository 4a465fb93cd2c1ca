// What a face is called, and what a user can say of it.

import { nameOf } from "../utils/format.js";
import * as edits from "./edits.js";
import { State } from "./library.js";

export function describeFace(face) {
  return (
    {
      [State.LABELLED]: nameOf(face),
      [State.SUGGESTED]: `${nameOf(face)}?`,
      [State.IGNORED]: "Ignored",
      [State.NOT_A_FACE]: "Not a face",
      [State.DOUBTFUL]: "Not a face?",
    }[face.state] ?? "Unnamed"
  );
}

export const isProbablyReal = (face) => ![State.NOT_A_FACE, State.DOUBTFUL].includes(face.state);

const hasStatements = (face) =>
  face.rejectedPersonIds || [State.LABELLED, State.IGNORED, State.NOT_A_FACE].includes(face.state);

/** What can be said of some faces. Confirming and rejecting need them to share one person. */
export function verdicts(faces) {
  const target = { faceIds: faces.map((face) => face.id) };
  const [{ personId: id, name }] = faces;
  const person = id && faces.every((face) => face.personId === id) ? { id, name } : null;
  const isGuess = faces.some((face) => face.state === State.SUGGESTED);
  return {
    name: (chosen) => edits.name(target, chosen),
    confirm: person && isGuess ? () => edits.name(target, person) : null,
    reject: person && (() => edits.reject(target, person)),
    ignore: () => edits.ignore(target),
    notAFace: () => edits.markNotAFace(target),
    reset: faces.some(hasStatements) ? () => edits.reset(target) : null,
    split: (groupId) => edits.splitGroup(groupId, target.faceIds),
  };
}

/** The same keys give the same verdicts everywhere. `saying` makes a verdict's handler. */
export function verdictKeys(saying) {
  return { y: saying("confirm"), n: saying("reject"), i: saying("ignore"), x: saying("notAFace") };
}
