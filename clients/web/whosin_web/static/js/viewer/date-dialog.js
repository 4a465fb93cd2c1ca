// Asking when a photo was taken, as exactly as the user knows.

import { ask, field } from "../components/dialog.js";
import { setDate } from "../data/photo-edits.js";
import { h } from "../utils/dom.js";
import { monthName } from "../utils/format.js";

const PARTS =
  /^(?<year>\d{4})?-?(?<month>\d\d)?-?(?<day>\d\d)?T?(?<time>\d\d:\d\d)?(?<seconds>:[\d.]+)?(?<offset>.*)/;
const MONTHS = Array.from({ length: 12 }, (_, index) => String(index + 1).padStart(2, "0"));
const FIRST_YEAR = 1800;

export function editDate(photo) {
  const before = PARTS.exec(photo.takenAt ?? "").groups;
  const number = (label, name, min, max) =>
    field(label, { name, type: "number", min, max, value: before[name] && Number(before[name]) });
  const option = (value) =>
    h("option", { value, selected: value === before.month }, monthName(value));
  const months = h(
    "select",
    { name: "month" },
    h("option", { value: "" }, "Unknown"),
    MONTHS.map(option),
  );
  const fields = h(
    "div.date-fields",
    number("Year", "year", FIRST_YEAR, 9999),
    h("label.field", h("span", "Month"), months),
    number("Day", "day", 1, 31),
    field("Time", { name: "time", type: "time", value: before.time }),
  );
  return ask({
    title: "When was this taken?",
    text: "Fill in as much as you know: a year alone will do. Reset goes back to the date in the file, which is never changed.",
    fields,
    action: "Save",
    otherAction: "Reset",
    run(answer) {
      const takenAt = answer.isOther ? "" : dateOf(answer, before);
      return takenAt === photo.takenAt || setDate(photo, takenAt);
    },
  });
}

/** Throws an error that says what is missing. The time zone stays as it was. */
function dateOf({ year, month, day, time }, before) {
  if (time && !day) throw new RangeError("A time needs a day. Give one, or clear the time.");
  if (day && !month) throw new RangeError("A day needs a month. Choose one, or clear the day.");
  if (month && !year) throw new RangeError("A month needs a year.");
  if (!year) return "unknown";
  if (day && new Date(Date.UTC(year, month - 1, day)).getUTCDate() !== Number(day))
    throw new RangeError(`${monthName(month)} ${year} has no day ${day}.`);
  const date = [Number(year), month, day && String(Number(day)).padStart(2, "0")];
  const seconds = (time === before.time && before.seconds) || ":00";
  return date.filter(Boolean).join("-") + (time && `T${time}${seconds}${before.offset}`);
}
