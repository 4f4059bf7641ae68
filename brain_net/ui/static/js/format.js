// Numbers and times in words.

const UNITS = [["d", 86400], ["h", 3600], ["min", 60]];
const COMMIT_CHARS = 8;
// Making a formatter costs far more than using one.
const NUMBER = new Intl.NumberFormat("en");
const DATE = new Intl.DateTimeFormat("en", { dateStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeZone: "UTC" });
const DATE_TIME = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const LIST = new Intl.ListFormat("en-GB");

const formatted = (format, moment) => (Number.isNaN(moment.getTime()) ? "an unknown date" : format.format(moment));

export const number = (value) => NUMBER.format(value);
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
// A date without a time is stored as midnight in UTC.
export const date = (instant) => formatted(new Date(instant) % 86_400_000 ? DATE : DAY, new Date(instant));
export const dateTime = (instant) => formatted(DATE_TIME, new Date(instant));
export const commit = (id) => id.slice(0, COMMIT_CHARS);
export const list = (items) => LIST.format(items);

export function ago(instant) {
  const seconds = (Date.now() - new Date(instant)) / 1000;
  const unit = UNITS.find(([, length]) => seconds >= length);
  return unit ? `${Math.floor(seconds / unit[1])} ${unit[0]} ago` : "just now";
}

/** The parts of a typed list, without empty ones. */
export const splitAt = (text, separator) => text.split(separator).map((item) => item.trim()).filter(Boolean);
