// Keeping what is typed or clicked by accident from changing anything.

/** Keys that follow a letter within this time belong to the same typing. */
const TYPING_PAUSE_MS = 2000;

/** An answer that comes sooner than this after its question appeared was meant for the last one. */
export const REACTION_MS = 400;

/**
 * A letter typed outside any field goes to the field marked `data-takes-typing`. If there is none,
 * it is dropped with the rest of its phrase, whose spaces and Enter would press buttons.
 */
export function catchStrayTyping(signal) {
  let strayUntil = 0;

  function onkeydown(event) {
    const { key = "", target, timeStamp } = event;
    if (key === "Shift") return;
    const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    const isTyping = !isCommand && (key.length === 1 || key === "Enter" || key === "Dead");
    const isLetter = isTyping && /^(\p{L}|Dead)$/u.test(key);
    if (!isTyping) {
      strayUntil = 0;
    } else if (
      timeStamp < strayUntil ||
      (isLetter && !target.matches(":read-write") && !focusField())
    ) {
      if (isLetter) strayUntil = timeStamp + TYPING_PAUSE_MS;
      drop(event);
    } else if (event.repeat && key === "Enter") {
      drop(event); // held down, it would press each button that takes the last one's place
    }
  }

  addEventListener("keydown", onkeydown, { capture: true, signal });
  addEventListener("pointerdown", () => (strayUntil = 0), { capture: true, signal });
}

function focusField() {
  if (document.querySelector("dialog[open], .menu:popover-open")) return false;
  const fields = [...document.querySelectorAll("[data-takes-typing]:read-write")];
  const field = fields.findLast((each) => !each.closest("[inert]"));
  field?.focus();
  return Boolean(field);
}

function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** The second click of a double click lands on whatever has taken the first one's place. */
export const isSecondClick = (event) => event.detail > 1;
