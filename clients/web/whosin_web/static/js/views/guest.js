// The page of a guest, who can only find their own photos by a selfie.

import { button } from "../components/controls.js";
import { header, notice } from "../components/layout.js";
import { selfieButton } from "../components/selfie-button.js";
import { showError, toasts } from "../components/toast.js";
import { lazyPicture, previewOrCrop } from "../data/pictures.js";
import { onePerPhoto } from "../data/search.js";
import { fill, h } from "../utils/dom.js";
import { count, timeSpans } from "../utils/format.js";
import { brand } from "./welcome.js";

export function guestPage() {
  const content = h("div");

  function showMatches(faces) {
    fill(content, matches(onePerPhoto(faces), showMatches));
    content.querySelector("h1").focus();
  }

  return [h("main.guest", brand(), fill(content, invitation(showMatches))), toasts];
}

function invitation(show) {
  const search = selfieButton({ label: "Choose a selfie", kind: "primary", show });
  const allow = (isAgreed) => (search.firstChild.disabled = !isAgreed);
  allow(false);
  return h(
    "section.card.consent",
    h("h1", "Find your photos"),
    h("p", "Take or choose a selfie, and Whosin shows the photos that you are in."),
    h(
      "ul",
      h("li", "Your selfie is sent to this server, and compared with the faces in the photos."),
      h("li", "It is not stored. The server notes only when you searched, and what you found."),
      h("li", "You see only those photos, and nobody's name."),
    ),
    h(
      "label.option",
      h("input", { type: "checkbox", onchange: ({ target }) => allow(target.checked) }),
      "The selfie is of me, and I agree to this search by my face.",
    ),
    search,
  );
}

function matches(faces, show) {
  const again = selfieButton({ label: "Another selfie", show });
  if (!faces.length) {
    const text = "Try a selfie that shows your face from the front, in good light.";
    return [
      header({ title: "Your photos" }),
      notice("search", "No photos of you were found", text, again),
    ];
  }
  const note = `${count(faces.length, "photo")}, the likeliest first. Some may show someone who looks like you.`;
  return [
    header({ title: "Your photos", note, actions: again }),
    h("div.matches", faces.map(tile)),
  ];
}

function tile(face, index) {
  const label = `${face.appearances ? "Video" : "Photo"} ${index + 1}`;
  return h(
    "button.match",
    { "aria-label": label, onclick: () => enlarge(face, label).catch(showError) },
    lazyPicture(() => previewOrCrop(face)),
    face.appearances && h("span.pill", "Video"),
  );
}

async function enlarge(face, label) {
  const jpeg = await previewOrCrop(face);
  if (document.querySelector("dialog")) return;
  const src = URL.createObjectURL(jpeg);
  const onclose = () => {
    dialog.remove();
    URL.revokeObjectURL(src);
  };
  const dialog = h(
    "dialog.enlarged",
    { "aria-label": label, onclose },
    h("img", { src, alt: label }),
    face.appearances && h("p", `You are seen in this video at ${timeSpans(face.appearances)}.`),
    h(
      "footer",
      button({ label: "Close", run: () => dialog.close() }),
      h("a.button.primary", { href: src, download: `${label}.jpg` }, "Save"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
