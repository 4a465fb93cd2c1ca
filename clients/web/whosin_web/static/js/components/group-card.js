// One group of unnamed faces, with everything needed to name it.

import * as edits from "../data/edits.js";
import { library } from "../data/library.js";
import { h } from "../utils/dom.js";
import { count, nameOf, percent } from "../utils/format.js";
import { onKeys } from "../utils/keys.js";
import { linkTo } from "../utils/route.js";
import { button, menu } from "./controls.js";
import { makeDraggable, makeDropTarget } from "./drag.js";
import { mergeGroups } from "./group-merging.js";
import { icon } from "./icons.js";
import { mosaic } from "./merge-pair.js";
import { nameField } from "./name-field.js";

/** `done` is called once the group is named. */
export function groupCard(group, { selection, rankAround, done }) {
  const target = { groupId: group.id, seen: [group] };
  const size = count(group.size, "face");
  const untick = async (edit) => {
    const answer = await edit;
    if (answer && selection.has(group.id)) selection.toggle(group.id);
    return answer;
  };
  const name = async (person) => {
    const answer = await untick(edits.name(target, person));
    if (answer) done();
    return answer;
  };
  const dismiss = (how) => () => {
    const shown = { groupIds: [group.id], seen: [group], shownPersonId: group.personId };
    untick(edits.dismissGroups(shown, how));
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
  if (!library.canTag) return card;

  faces.after(selection.checkbox(group.id, `Select the group of ${size}`));
  if (group.personId)
    faces.after(suggestion(group, name, (person) => edits.reject(target, person)));
  footer.before(
    nameField({
      label: "Name this group",
      placeholder: "Add a name",
      pick: name,
    }),
  );
  footer.append(
    menu("More for this group", [
      {
        label: "Find similar faces",
        icon: "search",
        href: linkTo("similar", group.sampleFaceIds?.[0]),
      },
      { label: "Ignore", icon: "ignore", run: dismiss(edits.IGNORE) },
      { label: "Not a face", icon: "never", run: dismiss(edits.NOT_A_FACE) },
    ]),
  );
  makeDraggable(card, faces, group);
  makeDropTarget(
    card,
    (other) => mergeGroups([group, other]),
    (other) => other.id !== group.id,
  );
  return card;
}

function suggestion({ personId, name, probability }, confirm, reject) {
  const person = { id: personId, name };
  const answer = (label, iconName, run) =>
    button({ label, icon: iconName, bare: true, focus: iconName, run });
  return h(
    "div.suggestion",
    h("p", h("bdi", `${nameOf(person)}?`), " ", h("small", percent(probability))),
    answer(`Not ${nameOf(person)}`, "close", () => reject(person)),
    answer(`Yes, ${nameOf(person)}`, "check", () => confirm(person)),
  );
}
