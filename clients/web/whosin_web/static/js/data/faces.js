// What a face is called, and what a user can say of it.

import { nameOf } from "../utils/format.js";
import * as edits from "./edits.js";
import { State, library } from "./library.js";

const STATED = [State.LABELLED, State.IGNORED, State.NOT_A_FACE];

/** An erased face of which nothing was said is only a box: it waits for no name. */
export const isOnlyABox = (face) => Boolean(face.erased) && !STATED.includes(face.state);

export const isUnnamed = (face) => face.state === State.UNNAMED && !face.erased && !face.missing;

export function describeFace(face) {
  if (isOnlyABox(face)) return "Erased face";
  const name = face.isPicture ? `Picture of ${nameOf(face)}` : nameOf(face);
  return (
    {
      [State.LABELLED]: name,
      [State.SUGGESTED]: `${name}?`,
      [State.IGNORED]: "Ignored",
      [State.NOT_A_FACE]: "Not a face",
      [State.DOUBTFUL]: "Not a face?",
    }[face.state] ?? "Unnamed"
  );
}

const hasStatements = (face) => face.rejectedPersonIds || STATED.includes(face.state);

const canBeReset = (face) =>
  face.state === State.DOUBTFUL ? library.canWrite : hasStatements(face);

/** A member who only tags has no photos, and so may overrule nobody else's word. */
export const canAnswerFor = (face) =>
  library.canWrite ||
  (library.canTag &&
    (!library.isMember ||
      !STATED.includes(face.state) ||
      face.labelledBy === library.caller.subject));

/** What can be said of some faces. Confirming and rejecting need them to share one person. */
export function verdicts(faces) {
  const target = { faceIds: faces.map((face) => face.id), seen: faces };
  const [{ personId: id, name }] = faces;
  const person = id && faces.every((face) => face.personId === id) ? { id, name } : null;
  const isGuess = faces.some((face) => face.state === State.SUGGESTED);
  const confirm = faces.every((face) => face.isPicture) ? edits.markPictureOf : edits.name;
  return {
    name: (chosen) => edits.name(target, chosen),
    pictureOf: (chosen) => edits.markPictureOf(target, chosen),
    confirm: person && isGuess ? () => confirm(target, person) : null,
    reject: person && (() => edits.reject(target, person)),
    ignore: () => edits.ignore(target),
    notAFace: () => edits.markNotAFace(target),
    reset: faces.some(canBeReset) ? () => edits.reset(target) : null,
    split: (groupId) => edits.splitGroup(groupId, target),
  };
}

/** The same keys give the same verdicts everywhere. None is a letter, which may be a name's. */
export const KEYS = { confirm: "1", reject: "2", ignore: "3", notAFace: "4" };

/** The handlers of those keys, each made by `handlerFor` from its verdict. */
export function verdictKeys(handlerFor) {
  return Object.fromEntries(
    Object.entries(KEYS).map(([verdict, key]) => [key, handlerFor(verdict)]),
  );
}
