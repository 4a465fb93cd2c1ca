// When each person is seen in a video.

import { describeFace } from "../data/faces.js";
import { isProbablyReal } from "../data/library.js";
import { cropOf } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { timeSpans, videoLength } from "../utils/format.js";

/** A row for each face, in the order in which they first appear. */
export function appearances({ faces, duration }, chosen, choose) {
  const firstSeen = (face) => face.appearances[0].start ?? 0;
  const seen = faces
    .filter((face) => face.appearances && (isProbablyReal(face) || face === chosen))
    .sort((a, b) => firstSeen(a) - firstSeen(b));
  const stretch = ({ start = 0, end = 0 }) =>
    h("span", { style: { "--start": start / duration, "--end": end / duration } });
  const row = (face) =>
    h(
      "button.candidate",
      {
        onclick: () => choose(face.id),
        "aria-pressed": face === chosen,
        "data-focus": `seen ${face.id}`,
      },
      h("span.avatar", cropOf(face)),
      h("bdi", describeFace(face)),
      h("span.timeline", face.appearances.map(stretch)),
      h("span.times", timeSpans(face.appearances)),
    );
  return h(
    "section.appearances",
    { "aria-label": "Seen in this video" },
    h("h3", "Seen in this video"),
    seen.map(row),
    h("p.aside-note", `It lasts ${videoLength(duration)}. Whosin keeps no video to play.`),
  );
}
