// Why a candidate ranks where it does: a bar for each source, and the faces that mattered.

import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { nameOf, percent } from "../utils/format.js";
import { linkWith } from "../utils/route.js";
import { wordsFor } from "./sources.js";

const NOT_A_FACE = "CANDIDATE_KIND_NOT_A_FACE";

/** Weights are logarithms of odds. Faint evidence is not stretched to fill the chart. */
const LEAST_FULL_WEIGHT = 3;
const LARGEST_SHOWN_FACTOR = 1000;
const SERIOUS_RIVAL = 0.01;
const MAX_OPPONENTS = 5;

/** How a sentence begins, from each probability up. Below them all, it speaks of what is against. */
const OPENINGS = [
  [0.9, "This is very likely"],
  [0.5, "This is probably"],
  [0.1, "This may be"],
];
/** That it is a face at all is no reason for one person rather than another. */
const OF_ANY_FACE = ["detector", "things"];
/** A second reason is named only if it has this share of the first one's weight. */
const SECOND_REASON_SHARE = 1 / 3;

export function candidateName(candidate) {
  if (candidate.personId) return nameOf(candidate);
  return candidate.kind === NOT_A_FACE ? "Not a face" : "Someone new";
}

const nameInSentence = (candidate) =>
  candidate.personId ? nameOf(candidate) : candidateName(candidate).toLowerCase();

export function why(candidate, { candidates, missingSources = [] }) {
  const { belief, plausibility } = candidate;
  const sources = (candidate.sources ?? []).filter(matters);
  const weights = sources.map(({ weight = 0 }) => Math.abs(weight));
  const fullWeight = Math.min(
    Math.max(LEAST_FULL_WEIGHT, ...weights),
    Math.log(LARGEST_SHOWN_FACTOR),
  );
  const range = [percent(belief), percent(plausibility)];
  return h(
    "section.why",
    { "aria-label": "Why" },
    h("h3", "Why ", h("bdi", nameInSentence(candidate)), "?"),
    inShort(candidate, sources),
    candidate.beforeBirth &&
      h(
        "p.aside-note.conflict",
        "This photo is dated before they were born. If it is them, the camera's clock or their date of birth is wrong.",
      ),
    sources.length > 0 && [
      h("p.axis", { "aria-hidden": true }, h("span", "Against"), h("span", "For")),
      h(
        "ul.sources",
        sources.map((each) => bar(each, fullWeight)),
      ),
      h("p.aside-note", "2× means twice as likely if it is for, and half as likely if against."),
    ],
    witnessRow("for", supporters(candidate)),
    witnessRow("against", opponents(candidate, candidates)),
    range[0] !== range[1] &&
      h("p.aside-note", `The evidence allows anything from ${range[0]} to ${range[1]}.`),
    missingSources.length > 0 &&
      h(
        "p.aside-note",
        `Not available just now: ${missingSources.map((source) => wordsFor(source).label).join(", ")}.`,
      ),
  );
}

/** The answer in one sentence, with its main reasons. `sources` come strongest first. */
function inShort(candidate, sources) {
  const [, opening] = OPENINGS.find(([least]) => candidate.probability >= least) ?? [];
  const isReason = ({ source, weight }) =>
    opening ? weight > 0 && !(candidate.personId && OF_ANY_FACE.includes(source)) : weight < 0;
  const [first, second] = sources.filter(isReason);
  const reasons = [first, second?.weight / first?.weight >= SECOND_REASON_SHARE && second]
    .filter(Boolean)
    .map(({ source }) => wordsFor(source).phrase);
  const who =
    candidate.kind === NOT_A_FACE ? "something other than a face" : nameInSentence(candidate);
  return h(
    "p.in-short",
    `${opening ?? "This is unlikely to be"} `,
    h("bdi", who),
    first ? `, going mainly by ${reasons.join(" and ")}.` : ", though no one reason stands out.",
  );
}

function bar({ source, weight = 0 }, fullWeight) {
  const { label, meaning } = wordsFor(source);
  const side = weight < 0 ? "against" : "for";
  const style = { "--share": Math.min(1, Math.abs(weight) / fullWeight) };
  return h(
    `li.${side}`,
    h("span", label),
    h("span.track", { role: "img", "aria-label": side }, h("span.bar", { style })),
    h("span.value", factor(weight)),
    h("small", meaning),
  );
}

/** By how much a weight raises or lowers the odds, such as "12×". */
function factor(weight) {
  const size = Math.exp(Math.abs(weight));
  if (size >= LARGEST_SHOWN_FACTOR) return `>${LARGEST_SHOWN_FACTOR}×`;
  return `${size.toLocaleString(undefined, { maximumSignificantDigits: 2, useGrouping: false })}×`;
}

/** What would be shown as "1×" says nothing. */
const matters = ({ weight = 0 }) => factor(weight) !== factor(0);

function supporters({ witnesses = [] }) {
  return witnesses
    .filter((each) => each.weight > 0 && matters(each))
    .map((each) => ({ ...each, note: factor(each.weight) }));
}

/** A face argues against a candidate directly, or by arguing for a serious rival instead. */
function opponents(candidate, candidates) {
  const { witnesses = [] } = candidate;
  const found = witnesses
    .filter((each) => each.weight < 0 && matters(each))
    .map((each) => ({ ...each, note: factor(each.weight) }));
  for (const rival of candidates.filter(({ probability }) => probability >= SERIOUS_RIVAL)) {
    const isNew = ({ faceId }) => ![...witnesses, ...found].some((each) => each.faceId === faceId);
    found.push(
      ...supporters(rival)
        .filter(isNew)
        .map((each) => ({ ...each, note: candidateName(rival) })),
    );
  }
  return found.slice(0, MAX_OPPONENTS);
}

function witnessRow(side, witnesses) {
  const link = ({ faceId, photoId, note }) => {
    const href = linkWith({ photo: photoId, face: faceId });
    const onclick = (event) => {
      event.preventDefault();
      location.replace(href); // so that closing the viewer is still one step back
    };
    return h(
      "a",
      { href, onclick, title: note, "aria-label": `A face that argued ${side}: ${note}` },
      faceCrop(faceId),
      h("bdi", note),
    );
  };
  const title = h("h4", `Faces that argued ${side}`);
  return witnesses.length > 0 && h(`div.witnesses.${side}`, title, h("div", witnesses.map(link)));
}
