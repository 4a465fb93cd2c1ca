// Everything that a user can change. Each edit resolves to the server's answer, or to null.
//
// A `target` is { faceIds, seen } or { groupId, seen }. `seen` lists what the user was looking at:
// faces, groups, a question or a suggested merge, each with the revision at which it was read.

import { count, nameOf } from "../utils/format.js";
import { LIKELY, OPEN_STATES, State, isProbablyReal, library } from "./library.js";
import { listAll } from "./server.js";
import { edit, noUndo, undoAfterAsking, undoById } from "./writing.js";

const FINAL = { undoOf: noUndo };

const writing = (method, request) => () => library.write(method, request);

/** By the id of a face or group, the revision of this tab's last write to it. */
const ownRevisions = new Map();

/** Write, unless someone else has spoken of the same faces since the user saw them. */
async function writeIfCurrent(method, { seen, ...request }) {
  const known = ({ id, revision = 0 }) => Math.max(revision, ownRevisions.get(id) ?? 0);
  const seenRevision = seen.length ? Math.min(...seen.map(known)) : undefined;
  const action = await library.write(method, { ...request, seenRevision });
  // An action's id is the revision that it made.
  if (action.id) for (const { id } of seen) if (id) ownRevisions.set(id, action.id);
  return action;
}

const NOTHING_CHANGED = "Nothing changed";
const UNDOABLE = { undoOf: undoById };
const UNDOABLE_IF_CHANGED = { undoOf: (action) => action.faceCount && undoById(action) };

const faces = (action) => count(action.faceCount, "face");

/** `outcome` words what an Action did, and is asked only if it changed some face. */
function label(request, outcome, warning) {
  const write = (consent) => writeIfCurrent("LabelFaces", { ...request, ...consent });
  const describe = (action) => {
    if (!action.faceCount) return NOTHING_CHANGED;
    return action.id ? outcome(action) : `${outcome(action)}, and face data erased`;
  };
  return edit(write, describe, { ...UNDOABLE_IF_CHANGED, warning });
}

/** `person` is someone in the address book, or just a `name` for someone new. */
function labelAs(person, request, outcome) {
  const who = person.id ? { personId: person.id } : { newPersonName: person.name };
  const warning = `${nameOf(person)} has opted out of recognition. Giving a face their name erases its crop and face data, which cannot be undone.`;
  return label({ ...request, ...who }, outcome, warning);
}

/** `rejectedFaceIds` are other faces, said in the same action not to be that person. */
export function name(target, person, rejectedFaceIds = []) {
  const outcome = (action) =>
    rejectedFaceIds.length
      ? `${count(target.faceIds.length, "face")} named ${nameOf(person)}, and ${rejectedFaceIds.length} marked as someone else`
      : `${faces(action)} named ${nameOf(person)}`;
  return labelAs(person, { ...target, rejectedFaceIds }, outcome);
}

export function markPictureOf(target, person) {
  const outcome = (action) => `${faces(action)} marked as a picture of ${nameOf(person)}`;
  return labelAs(person, { ...target, verdict: "VERDICT_PICTURE_OF" }, outcome);
}

export function reject(target, person) {
  const request = { ...target, verdict: "VERDICT_NOT_PERSON", personId: person.id };
  return label(request, (action) => `${faces(action)} marked as not ${nameOf(person)}`);
}

export const IGNORE = { verdict: "VERDICT_IGNORE", outcome: "ignored" };
export const NOT_A_FACE = { verdict: "VERDICT_NOT_A_FACE", outcome: "marked as not a face" };
const RESET = { verdict: "VERDICT_CLEAR", outcome: "reset" };

function labelling({ verdict, outcome }) {
  return (target) => label({ ...target, verdict }, (action) => `${faces(action)} ${outcome}`);
}

export const ignore = labelling(IGNORE);
export const markNotAFace = labelling(NOT_A_FACE);
export const reset = labelling(RESET);

/**
 * Say IGNORE or NOT_A_FACE of whole groups, in one action. The faces that are likely someone known
 * are left, unless that is `shownPersonId`, whose suggestion the user saw and overruled.
 */
export function dismissGroups({ groupIds, seen, shownPersonId }, { verdict, outcome }) {
  const isKept = ({ state, personId, probability }) =>
    state === State.SUGGESTED && probability >= LIKELY && personId !== shownPersonId;
  let kept = 0;
  const write = async () => {
    const open = [];
    for (const groupId of groupIds) {
      const request = { libraryId: library.id, groupId, states: OPEN_STATES };
      open.push(...(await listAll("ListFaces", "faces", request)));
    }
    const faceIds = open.filter((face) => !isKept(face)).map((face) => face.id);
    kept = open.length - faceIds.length;
    if (!faceIds.length) return {};
    return writeIfCurrent("LabelFaces", { faceIds, seen, verdict });
  };
  const describe = (action) => {
    const done = action.faceCount ? `${faces(action)} ${outcome}` : NOTHING_CHANGED;
    return kept ? `${done}. Kept ${count(kept, "face")} with a suggested name` : done;
  };
  return edit(write, describe, UNDOABLE_IF_CHANGED);
}

/** A box over a face that is among `present` already is that face. */
export function drawFace(request, present) {
  const before = (face) => present.find(({ id }) => id === face.id);
  const isAdded = (face) =>
    !before(face) || (!isProbablyReal(before(face)) && isProbablyReal(face));
  const describe = (face) => {
    if (!isProbablyReal(face)) return "That still does not count as a face. Name it if it is one";
    if (!isAdded(face)) return "That face was already there";
    return face.erased ? "Face added, as a box with no face data" : "Face added";
  };
  const undoOf = (face) => isAdded(face) && undoAfterAsking();
  return edit(writing("DrawFace", request), describe, { undoOf });
}

export function mergeGroups(groupIds, intoGroupId, seen) {
  const write = () => writeIfCurrent("MergeGroups", { groupIds, intoGroupId, seen });
  return edit(write, () => `${count(groupIds.length + 1, "group")} merged`, UNDOABLE);
}

export function splitGroup(groupId, target) {
  const write = () => writeIfCurrent("SplitGroup", { groupId, ...target });
  return edit(
    write,
    () => `${count(target.faceIds.length, "face")} moved to a new group`,
    UNDOABLE,
  );
}

export function mergePeople(person, into) {
  const write = writing("MergePeople", { personId: person.id, intoPersonId: into.id });
  return edit(write, () => `${nameOf(person)} merged into ${nameOf(into)}`, UNDOABLE);
}

export function acceptMerge(merge) {
  const { source, into } = merge;
  const personOf = (side) => ({ id: side.personId, name: side.name });
  if (source.personId) return mergePeople(personOf(source), personOf(into));
  if (into.personId) return name({ groupId: source.groupId, seen: [merge] }, personOf(into));
  return mergeGroups([source.groupId], into.groupId, [merge]);
}

export function refuseMerge(merge) {
  const idOf = ({ groupId, personId }) => ({ groupId, personId });
  const request = { source: idOf(merge.source), into: idOf(merge.into), seen: [merge] };
  const write = () => writeIfCurrent("DismissMergeSuggestion", request);
  return edit(write, () => "Kept apart", UNDOABLE);
}

export function updatePerson(id, changes) {
  const request = { person: { id, ...changes }, updateMask: Object.keys(changes).join(",") };
  const undoOf = "optedOut" in changes ? noUndo : undoAfterAsking;
  return edit(writing("UpdatePerson", request), (saved) => `${nameOf(saved)} saved`, { undoOf });
}

export function erasePerson(person, { optOut, alsoFaceIds }) {
  const describe = ({ faceIds = [], photoIds = [], pending }) =>
    [
      `${nameOf(person)} ${optOut ? "opted out" : "deleted"}.`,
      faceIds.length > 0 && `The data of ${count(faceIds.length, "face")} was erased.`,
      photoIds.length > 0 && `${count(photoIds.length, "reference photo")} deleted.`,
      pending && "Erasing goes on in the background, and may take in more of their faces.",
    ]
      .filter(Boolean)
      .join(" ");
  const write = writing("ErasePerson", { personId: person.id, optOut, alsoFaceIds });
  return edit(write, describe, FINAL);
}

export function deleteNameOnly(person) {
  const write = writing("DeletePerson", { personId: person.id, keepFaces: true });
  return edit(write, () => `${nameOf(person)} deleted. Their faces are kept, unnamed.`, FINAL);
}

export const deletePhoto = (photoId) =>
  edit(writing("DeletePhoto", { photoId }), () => "Photo deleted", FINAL);

export function updateSettings(settings) {
  const write = writing("UpdateLibrary", { settings, updateMask: Object.keys(settings).join(",") });
  return edit(write, () => "Settings saved", FINAL);
}
