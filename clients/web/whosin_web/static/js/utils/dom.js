// Building and rearranging elements. Strings only ever become text, never markup.

/**
 * Make an element, such as h("a.chip", { href, onclick }, "text", child).
 * The attributes may be left out; children that are false, null or undefined are dropped.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else if (typeof value !== "boolean" || name.startsWith("aria-"))
      element.setAttribute(name, value);
    else element.toggleAttribute(name, value);
  }
  return fill(element, rest);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

export function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

let idsMade = 0;
export const newId = () => `id-${++idsMade}`;

export const hasFocus = (element) => element.contains(document.activeElement);

export const TEXT_FIELD = "input:not([type=checkbox], [type=file]), select, textarea";
export const isTextField = (element) => element.matches(TEXT_FIELD);

/** Whether the user has typed something in `element` and is still there. */
export function isTypingIn(element) {
  const field = document.activeElement;
  return element.contains(field) && isTextField(field) && field.value !== "";
}

/** Make `nodes` the children of `parent`. The one with the focus is not moved: it would lose it. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next || hasFocus(node)) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Before `element` is redrawn, note which of its `data-focus` controls has the focus. Returns a
 * function that gives the focus to the same control of the element that takes its place.
 */
export function noteFocus(element) {
  const name = hasFocus(element) && document.activeElement.closest("[data-focus]")?.dataset.focus;
  return (successor = element) => {
    if (!name || hasFocus(successor)) return;
    const same = successor.querySelector(`[data-focus="${CSS.escape(name)}"]`);
    (same ?? successor.querySelector("[data-focus]"))?.focus({ preventScroll: true });
  };
}
