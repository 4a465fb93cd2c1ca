// Single-key shortcuts.

import { isTextField } from "./dom.js";

/**
 * Call `handlers[key]` for keys pressed in `target`: "1", "ArrowLeft", or "Mod+z" for Ctrl or Cmd.
 * A text field keeps its keys, except that an empty one has no use for the arrows or for undo.
 */
export function onKeys(target, handlers, signal) {
  target.addEventListener("keydown", listenerFor(handlers), { signal });
}

/** The same wherever the focus is, but not while the open photo covers `element`. */
export function onViewKeys(element, handlers, signal) {
  const listener = listenerFor(handlers);
  document.addEventListener("keydown", (event) => isCovered(element) || listener(event), {
    signal,
  });
}

export const isCovered = (element) => Boolean(element.closest("[inert]"));

function listenerFor(handlers) {
  return (event) => {
    if (event.defaultPrevented || event.altKey || !event.key) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const modified = event.ctrlKey || event.metaKey;
    if (modified && event.shiftKey) return;
    const handler = handlers[modified ? `Mod+${key}` : key];
    if (!handler || document.querySelector("dialog[open], .menu:popover-open")) return;
    if (isTextField(event.target)) {
      const isSpare = modified || key.startsWith("Arrow");
      if (event.target.value || event.target.type !== "text" || !isSpare) return;
    }
    event.preventDefault();
    // A key held down must not answer questions that the user has not seen.
    if (!event.repeat || key.startsWith("Arrow")) handler(event);
  };
}
