// Deleting a person or opting them out, once the user has seen what will go.

import { ask } from "../components/dialog.js";
import { facePicker } from "../components/face-picker.js";
import { showError } from "../components/toast.js";
import * as edits from "../data/edits.js";
import { library } from "../data/library.js";
import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { count, nameOf } from "../utils/format.js";

export function confirmOptOut(person) {
  return confirmErasure(person, true, {
    title: `Stop recognising ${nameOf(person)}?`,
    text: "They will never be suggested again. The names already on photos stay.",
    action: "Opt out",
  });
}

export function confirmDeletion(person) {
  return confirmErasure(person, false, {
    title: `Delete ${nameOf(person)}?`,
    text: "Their name is erased for good. Your photos stay. Nothing that you did before this can be undone afterwards.",
    action: "Delete",
  });
}

async function confirmErasure(person, optOut, question) {
  const request = { personId: person.id, optOut, dryRun: true };
  const plan = await library.read("ErasePerson", request).catch(showError);
  if (!plan) return null;
  const { doubtfulFaceIds = [] } = plan;
  const doubtful = facePicker(doubtfulFaceIds, { checked: false });
  const preview = h(
    "div.erasure",
    whatGoes(plan),
    doubtfulFaceIds.length > 0 &&
      h(
        "section",
        h("h3", `${count(doubtfulFaceIds.length, "more face")} may be theirs`),
        h("p", "These are kept. Tick any that should be erased too."),
        doubtful.element,
      ),
  );
  const onchange = ({ target }) => (preview.hidden = target.checked);
  const nameOnly = h(
    "label.option",
    h("input", { type: "checkbox", name: "keepFaces", onchange }),
    "Remove only the name, and keep the faces as unnamed",
  );
  const run = ({ keepFaces }) =>
    keepFaces
      ? edits.deleteNameOnly(person)
      : edits.erasePerson(person, { optOut, alsoFaceIds: doubtful.idsWhere(true) });
  return ask({ ...question, fields: [preview, !optOut && nameOnly], isFinal: true, run });
}

function whatGoes({ faceIds = [], photoIds = [], pending }) {
  const title = faceIds.length
    ? `The crops and face data of ${count(faceIds.length, "face")} will be erased for good`
    : "No face is known to be theirs";
  return h(
    "section",
    h("h3", title),
    photoIds.length > 0 && h("p", `${count(photoIds.length, "reference photo")} will be deleted.`),
    pending && h("p", "Recent changes are still being checked, so more of their faces may go."),
    faceIds.length > 0 && h("div.crops", faceIds.map(faceCrop)),
  );
}
