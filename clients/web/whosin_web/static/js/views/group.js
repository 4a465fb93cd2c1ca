// All the faces of one group, to name together or split apart.

import { button } from "../components/controls.js";
import { faceGrid } from "../components/face-grid.js";
import { header, keyHints, notice } from "../components/layout.js";
import { nameField } from "../components/name-field.js";
import * as edits from "../data/edits.js";
import { KEYS } from "../data/faces.js";
import { OPEN_STATES, library } from "../data/library.js";
import { refreshed } from "../data/writing.js";
import { h } from "../utils/dom.js";
import { go, linkTo } from "../utils/route.js";

const BACK = { label: "Unnamed faces", href: linkTo("groups") };

export function groupView({ id: groupId }, signal) {
  const andLeave = async (edit) => {
    await refreshed(); // the faces just split off or rejected are the user's own doing
    const answer = await edit(grid.items);
    if (answer) go(BACK.href);
    return answer;
  };
  const grid = faceGrid({
    groupId,
    signal,
    takesKeys: true,
    hasCaption: (face) => face.personId,
    load: library.pages("ListFaces", "faces", {
      groupId,
      states: OPEN_STATES,
    }),
    empty: () => notice("review", "Nothing is left in this group", "", button(BACK)),
  });
  const ignore = (seen) => edits.dismissGroups({ groupIds: [groupId], seen }, edits.IGNORE);
  const actions = library.canTag && [
    nameField({
      label: "Name the whole group",
      pick: (person) => andLeave((seen) => edits.name({ groupId, seen }, person)),
    }),
    button({ label: "Ignore", icon: "ignore", run: () => andLeave(ignore) }),
  ];
  const help = h(
    "div.help",
    h("p", "Select any faces that are someone else, and split them off."),
    keyHints(
      ["← →", "move"],
      ["Space", "select"],
      [KEYS.ignore, "ignore"],
      [KEYS.notAFace, "not a face"],
      ["Enter", "open"],
    ),
  );
  return [
    header({ back: BACK, title: "Who is this?", actions }),
    library.canTag && help,
    grid.element,
  ];
}
