// Everything that a user can change. Each edit resolves to the server's answer, or to null.
//
// A `target` is { faceIds, seen } or { groupId, seen }. `seen` lists what the user was looking at:
// faces, groups, a question or a suggested merge, each with the revision at which it was read.
// Where faces are named or set aside, `rejectedFaceIds` may list others that are someone else.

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
function label({ person, ...request }, outcome) {
  const write = async (consent) =>
    writeIfCurrent("LabelFaces", { ...request, ...consent, ...(person && (await who(person))) });
  const warning = `${nameOf(person)} has opted out of recognition. Giving a face their name erases its crop and face data, which cannot be undone.`;
  const describe = (action) => {
    if (!action.faceCount) return NOTHING_CHANGED;
    return action.id ? outcome(action) : `${outcome(action)}, and face data erased`;
  };
  return edit(write, describe, { ...UNDOABLE_IF_CHANGED, warning });
}

/**
 * A person is someone in the address book, or just a `name`. That is looked up once every earlier
 * edit has been saved, since one of those may have added them, unless it `isNamesake`.
 */
async function who({ id, name, isNamesake }) {
  if (id) return { personId: id };
  const { people } = isNamesake ? {} : await library.read("ListPeople", { name });
  return people?.length === 1 ? { personId: people[0].id } : { newPersonName: name };
}

/** Words an action, whose count of faces takes in those that it rejected. */
function outcomeFor({ faceIds, rejectedFaceIds = [] }, said) {
  if (!rejectedFaceIds.length) return (action) => `${faces(action)} ${said}`;
  const others = `${rejectedFaceIds.length} marked as someone else`;
  return () => `${count(faceIds.length, "face")} ${said}, and ${others}`;
}

export const name = (target, person) =>
  label({ ...target, person }, outcomeFor(target, `named ${nameOf(person)}`));

export function markPictureOf(target, person) {
  const outcome = outcomeFor(target, `marked as a picture of ${nameOf(person)}`);
  return label({ ...target, person, verdict: "VERDICT_PICTURE_OF" }, outcome);
}

export function reject(target, person) {
  const outcome = outcomeFor(target, `marked as not ${nameOf(person)}`);
  return label({ ...target, person, verdict: "VERDICT_NOT_PERSON" }, outcome);
}

export const IGNORE = { verdict: "VERDICT_IGNORE", outcome: "ignored" };
export const NOT_A_FACE = { verdict: "VERDICT_NOT_A_FACE", outcome: "marked as not a face" };
const RESET = { verdict: "VERDICT_CLEAR", outcome: "reset" };

function labelling({ verdict, outcome }) {
  return (target) => label({ ...target, verdict }, outcomeFor(target, outcome));
}

export const ignore = labelling(IGNORE);
export const markNotAFace = labelling(NOT_A_FACE);

/** Forget what was said of the faces `seen`, and take those that were doubted for faces. */
export async function reset({ seen }) {
  const doubted = seen.filter((face) => face.state === State.DOUBTFUL);
  if (!doubted.length) return labelling(RESET)({ faceIds: seen.map(({ id }) => id), seen });
  const others = seen.filter((face) => !doubted.includes(face));
  const write = async () => {
    // Nothing was said that could be forgotten. Only drawing a face overrules the doubt.
    for (const { photoId, box } of doubted) await library.write("DrawFace", { photoId, box });
    const request = { faceIds: others.map(({ id }) => id), seen: others, verdict: RESET.verdict };
    const { faceCount = 0 } = others.length ? await writeIfCurrent("LabelFaces", request) : {};
    return { faceCount: faceCount + doubted.length };
  };
  // Each is an action of its own, so one Undo can take back only one.
  const undoOf = seen.length === 1 ? undoAfterAsking : noUndo;
  return edit(write, (action) => `${faces(action)} ${RESET.outcome}`, { undoOf });
}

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

/** A person's menus and dialogs start from what is shown, so that is redrawn before "saved". */
const updating = (request) => async () => {
  const saved = await library.write("UpdatePerson", request);
  await library.refresh().catch(() => {}); // the feed reports a lost connection
  return saved;
};

export function updatePerson(id, changes) {
  const request = { person: { id, ...changes }, updateMask: Object.keys(changes).join(",") };
  const undoOf = "optedOut" in changes ? noUndo : undoAfterAsking;
  return edit(updating(request), (saved) => `${nameOf(saved)} saved`, { undoOf });
}

/** How a person is shown is no action to the server, so it is undone by setting it back. */
function prefer(person, field, value, outcome) {
  const set = (to) => updating({ person: { id: person.id, [field]: to }, updateMask: field });
  const undo = () => edit(set(person[field]), () => "Undone", FINAL);
  return edit(set(value), () => outcome, { undoOf: () => noUndo() ?? undo });
}

export function setFavourite(person, isFavourite) {
  const outcome = `${nameOf(person)} is ${isFavourite ? "now" : "no longer"} a favourite`;
  return prefer(person, "favourite", isFavourite, outcome);
}

export function setHidden(person, isHidden) {
  const outcome = `${nameOf(person)} is ${isHidden ? "hidden" : "shown again"}`;
  return prefer(person, "hidden", isHidden, outcome);
}

export const canBeCover = (face) =>
  library.canEditPeople && face.state === State.LABELLED && !face.erased;

/** Show a face's person by it. With no `id`, the library goes back to their clearest face. */
export function setCover({ id = "", personId }) {
  const person = library.people.get(personId) ?? { id: personId };
  return prefer(person, "chosenCoverFaceId", id, "Cover changed");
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
