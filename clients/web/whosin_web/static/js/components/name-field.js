// A field that completes names from the address book.

import { listedPeople, nameHolding, peopleCalled } from "../data/people.js";
import { fill, h, newId } from "../utils/dom.js";
import { collapseSpaces, count, nameOf } from "../utils/format.js";
import { avatar, placeBeside } from "./controls.js";
import { icon } from "./icons.js";

const MAX_NAME_LENGTH = 256;
const MAX_COMPLETIONS = 6;

/**
 * `pick` is called with a person, or with just a { name } for someone new. If it resolves to
 * null, what was typed stays. `allowNew` and `except`, a list of ids, narrow the choice.
 * With `takesTyping`, letters typed outside any field come here.
 */
export function nameField({
  label,
  placeholder = label,
  pick,
  allowNew = true,
  except = () => [],
  takesTyping = false,
}) {
  let choices = [];
  let active = -1;

  const list = h("div.choices", {
    id: newId(),
    role: "listbox",
    popover: "manual",
    "aria-label": "Names",
    onmousedown: (event) => event.preventDefault(), // the field keeps the focus
  });
  const input = h("input", {
    type: "text",
    role: "combobox",
    placeholder,
    maxlength: MAX_NAME_LENGTH,
    autocomplete: "off",
    autocapitalize: "words",
    spellcheck: "false",
    enterkeyhint: "done",
    "aria-label": label,
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": false,
    "data-focus": "name",
    "data-takes-typing": takesTyping,
    oninput: offer,
    onclick: offer,
    onblur: close,
    onkeydown,
  });
  const follow = () => placeBeside(list, input);

  function offer() {
    ({ choices, active } = choicesFor(input.value, allowNew, except()));
    if (!choices.length && !input.value.trim()) return close();
    fill(list, choices.length ? choices.map(option) : h("p", "Nobody has that name"));
    list.togglePopover(true);
    input.ariaExpanded = true;
    addEventListener("scroll", follow, true);
    follow();
    activate(active);
  }

  function close() {
    if (list.isConnected) list.togglePopover(false);
    input.ariaExpanded = false;
    removeEventListener("scroll", follow, true);
    activate(-1);
  }

  function option(choice) {
    const attributes = { id: newId(), role: "option", onclick: () => choose(choice) };
    return h("div", attributes, choice.id ? knownPerson(choice) : newPerson(choice));
  }

  function activate(index) {
    active = index;
    [...list.children].forEach((row, i) => (row.ariaSelected = i === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[index].id);
  }

  async function choose(choice) {
    close();
    input.readOnly = true;
    if ((await pick(choice)) !== null) input.value = "";
    input.readOnly = false;
  }

  function onkeydown(event) {
    if (event.isComposing || input.readOnly) return;
    const isOpen = list.matches(":popover-open");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape" && isOpen) close();
    else if (event.key === "Escape" && !input.closest("dialog")) leave();
    else if (!step && event.key !== "Enter") return;
    else if (!isOpen) offer();
    else if (step && choices.length)
      activate(Math.min(Math.max(active + step, 0), choices.length - 1));
    else if (active >= 0) choose(choices[active]);
    event.preventDefault();
  }

  /** Hand the keyboard back to the shortcuts, without losing the place on the page. */
  function leave() {
    input.value = "";
    input.parentElement.focus();
  }

  return h("div.name-field", { tabindex: -1 }, input, list);
}

/**
 * Enter takes what was typed at its word: the one person of that name, or else someone new. If
 * several share the name, none is active until the user chooses. Someone hidden is offered only by
 * their whole name, which would otherwise add them a second time.
 */
function choicesFor(text, allowNew, except) {
  const accepts = (person) => !except.includes(person.id);
  const name = collapseSpaces(text);
  const exact = peopleCalled(name).filter(accepts);
  const partial = listedPeople()
    .filter((person) => accepts(person) && !exact.includes(person))
    .filter(nameHolding(name))
    .slice(0, MAX_COMPLETIONS);
  const someoneNew = name && allowNew ? [{ name, isNamesake: exact.length > 0 }] : [];
  const choices = exact.length
    ? [...exact, ...partial, ...someoneNew]
    : [...someoneNew, ...partial];
  return { choices, active: name && choices.length && exact.length <= 1 ? 0 : -1 };
}

function knownPerson(person) {
  const size = person.optedOut ? "opted out" : count(person.labelledCount, "face");
  return [avatar(person), h("bdi", nameOf(person)), h("small", size, person.hidden && ", hidden")];
}

function newPerson({ name, isNamesake }) {
  const note = isNamesake ? "another person" : "new person";
  return [h("span.avatar", icon("plus")), h("bdi", name), h("small", note)];
}
