// A question, with its faces and the ways to answer it.

import { h } from "../utils/dom.js";
import { count, nameOf } from "../utils/format.js";
import * as edits from "../data/edits.js";
import { library } from "../data/library.js";
import { faceCrop } from "../data/pictures.js";
import { avatar, button } from "./controls.js";
import { mergePair } from "./merge-pair.js";
import { nameField } from "./name-field.js";

/**
 * Returns its `element`, its shortcuts as `keys`, and `focus`. Each answer is passed to `answer`
 * as a function that makes the edit.
 */
export function questionCard(question, { answer, skip }) {
  const { lead, title, note, body, field, choices } = (question.merge ? aboutMerge : aboutFaces)(
    question,
    answer,
  );
  const actions = [...choices, { label: "Skip", key: "→", kind: "quiet", run: skip }];
  const heading = h("h2", { tabindex: -1 }, title);
  const element = h(
    "article.card.question",
    h("header", lead, h("div", heading, h("p", note))),
    body,
    h("footer", field, h("div.actions", actions.map(button))),
  );
  const keys = Object.fromEntries(choices.map(({ key, run }) => [key.toLowerCase(), run]));
  // On a touch screen, a field with the focus would cover the faces with a keyboard.
  const wantsTyping =
    question.kind === "QUESTION_KIND_NAME_GROUP" && matchMedia("(pointer: fine)").matches;
  const focus = () => (wantsTyping ? field.firstChild : heading).focus({ preventScroll: true });
  return { element, focus, keys: { ...keys, s: skip, ArrowRight: skip } };
}

function aboutMerge({ merge }, answer) {
  return {
    title: "Are these the same person?",
    note: "If so, they are merged.",
    body: mergePair(merge),
    choices: [
      {
        label: "Same person",
        icon: "check",
        key: "Y",
        kind: "primary",
        run: () => answer(() => edits.acceptMerge(merge)),
      },
      {
        label: "Different",
        icon: "close",
        key: "N",
        run: () => answer(() => edits.refuseMerge(merge)),
      },
    ],
  };
}

function aboutFaces({ faceIds, personId, name }, answer) {
  // The least sure go first, where they are seen even if the rest are off the screen.
  const boxes = faceIds.toReversed().map((id, index) =>
    h("input", {
      type: "checkbox",
      value: id,
      checked: true,
      "aria-label": `Include face ${index + 1}`,
      onclick: keepOne,
    }),
  );
  const idsWhere = (checked) =>
    boxes.filter((box) => box.checked === checked).map((box) => box.value);
  const saying = (edit) => (person) => answer(() => edit({ faceIds: idsWhere(true) }, person));
  const naming = saying((target, person) => edits.name(target, person, idsWhere(false)));

  function keepOne(event) {
    if (!idsWhere(true).length) event.preventDefault();
  }

  const isOne = faceIds.length === 1;
  const person = personId && (library.people.get(personId) ?? { id: personId, name });
  const setAside = { label: "Ignore", icon: "ignore", key: "I", run: saying(edits.ignore) };
  const shared = {
    note: isOne
      ? "1 face"
      : `${count(faceIds.length, "face")}, the least sure first. Untick any that are someone else.`,
    body: h(
      "div.question-faces",
      boxes.map((box) => h("label", faceCrop(box.value), h("span.tick", box))),
    ),
    field: nameField({
      label: person ? "Someone else" : "Name",
      placeholder: person ? "Someone else…" : "Type a name",
      pick: naming,
    }),
  };
  if (!person) {
    const notAFace = {
      label: "Not a face",
      icon: "never",
      key: "X",
      run: saying(edits.markNotAFace),
    };
    return { ...shared, title: "Who is this?", choices: [setAside, notAFace] };
  }
  return {
    ...shared,
    lead: avatar(person),
    title: [isOne ? "Is this " : "Are these all ", h("bdi", nameOf(person)), "?"],
    choices: [
      { label: "Yes", icon: "check", key: "Y", kind: "primary", run: () => naming(person) },
      { label: "No", icon: "close", key: "N", run: () => saying(edits.reject)(person) },
      setAside,
    ],
  };
}
