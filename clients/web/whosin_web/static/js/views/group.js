// All the faces of one group, to name together or split apart.

import { h } from "../utils/dom.js";
import { go, linkTo } from "../utils/route.js";
import * as edits from "../data/edits.js";
import { OPEN_STATES, library } from "../data/library.js";
import { button } from "../components/controls.js";
import { faceGrid } from "../components/face-grid.js";
import { header, keyHints, notice } from "../components/layout.js";
import { nameField } from "../components/name-field.js";

const BACK = { label: "Unnamed faces", href: linkTo("groups") };

export function groupView({ id: groupId }, signal) {
  const andLeave = async (edit) => {
    const answer = await edit;
    if (answer) go(BACK.href);
    return answer;
  };
  const grid = faceGrid({
    groupId,
    signal,
    load: library.pages("ListFaces", "faces", {
      groupId,
      states: OPEN_STATES,
    }),
    empty: () => notice("review", "Nothing is left in this group", "", button(BACK)),
  });
  const actions = library.canWrite && [
    nameField({
      label: "Name the whole group",
      pick: (person) => andLeave(edits.name({ groupId }, person)),
    }),
    button({ label: "Ignore", icon: "ignore", run: () => andLeave(edits.ignore({ groupId })) }),
  ];
  const help = h(
    "div.help",
    h("p", "Select any faces that are someone else, and split them off."),
    keyHints({ "← →": "move", Space: "select", I: "ignore", X: "not a face", Enter: "open" }),
  );
  return [
    header({ back: BACK, title: "Who is this?", actions }),
    library.canWrite && help,
    grid.element,
  ];
}
