// Finding people in the address book, and the order in which they are listed.

import { caseFolded } from "../utils/format.js";
import { library } from "./library.js";

/** The letters that Unicode does not part into a plain one and an accent. */
const STROKES = { ø: "o", ł: "l", đ: "d", ħ: "h", ı: "i", æ: "ae", œ: "oe" };

const faceCount = ({ labelledCount = 0, suggestedCount = 0 }) => labelledCount + suggestedCount;

/** Favourites first, and then the most photographed. */
const byProminence = (a, b) =>
  Boolean(b.favourite) - Boolean(a.favourite) || faceCount(b) - faceCount(a);

const everyone = () => [...library.people.values()].sort(byProminence);

export const listedPeople = () => everyone().filter((person) => !person.hidden);
export const hiddenPeople = () => everyone().filter((person) => person.hidden);

const namesOf = ({ name = "", nicknames = [] }) => [name, ...nicknames];

/** Those with just this name or nickname, hidden or not. */
export function peopleCalled(text) {
  const wanted = caseFolded(text);
  return everyone().filter((person) => wanted && namesOf(person).map(caseFolded).includes(wanted));
}

/** Make a test of whether some name of a person holds `text`, so that "zoe" finds Zoë. */
export function nameHolding(text) {
  const wanted = plain(text);
  return (person) => namesOf(person).some((name) => plain(name).includes(wanted));
}

/** With no case, accents or punctuation. */
const plain = (text) =>
  caseFolded(text.replace(/\p{Dash}/gu, " "))
    .normalize("NFD")
    .replace(/[\p{M}\p{P}]/gu, "")
    .replace(/./gu, (letter) => STROKES[letter] ?? letter);

/** Merging someone who has opted out with someone who has not would overrule one of them. */
export const canMerge = (one, other) =>
  library.canEditPeople && one.id !== other.id && !one.optedOut === !other.optedOut;

/** Whether the user may accept a suggested merge, which may be of two people. */
export const canDecide = ({ source }) => (source.personId ? library.canEditPeople : library.canTag);
