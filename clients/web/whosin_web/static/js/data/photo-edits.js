// Changing a photo's details. Each edit resolves to the photo as saved, or to null.

import { moment } from "../utils/format.js";
import { library } from "./library.js";
import { edit, noUndo } from "./writing.js";

export const Visibility = Object.freeze({
  SHOWN: "VISIBILITY_SHOWN",
  HIDDEN: "VISIBILITY_HIDDEN",
  EXCLUDED: "VISIBILITY_EXCLUDED",
});

export const visibilityOf = (photo) => photo.visibility ?? Visibility.SHOWN;

const VISIBILITY_OUTCOMES = {
  [Visibility.SHOWN]: "Photo shown again",
  [Visibility.HIDDEN]: "Photo hidden",
  [Visibility.EXCLUDED]: "Photo excluded",
};

const ranking = { skip: true };

const writing = (photoId, field, value) => () =>
  library.write("UpdatePhoto", { photoId, [field]: value, updateMask: field, ranking });

/**
 * `change` is given the field's value as it is now, so that what others have added to a list stays.
 * The server keeps no action for this, so it is undone by setting the value back.
 */
function update({ id: photoId }, field, change, outcome) {
  let before;
  const write = async () => {
    before = (await library.read("GetPhoto", { photoId, ranking }))[field];
    return writing(photoId, field, change(before))();
  };
  const undo = () => edit(writing(photoId, field, before), () => "Undone", { undoOf: noUndo });
  return edit(write, () => outcome, { undoOf: () => noUndo() ?? undo });
}

/** `takenAt` is a time, a day, a month or a year; "unknown"; or empty for the file's own. */
export function setDate(photo, takenAt) {
  const describe = (saved) =>
    saved.takenAt ? `Dated ${moment(saved.takenAt)}` : "The photo now has no date";
  return edit(writing(photo.id, "takenAt", takenAt), describe, { undoOf: noUndo });
}

export const setCaption = (photo, caption) =>
  update(photo, "caption", () => caption, caption ? "Caption saved" : "Caption removed");

export const addComment = (photo, text) =>
  update(photo, "comments", (comments = []) => [...comments, text], "Comment added");

/** With no `text`, the comment is removed. */
export function replaceComment(photo, old, text) {
  const change = (comments = []) => {
    const place = comments.includes(old) ? comments.indexOf(old) : comments.length;
    return comments.toSpliced(place, 1, ...(text ? [text] : []));
  };
  return update(photo, "comments", change, text ? "Comment saved" : "Comment removed");
}

export function changeAlbums(photo, added, removed) {
  const change = (ids = []) =>
    [...new Set([...ids, ...added])].filter((id) => !removed.includes(id));
  return update(photo, "albumIds", change, "Albums saved");
}

export const setVisibility = (photo, visibility) =>
  update(photo, "visibility", () => visibility, VISIBILITY_OUTCOMES[visibility]);
