// Everything that a user can change. Each edit says what it did, or why it could not, brings the
// page up to date, and resolves to the server's answer, or to null if it failed.

import { count, nameOf } from "../utils/format.js";
import { showError, showToast } from "../components/toast.js";
import { OPEN_STATES, library } from "./library.js";
import { listAll } from "./server.js";

/** Edits reach the server in the order in which they were made, which is what undo goes by. */
let lastWrite = Promise.resolve();

async function edit(write, describe, { canUndo = true, isUndo = false } = {}) {
  if (!library.canWrite) return null;
  try {
    const answer = await (lastWrite = lastWrite.then(write, write));
    const actionId = answer.kind && answer.id;
    showToast(describe(answer), canUndo && { label: "Undo", run: () => undo(actionId) });
    return answer;
  } catch (error) {
    showError(error);
    return null;
  } finally {
    library.refresh({ isUndo }).catch(() => {}); // the feed reports a lost connection
  }
}

const FINAL = { canUndo: false };
const writing = (method, request) => () => library.write(method, request);
const faces = (action) => count(action.faceCount, "face");

/** For an edit that took two actions, the id of the first by that of the second. */
const firstHalves = new Map();

/** Take back the latest edit. Given an id, this fails if anything else has been done since. */
export function undo(actionId) {
  const write = async () => {
    const action = await library.write("Undo", { actionId });
    if (firstHalves.has(action.id))
      await library.write("Undo", { actionId: firstHalves.get(action.id) });
    return action;
  };
  const describe = (action) => (action.faceCount ? `Undone for ${faces(action)}` : "Undone");
  return edit(write, describe, { ...FINAL, isUndo: true });
}

// A `target` is { faceIds }, { groupId } or { photoId }.

/**
 * `person` is someone in the address book, or just a `name` for someone new. `others` are the ids
 * of faces that are said, in the same breath, not to be them.
 */
export function name(target, person, others = []) {
  const write = async () => {
    const { id: personId } = person.id ? person : await library.write("CreatePerson", { person });
    const rejection = { faceIds: others, personId, verdict: "VERDICT_NOT_PERSON" };
    const first = others.length > 0 && (await library.write("LabelFaces", rejection));
    const action = await library.write("LabelFaces", { ...target, personId });
    if (first) firstHalves.set(action.id, first.id);
    return action;
  };
  return edit(write, (action) => `${faces(action)} named ${nameOf(person)}`);
}

function say(verdict, request, outcome) {
  return edit(
    writing("LabelFaces", { verdict, ...request }),
    (done) => `${faces(done)} ${outcome}`,
  );
}

export const reject = (target, person) =>
  say("VERDICT_NOT_PERSON", { ...target, personId: person.id }, `marked as not ${nameOf(person)}`);
export const ignore = (target) => say("VERDICT_IGNORE", target, "ignored");
export const markNotAFace = (target) => say("VERDICT_NOT_A_FACE", target, "marked as not a face");
export const reset = (target) => say("VERDICT_CLEAR", target, "reset");

/** As one action, so that one undo takes it back. */
export function ignoreGroups(groupIds) {
  const write = async () => {
    const faceIds = [];
    for (const groupId of groupIds) {
      const request = { libraryId: library.id, groupId, states: OPEN_STATES };
      faceIds.push(...(await listAll("ListFaces", "faces", request)).map((face) => face.id));
    }
    return library.write("LabelFaces", { faceIds, verdict: "VERDICT_IGNORE" });
  };
  return edit(write, (action) => `${faces(action)} ignored`);
}

export const drawFace = (request) => edit(writing("DrawFace", request), () => "Face added");

export function mergeGroups(groupIds, intoGroupId) {
  const write = writing("MergeGroups", { groupIds, intoGroupId });
  return edit(write, () => `${count(groupIds.length + 1, "group")} merged`);
}

export function splitGroup(groupId, faceIds) {
  const write = writing("SplitGroup", { groupId, faceIds });
  return edit(write, () => `${count(faceIds.length, "face")} moved to a new group`);
}

export function mergePeople(person, into) {
  const write = writing("MergePeople", { personId: person.id, intoPersonId: into.id });
  return edit(write, () => `${nameOf(person)} merged into ${nameOf(into)}`);
}

export function acceptMerge({ source, into }) {
  const personOf = (side) => ({ id: side.personId, name: side.name });
  if (source.personId) return mergePeople(personOf(source), personOf(into));
  if (into.personId) return name({ groupId: source.groupId }, personOf(into));
  return mergeGroups([source.groupId], into.groupId);
}

export function refuseMerge({ source, into }) {
  const idOf = ({ groupId, personId }) => ({ groupId, personId });
  const write = writing("DismissMergeSuggestion", { source: idOf(source), into: idOf(into) });
  return edit(write, () => "Kept apart");
}

export function updatePerson(id, changes) {
  const request = { person: { id, ...changes }, updateMask: Object.keys(changes).join(",") };
  const canUndo = !("optedOut" in changes);
  return edit(writing("UpdatePerson", request), (saved) => `${nameOf(saved)} saved`, { canUndo });
}

export function deletePerson(person, { keepFaces }) {
  const write = writing("DeletePerson", { personId: person.id, keepFaces });
  return edit(write, () => `${nameOf(person)} deleted`, FINAL);
}

export const deletePhoto = (photoId) =>
  edit(writing("DeletePhoto", { photoId }), () => "Photo deleted", FINAL);

export function updateSettings(settings) {
  const write = writing("UpdateLibrary", { settings, updateMask: Object.keys(settings).join(",") });
  return edit(write, () => "Settings saved", FINAL);
}
