// A dialog that asks for one person.

import { ask } from "./dialog.js";
import { nameField } from "./name-field.js";

/** Resolve to the person chosen, or to null. Takes nameField's options too. */
export async function askForPerson({ title, text, ...options }) {
  let chosen = null;
  const pick = (person) => {
    chosen = person;
    field.closest("dialog").close();
  };
  const field = nameField({ ...options, pick });
  await ask({ title, text, fields: field });
  return chosen;
}
