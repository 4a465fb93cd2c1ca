// One question at a time, each chosen to settle as many faces as it can.

import { button } from "../components/controls.js";
import { failure, header, notice, spinner } from "../components/layout.js";
import { noPhotosYet } from "../components/photo-grid.js";
import { questionCard } from "../components/question.js";
import { KEYS } from "../data/faces.js";
import { library } from "../data/library.js";
import { oneAtATime } from "../utils/async.js";
import { fill, h } from "../utils/dom.js";
import { count } from "../utils/format.js";
import { onKeys } from "../utils/keys.js";
import { linkTo } from "../utils/route.js";

/** Every face is shown before it is labelled, and this many can be taken in at a glance. */
const MAX_FACES = 120;

export function reviewView(_, signal) {
  const skipQuestionIds = [];
  const remaining = h("span");
  const container = h("div.review", spinner());
  /** The question on show: null while one is being fetched, and undefined if there is none. */
  let card = null;
  /** While an answer is on its way, no other is taken. */
  let isAnswering = false;

  const askNext = oneAtATime(async () => {
    const replaces = Boolean(card);
    card = null;
    try {
      const { question, openFaceCount } = await library.read("NextQuestion", {
        skipQuestionIds,
        maxFaces: MAX_FACES,
      });
      remaining.textContent = `${count(openFaceCount, "face")} left to name`;
      card = question && questionCard(question, { answer, skip: () => skip(question), replaces });
      fill(container, card?.element ?? finished());
      card?.focus();
      if (card) scrollTo(0, 0);
    } catch (error) {
      card = undefined;
      fill(container, failure(error, askNext));
    }
  });

  async function answer(edit) {
    if (isAnswering || !card) return null;
    const answered = card;
    isAnswering = container.ariaBusy = answered.element.inert = true;
    const result = await edit();
    if (result) await askNext();
    isAnswering = container.ariaBusy = answered.element.inert = false;
    if (card === answered) card.focus();
    return result;
  }

  function skip(question) {
    answer(() => skipQuestionIds.push(question.id));
  }

  function finished() {
    if (!library.details.photoCount) return noPhotosYet();
    if (skipQuestionIds.length) {
      const again = () => {
        skipQuestionIds.length = 0;
        askNext();
      };
      return notice(
        "review",
        "Only skipped questions are left",
        "",
        button({ label: "Ask them again", run: again }),
      );
    }
    if (!library.details.settled) return notice("face", "Working out what to ask…");
    return notice(
      "review",
      "All done",
      "There is nothing left to ask.",
      button({ label: "See people", href: linkTo("people") }),
    );
  }

  // A question is never swapped while the user looks at it, unless it no longer holds.
  library.onChange(({ force }) => (force || card === undefined) && askNext(), signal);
  const pressing = (key) => [key, () => card?.keys[key]?.()];
  onKeys(
    document,
    Object.fromEntries([...Object.values(KEYS), "ArrowRight"].map(pressing)),
    signal,
  );
  askNext();
  return [header({ title: "Review", note: remaining }), container];
}
