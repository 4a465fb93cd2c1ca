// Reading the next question, with what is needed to judge it.

import { canAnswerFor } from "./faces.js";
import { State, library } from "./library.js";
import { canDecide } from "./people.js";

/** Every face is shown before it is labelled, and this many can be taken in at a glance. */
const MAX_FACES = 120;
const FACES_TO_COMPARE = 6;

export const isCheck = ({ kind }) => kind === "QUESTION_KIND_CHECK_LABEL";

/**
 * The best question that the user may answer, if any. Those that they may not are added to
 * `withheldIds`. A check also gets `otherFaceIds`: more of the faces with that label.
 */
export async function nextQuestion(skippedIds, withheldIds) {
  const skipQuestionIds = [...skippedIds, ...withheldIds];
  const { question } = await library.read("NextQuestion", { skipQuestionIds, maxFaces: MAX_FACES });
  if (!question) return undefined;
  if (!(await canAnswer(question))) {
    withheldIds.push(question.id);
    return nextQuestion(skippedIds, withheldIds);
  }
  return isCheck(question) ? { ...question, otherFaceIds: await otherFaces(question) } : question;
}

/** Whether any of a question's faces has since been named, set aside or rejected as its person. */
export async function isAnswered({ faceIds = [], personId, revision }) {
  const { faces = [] } = await library.read("BatchGetFaces", { faceIds });
  const isSpokenOf = ({ labelRevision = 0, rejectedPersonIds = [] }) =>
    Number(labelRevision) > Number(revision) || rejectedPersonIds.includes(personId);
  return faces.length < faceIds.length || faces.some(isSpokenOf);
}

async function canAnswer(question) {
  if (question.merge) return canDecide(question.merge);
  if (!isCheck(question) || !library.isMember) return true;
  const { faces = [] } = await library.read("BatchGetFaces", { faceIds: question.faceIds });
  return faces.every(canAnswerFor);
}

async function otherFaces({ personId, faceIds }) {
  const { faces = [] } = await library.read("ListFaces", {
    personId,
    states: [State.LABELLED],
    includeReferences: true,
    pageSize: faceIds.length + FACES_TO_COMPARE,
  });
  const others = faces.filter((face) => !face.erased && !faceIds.includes(face.id));
  return others.slice(0, FACES_TO_COMPARE).map((face) => face.id);
}
