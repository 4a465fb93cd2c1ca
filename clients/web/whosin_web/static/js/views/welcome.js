// The screens that come before a library is open.

import { button } from "../components/controls.js";
import { field } from "../components/dialog.js";
import { notice } from "../components/layout.js";
import { showError, toasts } from "../components/toast.js";
import { acceptUploads, addActions, scalingSwitch } from "../components/adding.js";
import { library } from "../data/library.js";
import { rpc } from "../data/server.js";
import { isLink, session } from "../data/session.js";
import { h } from "../utils/dom.js";
import { DEFAULT_LIBRARY, NEW_LIBRARY, createLibrary, libraryList } from "./libraries.js";

export const brand = () =>
  h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "Whosin");

export const welcomeScreen = (...content) => [h("main.welcome", brand(), content), toasts];

export const USUAL_KEY = { label: "Use my usual key", run: () => session.switchToUsualKey() };

export function askForKey(error) {
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = new FormData(event.target).get("key").trim();
    const fragment = typed.split("#").at(-1);
    session.open(isLink(fragment) ? fragment : new URLSearchParams({ key: typed }));
  };
  const form = h(
    "form.key-form",
    { onsubmit },
    field("Link or key", { name: "key", type: "password", required: true }),
    h("button.button.primary", "Open"),
  );
  const text = [
    "Open the link that you were sent or that ",
    h("code", "whosin serve"),
    " printed, or paste it here.",
  ];
  const problem = error && h("p.problem", { role: "alert" }, error.message);
  const usual = session.usualKey && button(USUAL_KEY);
  return welcomeScreen(notice("lock", "This library is private", text, form, usual), problem);
}

/** `goneId` is the library that was wanted, if any. */
export async function offerLibraries(goneId) {
  const { libraries } = await rpc("ListLibraries", { pageSize: 1 });
  if (libraries) {
    return welcomeScreen(
      h("h1", "Choose a library"),
      goneId && h("p", "The library that was open is no longer there."),
      libraryList(new AbortController().signal),
      library.canCreateLibraries && h("div.actions", button(NEW_LIBRARY)),
    );
  }
  if (!library.isAdmin) {
    return welcomeScreen(
      notice("photo", "There is no library yet", "Creating one takes an admin key."),
    );
  }
  const text =
    "A library holds the faces in your photos and the names that you give them. It keeps a small " +
    "preview of each photo on this server, and never the original.";
  const create = {
    label: "Create my library",
    kind: "primary",
    run: () => createLibrary(DEFAULT_LIBRARY).catch(showError),
  };
  return welcomeScreen(notice("face", "Find out who is in your photos", text, button(create)));
}

export function uploadOnly(signal) {
  const text = "Your key can add photos to this library, and cannot see any. Drop them here.";
  return [
    welcomeScreen(
      notice("upload", "Add photos", text, addActions.map(button)),
      h("div.rows", scalingSwitch()),
    ),
    acceptUploads(signal),
  ];
}
