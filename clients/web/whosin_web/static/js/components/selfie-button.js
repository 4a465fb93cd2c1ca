// A button that asks for a selfie and searches by it.

import { chooseFiles } from "../data/files.js";
import { searchBySelfie } from "../data/search.js";
import { fill, h } from "../utils/dom.js";
import { button } from "./controls.js";

/** `show` is given the faces found. Progress and failures are told beside the button. */
export function selfieButton({ label, kind, show }) {
  const status = h("div", { role: "status" });
  const opener = button({ label, icon: "camera", kind, run });

  async function run() {
    const [chosen] = await chooseFiles({ multiple: false, videos: false });
    if (!chosen) return;
    opener.ariaDisabled = true;
    fill(status, h("p", "Searching…"));
    try {
      show(await searchBySelfie(chosen.file));
      fill(status);
    } catch (error) {
      fill(status, h("p.problem", { role: "alert" }, error.message));
    }
    opener.ariaDisabled = false;
  }

  return h("div.selfie-button", opener, status);
}
