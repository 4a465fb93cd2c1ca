// Choosing the face that a person is shown by.

import { ask } from "../components/dialog.js";
import { PagedList } from "../components/paged-list.js";
import { canBeCover, setCover } from "../data/edits.js";
import { State, library } from "../data/library.js";
import { faceCrop } from "../data/pictures.js";
import { h } from "../utils/dom.js";
import { nameOf } from "../utils/format.js";

export async function chooseCover(person) {
  const open = new AbortController();
  await ask({
    title: "Choose a cover",
    text: `This is the face that ${nameOf(person)} is shown by.`,
    fields: (pick) => coverChoices(person, pick, open.signal),
    otherAction: person.chosenCoverFaceId && "Use the clearest",
    run: ({ id }) => setCover({ id, personId: person.id }),
  });
  open.abort();
}

function coverChoices(person, pick, signal) {
  const request = { personId: person.id, states: [State.LABELLED], includeReferences: true };
  async function load(paging) {
    const page = await library.pages("ListFaces", "faces", request)(paging);
    return { ...page, items: page.items.filter(canBeCover) };
  }
  let drawn = 0;
  const draw = (face) =>
    h(
      "button",
      {
        type: "button",
        "aria-label": `Face ${++drawn}`,
        "aria-pressed": face.id === person.coverFaceId,
        "data-face": face.id,
        onclick: () => pick(face),
      },
      faceCrop(face.id),
    );
  const empty = () => h("p", "None of their faces is left to choose.");
  return new PagedList({ kind: "cover-choices", load, draw, empty, signal }).element;
}
