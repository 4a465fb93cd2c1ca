// The photos that are hidden or excluded.

import { tabs } from "../components/controls.js";
import { notice } from "../components/layout.js";
import { photoGrid } from "../components/photo-grid.js";
import { library } from "../data/library.js";
import { Visibility } from "../data/photo-edits.js";
import { h } from "../utils/dom.js";
import { linkTo } from "../utils/route.js";
import { UNSHOWN } from "../viewer/visibility.js";
import { photosHeader } from "./photos.js";

const KINDS = { "": Visibility.HIDDEN, excluded: Visibility.EXCLUDED };

export function hiddenPhotosView({ id }, signal) {
  const visibility = id === "excluded" ? Visibility.EXCLUDED : Visibility.HIDDEN;
  const { label, icon, meaning } = UNSHOWN[visibility];
  const links = Object.entries(KINDS).map(([kind, each]) => ({
    label: `${UNSHOWN[each].label} photos`,
    href: linkTo("hidden", kind),
    isCurrent: each === visibility,
  }));
  const text = library.canWrite && "You can hide or exclude an open photo from its menu.";
  const grid = photoGrid({
    conditions: () => ({ visibilities: [visibility] }),
    empty: () => notice(icon, `No ${label.toLowerCase()} photos`, text),
    signal,
  });
  return [
    photosHeader("hidden"),
    h("div.help.unshown", tabs("Which photos", links), h("p", meaning)),
    grid.element,
  ];
}
