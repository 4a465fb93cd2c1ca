// Questions that need an answer before anything else happens.

import { h, newId } from "../utils/dom.js";
import { isSecondClick } from "../utils/stray-input.js";
import { button } from "./controls.js";

/**
 * Resolve to the form's values once the user agrees, or to null.
 * `action` labels the button that agrees, if any; `isFinal` marks it as one that cannot be undone.
 */
export function ask({ title, text, fields, action, isFinal = false }) {
  return new Promise((resolve) => {
    const titleId = newId();
    const cancel = button({ label: "Cancel", run: () => dialog.close() });
    cancel.autofocus = isFinal;
    const onclick = (event) => isSecondClick(event) && event.preventDefault();
    const agree =
      action && h(`button.button.${isFinal ? "danger" : "primary"}`, { onclick }, action);
    const onsubmit = (event) => {
      event.preventDefault();
      resolve(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    };
    const onclose = () => {
      dialog.remove();
      resolve(null);
    };
    const dialog = h(
      "dialog",
      { "aria-labelledby": titleId, onclose },
      h(
        "form",
        { onsubmit },
        h("h2", { id: titleId }, title),
        text && h("p", text),
        fields,
        h("footer", cancel, agree),
      ),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** `outOfRange` shows while the value lies beyond `min` or `max`, which the form then refuses. */
export function field(label, attributes, { hint, outOfRange } = {}) {
  const input = h("input", { type: "text", autocomplete: "off", ...attributes });
  return h(
    "label.field",
    h("span", label),
    input,
    outOfRange && h("small.out-of-range", { role: "alert" }, outOfRange),
    hint && h("small", hint),
  );
}
