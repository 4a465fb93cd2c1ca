// The screens that come before a library is open.

import { button } from "../components/controls.js";
import { field } from "../components/dialog.js";
import { notice } from "../components/layout.js";
import { toasts } from "../components/toast.js";
import { acceptUploads, addActions } from "../components/upload-panel.js";
import { library } from "../data/library.js";
import { rpc, session } from "../data/server.js";
import { h } from "../utils/dom.js";
import { capitalised } from "../utils/format.js";
import { DEFAULT_LIBRARY, createLibrary, libraryList } from "./libraries.js";

export const brand = () =>
  h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "Whosin");

export const welcomeScreen = (...content) => [h("main.welcome", brand(), content), toasts];

export function askForKey(reason) {
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = new FormData(event.target).get("key").trim();
    if (!session.accept(typed.split("#").at(-1)))
      session.accept(`key=${encodeURIComponent(typed)}`);
    location.reload();
  };
  const form = h(
    "form.key-form",
    { onsubmit },
    field("Link or key", { name: "key", type: "password", required: true }),
    h("button.button.primary", "Open"),
  );
  const text = ["Open the link that ", h("code", "whosin serve"), " printed, or paste it here."];
  const problem = reason && h("p.problem", { role: "alert" }, capitalised(reason));
  return welcomeScreen(notice("lock", "This library is private", text, form), problem);
}

export async function offerLibraries() {
  const { libraries } = await rpc("ListLibraries", { pageSize: 1 });
  if (libraries)
    return welcomeScreen(h("h1", "Choose a library"), libraryList(new AbortController().signal));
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
    run: () => createLibrary(DEFAULT_LIBRARY),
  };
  return welcomeScreen(notice("face", "Find out who is in your photos", text, button(create)));
}

export function uploadOnly(signal) {
  const text = "Your key can add photos to this library, and cannot see any. Drop them here.";
  return [
    welcomeScreen(notice("upload", "Add photos", text, addActions.map(button))),
    acceptUploads(signal),
  ];
}
