// What can be done with the chosen face, beyond naming it.

import { menu } from "../components/controls.js";
import { askForPerson } from "../components/person-dialog.js";
import { canBeCover, setCover } from "../data/edits.js";
import { KEYS, canAnswerFor, isOnlyABox, verdicts } from "../data/faces.js";
import { State } from "../data/library.js";
import { Visibility, visibilityOf } from "../data/photo-edits.js";
import { nameOf } from "../utils/format.js";
import { linkTo } from "../utils/route.js";

export function faceMenu(photo, face) {
  const [say, visibility] = [verdicts([face]), visibilityOf(photo)];
  return menu("More for this face", [
    !face.erased &&
      visibility !== Visibility.EXCLUDED && {
        label: "Find this face",
        icon: "search",
        href: linkTo("search", face.id),
      },
    canBeCover(face) &&
      visibility === Visibility.SHOWN && {
        label: "Use as their cover",
        icon: "portrait",
        run: () => setCover(face),
      },
    ...(canAnswerFor(face) ? [...namingActions(face, say), ...corrections(face, say)] : []),
  ]);
}

function namingActions(face, say) {
  const person = face.personId && { id: face.personId, name: face.name };
  const asking = (question, run) => () => askForPerson({ ...question, label: "Name", run });
  if (isOnlyABox(face)) {
    const text = "The name is a plain tag on this photo, and helps to recognise nobody.";
    const run = asking({ title: "Who was this?", text }, say.name);
    return [{ label: "Tag with a name", icon: "edit", run }];
  }
  if (person && face.isPicture)
    return [{ label: "They were there in person", icon: "face", run: () => say.name(person) }];
  const text = "A framed portrait or a poster does not count as being there with the others.";
  return [
    person && {
      label: "This is a picture of them",
      icon: "photo",
      run: () => say.pictureOf(person),
    },
    face.state !== State.LABELLED && {
      label: person ? "A picture of someone else…" : "This is a picture of someone…",
      icon: "photo",
      run: asking({ title: "Whose picture is this?", text }, say.pictureOf),
    },
  ];
}

function corrections(face, say) {
  const action = (label, icon, verdict) => ({ label, icon, key: KEYS[verdict], run: say[verdict] });
  return [
    face.state === State.LABELLED && action(`Not ${nameOf(face)}`, "close", "reject"),
    face.state !== State.IGNORED && action("Ignore", "ignore", "ignore"),
    face.state !== State.NOT_A_FACE && action("Not a face", "never", "notAFace"),
    say.reset && action("Reset to unnamed", "undo", "reset"),
  ];
}
