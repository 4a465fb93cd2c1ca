// Why a candidate ranks where it does: a bar for each source, and the faces that mattered.

import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { capitalised, nameOf, percent } from "../utils/format.js";
import { linkWith } from "../utils/route.js";

/** Each source's label, and what it weighs. Any other, such as a caller's, goes by its name. */
const SOURCES = {
  detector: ["Is a face", "Whether this is a face at all"],
  face: ["Face", "Likeness to the faces that were named"],
  things: ["Things", "Likeness to what was marked as not a face"],
  gender: ["Gender", "Whether the face looks male or female"],
  age: ["Age", "Whether the face looks as old as they would have been"],
  "look-alikes": ["Look-alikes", "Likeness to other faces, and who those seem to be"],
  clothes: ["Clothes", "The same outfit in photos taken nearby"],
  recurrence: ["Just seen", "Who is in the photos just before and after"],
  uniqueness: ["Others in photo", "One person is seldom in a photo twice"],
  popularity: ["Frequency", "Their share of the faces in this library"],
  event: ["Event", "Who else was at this event"],
  place: ["Place", "Who is usually at this place"],
  company: ["Company", "Who is usually with the others in this photo"],
  mentions: ["Caption", "Names that came with the photo"],
  caption: ["Caption", "Names in the photo's caption and comments"],
  "machine tag": ["Machine tag", "What another program said of this face or photo"],
  merge: ["Merge", "Groups that were said to be one person"],
  birth: ["Birth date", "Whether they had been born when the photo was taken"],
  feedback: ["Past answers", "What was confirmed and rejected before"],
  user: ["You", "What was said of this face"],
};

function wordsFor(source) {
  return Object.hasOwn(SOURCES, source)
    ? SOURCES[source]
    : [capitalised(source.replace(/[_-]+/g, " "))];
}

/** Weights are logarithms of odds. Faint evidence is not stretched to fill the chart. */
const LEAST_FULL_WEIGHT = 3;
const LARGEST_SHOWN_FACTOR = 1000;
const SERIOUS_RIVAL = 0.01;
const MAX_OPPONENTS = 5;

export function candidateName(candidate) {
  if (candidate.personId) return nameOf(candidate);
  return candidate.kind === "CANDIDATE_KIND_NOT_A_FACE" ? "Not a face" : "Someone new";
}

export function why(candidate, { candidates, missingSources = [] }) {
  const { sources = [], belief, plausibility } = candidate;
  const weights = sources.map(({ weight = 0 }) => Math.abs(weight));
  const fullWeight = Math.min(
    Math.max(LEAST_FULL_WEIGHT, ...weights),
    Math.log(LARGEST_SHOWN_FACTOR),
  );
  const name = candidateName(candidate);
  const range = [percent(belief), percent(plausibility)];
  return h(
    "section.why",
    { "aria-label": "Why" },
    h("h3", "Why ", h("bdi", candidate.personId ? name : name.toLowerCase()), "?"),
    candidate.beforeBirth &&
      h(
        "p.aside-note.conflict",
        "This photo is dated before they were born. If it is them, the camera's clock or their date of birth is wrong.",
      ),
    sources.length
      ? [
          h("p.axis", { "aria-hidden": true }, h("span", "Against"), h("span", "For")),
          h(
            "ul.sources",
            sources.map((each) => bar(each, fullWeight)),
          ),
        ]
      : h("p.aside-note", "No source says much either way."),
    witnessRow("for", supporters(candidate)),
    witnessRow("against", opponents(candidate, candidates)),
    range[0] !== range[1] &&
      h("p.aside-note", `The evidence allows anything from ${range[0]} to ${range[1]}.`),
    missingSources.length > 0 &&
      h(
        "p.aside-note",
        `Not available just now: ${missingSources.map((source) => wordsFor(source)[0]).join(", ")}.`,
      ),
  );
}

function bar({ source, weight = 0 }, fullWeight) {
  const [label, meaning] = wordsFor(source);
  const side = weight < 0 ? "against" : "for";
  const style = { "--share": Math.min(1, Math.abs(weight) / fullWeight) };
  return h(
    `li.${side}`,
    { title: meaning },
    h("span", label),
    h("span.track", { role: "img", "aria-label": side }, h("span.bar", { style })),
    h("span.value", factor(weight)),
  );
}

/** By how much a weight raises or lowers the odds, such as "12×". */
function factor(weight) {
  const size = Math.exp(Math.abs(weight));
  if (size >= LARGEST_SHOWN_FACTOR) return `>${LARGEST_SHOWN_FACTOR}×`;
  return `${size.toLocaleString(undefined, { maximumSignificantDigits: 2, useGrouping: false })}×`;
}

function supporters({ witnesses = [] }) {
  return witnesses
    .filter(({ weight }) => weight > 0)
    .map((each) => ({ ...each, note: factor(each.weight) }));
}

/** A face argues against a candidate directly, or by arguing for a serious rival instead. */
function opponents(candidate, candidates) {
  const { witnesses = [] } = candidate;
  const found = witnesses
    .filter(({ weight }) => weight < 0)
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
