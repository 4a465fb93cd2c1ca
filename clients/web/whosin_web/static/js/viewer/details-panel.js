// The panel's other side: when and where a photo was taken, its albums, and what was written of it.

import { button } from "../components/controls.js";
import { ask } from "../components/dialog.js";
import { icon } from "../components/icons.js";
import { findPlaceName } from "../data/collections.js";
import { library } from "../data/library.js";
import * as edits from "../data/photo-edits.js";
import { h } from "../utils/dom.js";
import { coordinates, count, moment } from "../utils/format.js";
import { linkTo } from "../utils/route.js";
import { editAlbums } from "./albums-dialog.js";
import { editDate } from "./date-dialog.js";
import { UNSHOWN, visibilityActions } from "./visibility.js";

const MAX_TEXT_LENGTH = 10_000;

/** A line above the faces, if the details hold something that the user should know of. */
export function detailsSummary({ visibility, caption, comments = [] }, open) {
  const unshown = UNSHOWN[visibility];
  if (!unshown && !caption && !comments.length) return null;
  return h(
    "button.details-summary",
    { onclick: open, "data-focus": "Details" },
    unshown && h("span.pill", unshown.label),
    h("bdi", caption),
    comments.length > 0 && h("small", count(comments.length, "comment")),
    icon("forward"),
  );
}

export function detailsPanel(photo) {
  const { caption, comments = [], albumIds = [], position } = photo;
  const canChange = library.canChange(photo);
  const control = (label, iconName, run, focus) =>
    canChange && button({ label, icon: iconName, kind: "quiet", bare: true, run, focus });
  const editCaption = () => askForText("Caption", caption, (text) => edits.setCaption(photo, text));
  const addComment = () => askForText("Comment", "", (text) => edits.addComment(photo, text));
  const commentRow = (comment, index) => {
    const replace = (text) => edits.replaceComment(photo, comment, text);
    return h(
      "li",
      written(comment),
      control("Edit this comment", "edit", () => askForText("Comment", comment, replace), index),
      control("Remove this comment", "trash", () => replace(""), "Add a comment"),
    );
  };
  const albumLink = (id) =>
    h("a.chip", { href: linkTo("photos", "", { album: id }) }, h("bdi", id));
  return [
    visibilityNote(photo),
    detail(
      "Caption",
      control("Edit the caption", "edit", editCaption),
      caption ? written(caption) : none("No caption"),
    ),
    detail(
      "Date",
      control("Change the date", "edit", () => editDate(photo)),
      h("p", moment(photo.takenAt)),
    ),
    position && detail("Place", null, place(photo)),
    detail(
      "Albums",
      control("Change the albums", "edit", () => editAlbums(photo)),
      albumIds.length ? h("div.actions", albumIds.map(albumLink)) : none("In no album"),
    ),
    detail(
      "Comments",
      control("Add a comment", "plus", addComment),
      comments.length ? h("ul.comments", comments.map(commentRow)) : none("No comments"),
    ),
  ];
}

const detail = (title, control, content) =>
  h("section.detail", { "aria-label": title }, h("h3", title), control, content);
const written = (text) => h("p.written", { dir: "auto" }, text);
const none = (text) => h("p.none", text);

function visibilityNote(photo) {
  const unshown = UNSHOWN[photo.visibility];
  if (!unshown) return null;
  const [showAgain] = visibilityActions(photo);
  return detail(unshown.label, null, [
    none(unshown.meaning),
    library.canChange(photo) && h("div.actions", button(showAgain)),
  ]);
}

function place({ placeId, position }) {
  if (!placeId) return h("p", coordinates(position));
  const link = h("a", { href: linkTo("photos", "", { place: placeId }) }, "…");
  findPlaceName(placeId).then((name) => (link.textContent = name ?? coordinates(position)));
  return h("p", link);
}

function askForText(label, before = "", save) {
  const attributes = { name: "text", rows: 4, maxlength: MAX_TEXT_LENGTH, dir: "auto" };
  return ask({
    title: label,
    text: "The names in it help Whosin to tell who is in the photo.",
    fields: h("textarea", { ...attributes, "aria-label": label }, before),
    action: "Save",
    run: ({ text }) => text.trim() === before || save(text.trim()),
  });
}
