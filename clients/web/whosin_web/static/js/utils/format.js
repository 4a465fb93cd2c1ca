// Numbers, dates, places and names as people read them.

export const number = (value = 0) => value.toLocaleString();

export function count(value = 0, noun, plural = `${noun}s`) {
  return `${number(value)} ${value === 1 ? noun : plural}`;
}

/** A guess is never shown as certain. */
export function percent(probability = 0) {
  if (probability > 0.99 && probability < 1) return ">99%";
  if (probability < 0.01 && probability > 0) return "<1%";
  return `${Math.round(100 * probability)}%`;
}

// Times are shown by the clock where the photo was taken, so the offset is dropped.
// A partial date, such as "1985-07", is completed with the start of its year, month or day.
const START = "0000-01-01T00:00";
const wallClock = (iso) => new Date(`${iso.slice(0, START.length)}${START.slice(iso.length)}Z`);
const formatter = (options) => new Intl.DateTimeFormat(undefined, { timeZone: "UTC", ...options });
const YEAR = formatter({ year: "numeric" });
const MONTH = formatter({ month: "long", year: "numeric" });
const MONTH_NAME = formatter({ month: "long" });
const DAY = formatter({ dateStyle: "medium" });
const TIME = formatter({ timeStyle: "short" });
const MOMENT = formatter({ dateStyle: "medium", timeStyle: "short" });

/** A time or a partial date, no more exactly than it is known. */
export function moment(iso) {
  if (!iso) return "No date";
  const partial = { ["YYYY".length]: YEAR, ["YYYY-MM".length]: MONTH, ["YYYY-MM-DD".length]: DAY };
  return (partial[iso.length] ?? MOMENT).format(wallClock(iso));
}

export const month = (iso) => moment(iso?.slice(0, "YYYY-MM".length));
/** From its number, such as "07". */
export const monthName = (number) => MONTH_NAME.format(wallClock(`2000-${number}`));
export const time = (iso) => TIME.format(wallClock(iso));
export const days = (first, last) => DAY.formatRange(wallClock(first), wallClock(last));

/** A length of time or a place in a video, as a player shows it: 0:07, or 1:02:03. */
function playTime(seconds = 0) {
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}

export const videoLength = (seconds) => playTime(Math.max(1, seconds));

/** Stretches of a video. A glimpse of less than a second has one time. */
export function timeSpans(spans) {
  const times = ({ start, end }) => [...new Set([playTime(start), playTime(end)])].join("–");
  return spans.map(times).join(", ");
}

export function dayAfter(date) {
  const next = new Date(date);
  next.setUTCDate(next.getUTCDate() + 1);
  return next.toJSON()?.slice(0, "YYYY-MM-DD".length);
}

/** The user's own date, as YYYY-MM-DD. */
export function today() {
  const now = new Date();
  now.setUTCFullYear(now.getFullYear(), now.getMonth(), now.getDate());
  return now.toJSON().slice(0, "YYYY-MM-DD".length);
}

export function coordinates({ latitude = 0, longitude = 0 } = {}) {
  const degrees = (value, sides) => `${Math.abs(value).toFixed(3)}° ${sides[Number(value < 0)]}`;
  return `${degrees(latitude, "NS")}, ${degrees(longitude, "EW")}`;
}

export const collapseSpaces = (text) => text.trim().replace(/\s+/g, " ");

/** The form in which names agree if they differ only in case, spacing or Unicode form. */
export const caseFolded = (text) =>
  collapseSpaces(text.normalize("NFKC")).toUpperCase().toLowerCase();

export const nameOf = (person) => person?.name || "No name";

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
