// One question at a time, each chosen to settle as many faces as it can.

import { button } from "../components/controls.js";
import { failure, header, notice, spinner } from "../components/layout.js";
import { noPhotosYet } from "../components/photo-grid.js";
import { questionCard } from "../components/question.js";
import { KEYS } from "../data/faces.js";
import { library } from "../data/library.js";
import { isAnswered, nextQuestion } from "../data/questions.js";
import { oneAtATime } from "../utils/async.js";
import { fill, h } from "../utils/dom.js";
import { count } from "../utils/format.js";
import { isCovered, onViewKeys } from "../utils/keys.js";
import { linkTo } from "../utils/route.js";

export function reviewView(_, signal) {
  const skippedIds = [];
  const withheldIds = [];
  const remaining = h("span");
  const container = h("div.review", spinner());
  /** The question on show: null while one is being fetched, and undefined if there is none. */
  let card = null;
  /** While an answer is on its way, no other is taken. */
  let isAnswering = false;

  let asking;
  const askNext = () => (asking = showNext());
  const showNext = oneAtATime(async () => {
    const replaces = Boolean(card);
    card = null;
    try {
      const question = await nextQuestion(skippedIds, withheldIds);
      if (!question) await library.load(); // what is said then depends on the counts
      card = question && questionCard(question, { answer, skip: () => skip(question), replaces });
      fill(container, card?.element ?? finished());
      card?.focus();
      if (card) container.scrollIntoView();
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
    answer(() => skippedIds.push(question.id));
  }

  function finished() {
    if (!library.details.photoCount) return noPhotosYet();
    if (skippedIds.length) {
      const again = () => {
        skippedIds.length = 0;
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
    if (library.openFaceCount) return onlyStrangersLeft();
    return notice(
      "review",
      "All done",
      "There is nothing left to ask.",
      button({ label: "See people", href: linkTo("people") }),
    );
  }

  const showCount = () =>
    (remaining.textContent = `${count(library.openFaceCount, "face")} left to name`);

  // A question is never swapped while the user looks at it, unless it no longer holds. They may
  // also have answered it in the photo that is open over it.
  library.onChange(async ({ force }) => {
    showCount();
    if (!force) await asking;
    const isOver = force || card === undefined;
    if (isOver || (card && isCovered(container) && (await isAnswered(card.question))))
      await askNext();
  }, signal);
  const pressing = (key) => [key, () => card?.keys[key]?.()];
  onViewKeys(
    container,
    Object.fromEntries([...Object.values(KEYS), "ArrowRight"].map(pressing)),
    signal,
  );
  showCount();
  askNext();
  return [header({ title: "Review", note: remaining }), container];
}

function onlyStrangersLeft() {
  const text =
    library.openFaceCount === 1
      ? "One face has no name. It looks like someone whom you ignored, so it is not asked about."
      : "Some faces have no name. They look like people whom you ignored, so they are not asked about.";
  const see = button({ label: "See unnamed faces", href: linkTo("groups") });
  return notice("review", "No more questions", text, see);
}
