// A question, with its faces and the ways to answer it.

import * as edits from "../data/edits.js";
import { KEYS } from "../data/faces.js";
import { library } from "../data/library.js";
import { faceCrop } from "../data/pictures.js";
import { isCheck } from "../data/questions.js";
import { h } from "../utils/dom.js";
import { count, nameOf } from "../utils/format.js";
import { go, linkWith } from "../utils/route.js";
import { REACTION_MS } from "../utils/stray-input.js";
import { avatar, button } from "./controls.js";
import { facePicker } from "./face-picker.js";
import { mergePair } from "./merge-pair.js";
import { nameField } from "./name-field.js";
import { showError } from "./toast.js";

/** On a touch screen, a field with the focus would cover the faces with a keyboard. */
const hasKeyboard = () => matchMedia("(pointer: fine)").matches;

/**
 * Returns the `question`, its `element`, its shortcuts as `keys`, and `focus`. Each answer is passed
 * to `answer` as a function that makes the edit. If it `replaces` another question, its buttons and
 * keys wait until it can have been seen.
 */
export function questionCard(question, { answer, skip, replaces }) {
  const about = question.merge ? aboutMerge : aboutFaces;
  const { lead, title, note, aside, body, field, choices } = about(question, answer);
  const answers = choices.map(button);
  const setWaiting = (isWaiting) => answers.forEach((each) => (each.ariaDisabled = isWaiting));
  setWaiting(replaces);
  setTimeout(setWaiting, REACTION_MS, false);
  const skipButton = button({ label: "Skip", key: "→", kind: "quiet", run: skip });
  const heading = h("h2", { tabindex: -1 }, title);
  const element = h(
    "article.card.question",
    h("header", lead, h("div", heading, h("p", note)), aside),
    body,
    h("footer", field, h("div.actions", answers, skipButton)),
  );
  const keys = Object.fromEntries(choices.map(({ key }, i) => [key, () => answers[i].click()]));
  const wantsTyping = question.kind === "QUESTION_KIND_NAME_GROUP" && hasKeyboard();
  const focus = () =>
    (wantsTyping || field?.firstChild.value ? field.firstChild : heading).focus({
      preventScroll: true,
    });
  return { question, element, focus, keys: { ...keys, ArrowRight: skip } };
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
  const { faceIds, personId, name } = question;
  // The least sure go first, where they are seen even if the rest are off the screen.
  const picker = facePicker(faceIds.toReversed(), { checked: true, keepsOne: true });
  const ticked = () => ({ faceIds: picker.idsWhere(true), seen: [question] });
  const target = () => ({ ...ticked(), rejectedFaceIds: picker.idsWhere(false) });
  const saying = (edit) => (person) => answer(() => edit(target(), person));

  const isOne = faceIds.length === 1;
  const person = personId && (library.people.get(personId) ?? { id: personId, name });
  const setAside = { label: "Ignore", icon: "ignore", key: KEYS.ignore, run: saying(edits.ignore) };
  const prompt = hasKeyboard() ? "Type a name, or Esc to use the keys" : "Type a name";
  const shared = {
    note: isOne
      ? "1 face"
      : `${count(faceIds.length, "face")}, the least sure first. Untick any that are someone else.`,
    aside: button({
      label: isOne ? "See the photo" : "See the first face's photo",
      icon: "photo",
      bare: true,
      run: () => openPhotoOf(faceIds.at(-1)).catch(showError),
    }),
    body: picker.element,
    field: nameField({
      label: person ? "Someone else" : "Name",
      placeholder: person ? "Someone else…" : prompt,
      takesTyping: true,
      pick: saying(edits.name),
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
  const yes = () => saying(edits.name)(person);
  const no = () => answer(() => edits.reject(ticked(), person));
  const choices = [
    { label: "Yes", icon: "check", key: KEYS.confirm, kind: "primary", run: yes },
    { label: "No", icon: "close", key: KEYS.reject, run: no },
    setAside,
  ];
  const who = h("bdi", nameOf(person));
  if (!isCheck(question)) {
    const title = [isOne ? "Is this " : "Are these all ", who, "?"];
    return { ...shared, lead: avatar(person), title, choices };
  }
  // The person's cover may be one of the faces in doubt, so other faces stand in for it.
  return {
    ...shared,
    title: [isOne ? "Is this really " : "Are these really ", who, "?"],
    note: isOne
      ? "This face has that name, but the other photos speak against it."
      : "These faces have that name, but the other photos speak against it. Untick any that are someone else.",
    body: [picker.element, comparison(person, question.otherFaceIds)],
    choices,
  };
}

function comparison(person, faceIds) {
  const caption = h("figcaption", h("bdi", nameOf(person)), " in other photos");
  return faceIds.length > 0 && h("figure.comparison", caption, h("div", faceIds.map(faceCrop)));
}

async function openPhotoOf(faceId) {
  const { photoId } = await library.read("GetFace", { faceId, ranking: { skip: true } });
  go(linkWith({ photo: photoId, face: faceId }));
}
