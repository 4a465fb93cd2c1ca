// The sections and rows that settings are laid out in.

import { h, newId } from "../utils/dom.js";

export const section = (title, aside, content) =>
  h("section", h("header", h("h2", title), aside), content);

export function row(label, text, control) {
  const description = h("small", { id: newId() }, text);
  control.id = newId();
  control.setAttribute("aria-describedby", description.id);
  const title = control.matches("button")
    ? h("span", label)
    : h("label", { for: control.id }, label);
  return h("div.row", h("span", title, description), control);
}

/** `change` is given the switch's new state. */
export function switchRow({ label, text, checked, disabled, change }) {
  const control = h("input", {
    type: "checkbox",
    role: "switch",
    checked: Boolean(checked),
    disabled,
    "data-focus": label,
    onchange: () => change(control.checked),
  });
  return row(label, text, control);
}
