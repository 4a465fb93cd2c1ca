// How every edit reaches the server: in order, with word of its outcome, and with a way back.

import { ask } from "../components/dialog.js";
import { showError, showToast } from "../components/toast.js";
import { oneAtATime } from "../utils/async.js";
import { library } from "./library.js";

/** After these, what the user is working on is out of date, and is shown afresh. */
const isOutOfDate = ({ code, reason }) =>
  code === "not_found" || ["STALE", "MERGED", "NOT_IN_GROUP", "NOT_LATEST"].includes(reason);

/** Edits reach the server in the order in which they were made, which is what undo goes by. */
let lastWrite = Promise.resolve();
const enqueue = (write) => (lastWrite = lastWrite.then(write, write));

let lastRefresh = Promise.resolve();

/** The ids of this tab's actions, back to its last edit that cannot be undone. */
const ownActionIds = [];

/**
 * Make an edit, say what it did or why it could not, and bring the page up to date. Resolves to
 * the server's answer, or to null if nothing was saved.
 *
 * @param write  Makes the request. It is given `allowErasing` once the user has agreed to that.
 * @param describe  Puts the answer into words.
 * @param options.undoOf  Gives the function that takes an answer back, if there is one.
 * @param options.warning  What the user is told if the edit would erase face data.
 * @param options.force  Redraw even what the user is working on.
 */
export async function edit(write, describe, { undoOf, warning, force = false } = {}) {
  if (!library.canTag) return null;
  try {
    const answer = await enqueue(() => write({})).catch(async (error) => {
      if (error.reason !== "WOULD_ERASE" || !warning) throw error;
      const question = { title: "Erase for good?", text: warning, action: "Erase", isFinal: true };
      return (await ask(question)) && enqueue(() => write({ allowErasing: true }));
    });
    if (!answer) return null;
    const run = undoOf?.(answer);
    showToast(describe(answer), run && { label: "Undo", run });
    return answer;
  } catch (error) {
    showError(error);
    force ||= isOutOfDate(error);
    return null;
  } finally {
    lastRefresh = library.refresh({ force }).catch(() => {}); // the feed reports a lost connection
  }
}

/** Resolves once the page shows the outcome of the last edit that was answered. */
export const refreshed = () => lastRefresh;

/** An `undoOf` for a write that answers with its Action. One with no id has erased something. */
export function undoById({ id }) {
  if (!id) return noUndo();
  ownActionIds.push(id);
  return () => undo(id);
}

/** An `undoOf` for a write that answers with something else, so that its action is not known. */
export const undoAfterAsking = () => confirmUndo;

/** An `undoOf` for an edit that is final. The next undo reaches past it, and so must ask first. */
export function noUndo() {
  ownActionIds.length = 0;
  return null;
}

async function undo(actionId) {
  const write = () => library.write("Undo", { actionId });
  const undone = await edit(
    write,
    ({ description }) => (description ? `Undone: ${description}` : "Undone"),
    { force: true },
  );
  if (undone && ownActionIds.at(-1) === actionId) ownActionIds.pop();
}

async function undoLatest(needsAsking) {
  if (!library.canTag) return;
  const action = await enqueue(() => library.read("Undo", { dryRun: true })).catch(showError);
  if (!action) return;
  const question = {
    title: `Undo ${action.description}?`,
    text: "This is the latest change to the library that can be undone, wherever it was made.",
    action: "Undo",
  };
  if (!needsAsking(action) || (await ask(question))) await undo(action.id);
}

/** Say what the library's latest action was, and take it back if the user agrees. */
export const confirmUndo = () => undoLatest(() => true);

/** The same, but without asking if that action is what the user last did in this tab. */
export const quickUndo = oneAtATime(() => undoLatest(({ id }) => id !== ownActionIds.at(-1)));
