// A dialog that asks for one person.

import { ask } from "./dialog.js";
import { nameField } from "./name-field.js";

/** Takes `ask`'s `title`, `text` and `run`, which is given the person, and nameField's options. */
export function askForPerson({ title, text, run, ...options }) {
  return ask({ title, text, run, fields: (pick) => nameField({ ...options, pick }) });
}
