// The bar above the open photo: its title, and what can be done with it as a whole.

import { button, menu } from "../components/controls.js";
import { ask } from "../components/dialog.js";
import { titleOf } from "../components/photo-grid.js";
import { deletePhoto } from "../data/edits.js";
import { isUnnamed, verdicts } from "../data/faces.js";
import { library } from "../data/library.js";
import { h } from "../utils/dom.js";
import { moment } from "../utils/format.js";
import { linkTo } from "../utils/route.js";
import { editAlbums } from "./albums-dialog.js";
import { editDate } from "./date-dialog.js";
import { visibilityActions } from "./visibility.js";

/** `photo` is null until it has loaded. */
export function photoBar(photo, showsDetails, { close, toggleDetails }) {
  const details = button({
    label: "Details",
    icon: "info",
    kind: "quiet",
    bare: true,
    run: toggleDetails,
  });
  details.ariaPressed = showsDetails;
  return [
    h(
      "div.titles",
      photo && [h("h2", { title: photo.title }, titleOf(photo)), h("p", moment(photo.takenAt))],
    ),
    photo && [details, menu("More for this photo", actionsFor(photo, close))],
  ];
}

function actionsFor(photo, close) {
  const { eventId, placeId, faces } = photo;
  const unnamed = faces.filter(isUnnamed);
  const remove = async () => (await confirmDeletion(photo)) && close();
  const changes = [
    { label: "Change the date…", icon: "edit", run: () => editDate(photo) },
    { label: "Albums…", icon: "album", run: () => editAlbums(photo) },
    ...visibilityActions(photo),
    { label: "Delete photo", icon: "trash", kind: "danger", run: remove },
  ];
  return [
    eventId && {
      label: "Photos of this event",
      icon: "calendar",
      href: linkTo("photos", "", { event: eventId }),
    },
    placeId && {
      label: "Photos of this place",
      icon: "place",
      href: linkTo("photos", "", { place: placeId }),
    },
    library.canTag &&
      unnamed.length > 0 && {
        label: "Ignore all unnamed faces",
        icon: "ignore",
        run: () => verdicts(unnamed).ignore(),
      },
    ...(library.canChange(photo) ? changes : []),
  ];
}

function confirmDeletion(photo) {
  return ask({
    title: "Delete this photo?",
    text: "Its preview, its faces and their names are erased from this library for good. Your original file is not touched.",
    action: "Delete",
    isFinal: true,
    run: () => deletePhoto(photo.id),
  });
}
