// One line at the foot of the screen, on what just happened.

import { fill, h } from "../utils/dom.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

const SHOWN_MS = 8000;

export const toasts = h("div.toasts", { role: "status" });
let timer;

/** `action` is an optional { label, run }. */
export function showToast(message, action) {
  show(h("div.toast", h("span", message), action && button({ ...action, kind: "quiet" })));
}

/** The error of a dialog's action shows in that dialog, which would cover a toast. */
export function showError(error) {
  const inDialog = [...document.querySelectorAll("dialog[aria-busy=true] .problem")].at(-1);
  if (inDialog) inDialog.textContent = error.message;
  else show(h("div.toast.failed", { role: "alert" }, icon("alert"), h("span", error.message)));
}

function show(toast) {
  const hide = () => toast.remove();
  toast.append(button({ label: "Dismiss", icon: "close", bare: true, kind: "quiet", run: hide }));
  fill(toasts, toast);
  clearTimeout(timer);
  timer = setTimeout(hide, SHOWN_MS);
}
