// Hiding and excluding a photo, and what each means.

import { ask } from "../components/dialog.js";
import { Visibility, setVisibility, visibilityOf } from "../data/photo-edits.js";

const { SHOWN, HIDDEN, EXCLUDED } = Visibility;

export const UNSHOWN = {
  [HIDDEN]: {
    label: "Hidden",
    icon: "eye-off",
    meaning:
      "A hidden photo is left out of lists, searches and questions. Its faces still help to recognise people in other photos.",
  },
  [EXCLUDED]: {
    label: "Excluded",
    icon: "never",
    meaning:
      "An excluded photo is hidden, and also plays no part in recognising anyone. The names given in it are kept.",
  },
};

export function visibilityActions(photo) {
  const exclude = () =>
    ask({
      title: "Exclude this photo?",
      text: `${UNSHOWN[EXCLUDED].meaning} You can bring it back from Hidden, under Photos.`,
      action: "Exclude",
      run: () => setVisibility(photo, EXCLUDED),
    });
  const actions = {
    [SHOWN]: { label: "Show again", icon: "eye", run: () => setVisibility(photo, SHOWN) },
    [HIDDEN]: { label: "Hide", icon: "eye-off", run: () => setVisibility(photo, HIDDEN) },
    [EXCLUDED]: { label: "Exclude…", icon: "never", run: exclude },
  };
  delete actions[visibilityOf(photo)];
  return Object.values(actions);
}
