// Numbers, money and time as text.

const formatter = (options) => new Intl.NumberFormat("en-US", options).format;

export const number = formatter({ maximumFractionDigits: 1 });
export const compact = formatter({ notation: "compact", maximumFractionDigits: 1 });
export const percent = formatter({ style: "percent", maximumFractionDigits: 1 });
const cents = formatter({ style: "currency", currency: "USD" });
const fractions = formatter({ style: "currency", currency: "USD", maximumSignificantDigits: 2 });

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const range = ([low, high], as) =>
  as(low) === as(high) ? as(low) : `${as(low)} to ${as(high)}`;

export function dollars(usd) {
  if (usd === null) return "unknown";
  return usd > 0 && usd < 0.0995 ? fractions(usd) : cents(usd);
}

export function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  const minutes = Math.round(whole / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function moment(iso) {
  const options = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
  return new Date(iso).toLocaleString("en-US", options);
}

export const clip = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

/** Of a run in its file, as in "Privacy, row 5, kind". */
export const placeOf = ({ sheet, file_row, column }) =>
  [sheet, `row ${number(file_row)}`, column].filter(Boolean).join(", ");

export const titleOf = (run) => placeOf(run).replace(/^row/, "Row");

export const capitalized = (word) => word[0].toUpperCase() + word.slice(1).replaceAll("_", " ");
