// A question, with its faces and the ways to answer it.

import * as edits from "../data/edits.js";
import { KEYS } from "../data/faces.js";
import { library } from "../data/library.js";
import { h } from "../utils/dom.js";
import { count, nameOf } from "../utils/format.js";
import { REACTION_MS } from "../utils/stray-input.js";
import { avatar, button } from "./controls.js";
import { facePicker } from "./face-picker.js";
import { mergePair } from "./merge-pair.js";
import { nameField } from "./name-field.js";

/**
 * Returns its `element`, its shortcuts as `keys`, and `focus`. Each answer is passed to `answer`
 * as a function that makes the edit. If it `replaces` another question, its buttons and keys wait
 * until it can have been seen.
 */
export function questionCard(question, { answer, skip, replaces }) {
  const { lead, title, note, body, field, choices } = (question.merge ? aboutMerge : aboutFaces)(
    question,
    answer,
  );
  const answers = choices.map(button);
  const setWaiting = (isWaiting) => answers.forEach((each) => (each.ariaDisabled = isWaiting));
  setWaiting(replaces);
  setTimeout(setWaiting, REACTION_MS, false);
  const skipButton = button({ label: "Skip", key: "→", kind: "quiet", run: skip });
  const heading = h("h2", { tabindex: -1 }, title);
  const element = h(
    "article.card.question",
    h("header", lead, h("div", heading, h("p", note))),
    body,
    h("footer", field, h("div.actions", answers, skipButton)),
  );
  const keys = Object.fromEntries(choices.map(({ key }, i) => [key, () => answers[i].click()]));
  // On a touch screen, a field with the focus would cover the faces with a keyboard.
  const wantsTyping =
    question.kind === "QUESTION_KIND_NAME_GROUP" && matchMedia("(pointer: fine)").matches;
  const focus = () =>
    (wantsTyping || field?.firstChild.value ? field.firstChild : heading).focus({
      preventScroll: true,
    });
  return { element, focus, keys: { ...keys, ArrowRight: skip } };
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
        key: KEYS.confirm,
        kind: "primary",
        run: () => answer(() => edits.acceptMerge(merge)),
      },
      {
        label: "Different",
        icon: "close",
        key: KEYS.reject,
        run: () => answer(() => edits.refuseMerge(merge)),
      },
    ],
  };
}

function aboutFaces(question, answer) {
  const { kind, faceIds, personId, name } = question;
  // The least sure go first, where they are seen even if the rest are off the screen.
  const picker = facePicker(faceIds.toReversed(), { checked: true, keepsOne: true });
  const target = () => ({ faceIds: picker.idsWhere(true), seen: [question] });
  const saying = (edit) => (person) => answer(() => edit(target(), person));
  const naming = saying((ticked, person) => edits.name(ticked, person, picker.idsWhere(false)));

  const isOne = faceIds.length === 1;
  const person = personId && (library.people.get(personId) ?? { id: personId, name });
  const setAside = { label: "Ignore", icon: "ignore", key: KEYS.ignore, run: saying(edits.ignore) };
  const shared = {
    note: isOne
      ? "1 face"
      : `${count(faceIds.length, "face")}, the least sure first. Untick any that are someone else.`,
    body: picker.element,
    field: nameField({
      label: person ? "Someone else" : "Name",
      placeholder: person ? "Someone else…" : "Type a name",
      takesTyping: true,
      pick: naming,
    }),
  };
  if (!person) {
    const notAFace = {
      label: "Not a face",
      icon: "never",
      key: KEYS.notAFace,
      run: saying(edits.markNotAFace),
    };
    return { ...shared, title: "Who is this?", choices: [setAside, notAFace] };
  }
  const isCheck = kind === "QUESTION_KIND_CHECK_LABEL";
  const opening = isOne ? "Is this " : isCheck ? "Are these " : "Are these all ";
  const doubt = `Named ${nameOf(person)}, but the other photos speak against it. `;
  return {
    ...shared,
    lead: avatar(person),
    title: [opening, isCheck && "really ", h("bdi", nameOf(person)), "?"],
    note: [isCheck && doubt, shared.note],
    choices: [
      {
        label: "Yes",
        icon: "check",
        key: KEYS.confirm,
        kind: "primary",
        run: () => naming(person),
      },
      { label: "No", icon: "close", key: KEYS.reject, run: () => saying(edits.reject)(person) },
      setAside,
    ],
  };
}
