// The sources of evidence, in the user's words.

import { capitalised } from "../utils/format.js";

/** Each source's label, what it weighs, and how a sentence names it. */
const SOURCES = {
  detector: ["Is a face", "Whether this is a face at all", "how much it looks like a face"],
  face: ["Face", "Likeness to the faces that were named", "the face"],
  things: ["Things", "Likeness to what was marked as not a face", "what was marked as not a face"],
  gender: ["Gender", "Whether the face looks male or female", "the apparent gender"],
  age: ["Age", "Whether the face looks as old as they would have been", "the apparent age"],
  "look-alikes": [
    "Look-alikes",
    "Likeness to other faces, and who those seem to be",
    "similar faces in other photos",
  ],
  clothes: ["Clothes", "The same outfit in photos taken nearby", "the clothes"],
  recurrence: [
    "Just seen",
    "Who is in the photos just before and after",
    "the photos just before and after",
  ],
  uniqueness: [
    "Others in photo",
    "One person is seldom in a photo twice",
    "who the others in this photo are",
  ],
  popularity: [
    "Frequency",
    "Their share of the faces in this library",
    "how often each person appears",
  ],
  event: ["Event", "Who else was at this event", "who was at this event"],
  place: ["Place", "Who is usually at this place", "who is usually at this place"],
  company: ["Company", "Who is usually with the others in this photo", "who is usually together"],
  mentions: ["Mentions", "Names that came with the photo", "the names that came with the photo"],
  caption: ["Caption", "Names in the photo's caption and comments", "the caption and comments"],
  "machine tag": [
    "Machine tag",
    "What another program said of this face or photo",
    "another program's tag",
  ],
  merge: ["Merge", "Groups that were said to be one person", "the groups that were merged"],
  birth: ["Birth date", "Whether they had been born when the photo was taken", "the date of birth"],
  feedback: ["Past answers", "What was confirmed and rejected before", "earlier answers"],
  user: ["You", "What was said of this face", "what was said of this face"],
};

/** A source that is not listed, such as a caller's own, goes by its name. */
export function wordsFor(source) {
  const name = source.replace(/[_-]+/g, " ");
  const [label, meaning, phrase] = Object.hasOwn(SOURCES, source)
    ? SOURCES[source]
    : [capitalised(name), "Evidence from another program", `“${name}”`];
  return { label, meaning, phrase };
}
