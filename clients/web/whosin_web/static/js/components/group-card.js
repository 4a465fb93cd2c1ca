// One group of unnamed faces, with everything needed to name it.

import { h } from "../utils/dom.js";
import { onKeys } from "../utils/keys.js";
import { linkTo } from "../utils/route.js";
import { count, nameOf, percent } from "../utils/format.js";
import * as edits from "../data/edits.js";
import { library } from "../data/library.js";
import { button, menu } from "./controls.js";
import { makeDraggable, makeDropTarget } from "./drag.js";
import { icon } from "./icons.js";
import { mosaic } from "./merge-pair.js";
import { nameField } from "./name-field.js";

/** `done` is called once the group is named or set aside. */
export function groupCard(group, { selection, rankAround, done }) {
  const target = { groupId: group.id };
  const size = count(group.size, "face");
  const settle = async (edit) => {
    const answer = await edit;
    if (answer && selection.has(group.id)) selection.toggle(group.id);
    if (answer) done();
    return answer;
  };
  const onclick = (event) =>
    selection.size ? selection.toggle(group.id, event.shiftKey) : rankAround(group.id);
  // Not a <button>, which Firefox will not drag.
  const faces = h(
    "div.faces",
    {
      role: "button",
      tabindex: 0,
      "aria-label": "Show look-alikes",
      "data-focus": "faces",
      onclick,
    },
    mosaic(group.sampleFaceIds ?? []),
  );
  onKeys(faces, { Enter: onclick, " ": onclick });
  const footer = h(
    "footer",
    h("a", { href: linkTo("group", group.id), "data-focus": "open" }, size, icon("forward")),
  );
  const card = h("article.card.group-card", { "aria-label": `Group of ${size}` }, faces, footer);
  if (!library.canWrite) return card;

  faces.after(selection.checkbox(group.id, `Select the group of ${size}`));
  if (group.personId) faces.after(suggestion(group, settle));
  footer.before(
    nameField({
      label: "Name this group",
      placeholder: "Add a name",
      pick: (person) => settle(edits.name(target, person)),
    }),
  );
  footer.append(
    menu("More for this group", [
      {
        label: "Find similar faces",
        icon: "search",
        href: linkTo("similar", group.sampleFaceIds?.[0]),
      },
      { label: "Ignore", icon: "ignore", run: () => settle(edits.ignore(target)) },
      { label: "Not a face", icon: "never", run: () => settle(edits.markNotAFace(target)) },
    ]),
  );
  makeDraggable(card, faces, group);
  makeDropTarget(card, group, (other) => edits.mergeGroups([other.id], group.id));
  return card;
}

function suggestion({ id: groupId, personId, name, probability }, settle) {
  const person = { id: personId, name };
  const answer = (label, iconName, run) =>
    button({ label, icon: iconName, bare: true, focus: iconName, run });
  return h(
    "div.suggestion",
    h("bdi", `${nameOf(person)}?`),
    h("small", percent(probability)),
    answer(`Not ${nameOf(person)}`, "close", () => edits.reject({ groupId }, person)),
    answer(`Yes, ${nameOf(person)}`, "check", () => settle(edits.name({ groupId }, person))),
  );
}
