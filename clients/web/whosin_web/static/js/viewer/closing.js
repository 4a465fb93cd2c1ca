// Leaving the open photo for the view behind it, and going no further than that.

import { linkWith } from "../utils/route.js";
import { isSecondClick } from "../utils/stray-input.js";

export class Closer {
  #canGoBack;
  #isClosing = false;

  /** `canGoBack` says whether the user came from another view. `signal` aborts once it is closed. */
  constructor(canGoBack, signal) {
    this.#canGoBack = canGoBack && !history.state?.hasNoViewBefore;
    signal.addEventListener("abort", () => {
      this.#isClosing = true;
      dropSecondClick();
    });
  }

  /** Call for each photo. The user may leave one that a link opened, and come back to it. */
  noteVisit() {
    this.#isClosing = false;
    history.replaceState({ hasNoViewBefore: !this.#canGoBack }, "");
  }

  /** The browser goes back a moment later, and would go back again if asked meanwhile. */
  close() {
    if (this.#isClosing) return;
    this.#isClosing = true;
    if (this.#canGoBack) history.back();
    else location.replace(linkWith({ photo: null, face: null }));
  }
}

/** The rest of a double click on Close would follow whichever link lies beneath it. */
function dropSecondClick() {
  const drop = (event) => isSecondClick(event) && event.preventDefault();
  addEventListener("click", drop, { capture: true, once: true });
}
