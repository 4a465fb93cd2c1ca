// Questions that need an answer before anything else happens.

import { h, newId, TEXT_FIELD } from "../utils/dom.js";
import { isSecondClick } from "../utils/stray-input.js";
import { button } from "./controls.js";
import { showError } from "./toast.js";

/**
 * Ask, and act on the answer. Resolves to what `run` gave, or to null if the user cancels or goes
 * elsewhere.
 *
 * @param question.fields  Elements, or a function that makes them. That is given `submit(answer)`,
 *   for a control that answers by itself, which resolves to null if the dialog stays open.
 * @param question.action  Labels the button that answers with the form's values, if there is one.
 * @param question.otherAction  Labels a second way to go on, whose answer also has `isOther`.
 * @param question.isFinal  Marks the action as one that cannot be undone.
 * @param question.run  Acts on the answer. If it throws or gives null, as a failed edit does, the
 *   dialog stays open and shows the error. By default it gives the answer itself.
 */
export function ask(question) {
  const { title, text, fields, action, otherAction, isFinal, run = (answer) => answer } = question;
  const { promise, resolve } = Promise.withResolvers();
  const lifetime = new AbortController();

  async function submit(answer) {
    if (dialog.ariaBusy === "true") return null;
    setBusy(true);
    problem.textContent = "";
    let result = null;
    try {
      result = await run(answer);
    } catch (error) {
      showError(error);
    }
    setBusy(false);
    if (result !== null) close(result ?? true);
    return result;
  }

  /** What has been sent cannot be called back, so neither button works meanwhile. */
  function setBusy(isBusy) {
    dialog.ariaBusy = isBusy;
    for (const each of footer.children) each.ariaDisabled = isBusy;
  }

  function close(result = null) {
    lifetime.abort();
    dialog.close();
    dialog.remove();
    resolve(result);
  }

  const titleId = newId();
  const problem = h("p.problem", { role: "alert" });
  const cancel = button({ label: "Cancel", run: close });
  const onclick = (event) => isSecondClick(event) && event.preventDefault();
  const agree = action && h(`button.button.${isFinal ? "danger" : "primary"}`, { onclick }, action);
  const values = () => Object.fromEntries(new FormData(dialog.firstChild));
  const other =
    otherAction &&
    button({ label: otherAction, run: () => submit({ ...values(), isOther: true }) });
  const footer = h("footer", cancel, other, agree);
  const onsubmit = (event) => {
    event.preventDefault();
    submit(values());
  };
  const dialog = h(
    "dialog",
    {
      "aria-labelledby": titleId,
      oncancel: (event) => dialog.ariaBusy === "true" && event.preventDefault(),
      onclose: () => close(),
    },
    h(
      "form",
      { onsubmit },
      h("h2", { id: titleId }, title),
      text && h("p", text),
      typeof fields === "function" ? fields(submit) : fields,
      problem,
      footer,
    ),
  );
  const first = dialog.querySelector(TEXT_FIELD) ?? (isFinal ? cancel : null);
  if (first) first.autofocus = true;
  addEventListener("hashchange", () => close(), { signal: lifetime.signal });
  document.body.append(dialog);
  dialog.showModal();
  return promise;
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
