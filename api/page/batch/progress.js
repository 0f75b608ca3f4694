// How far a batch has come, and what holds it up.

import { h } from "../frame/dom.js";
import { count, dollars, duration, moment, number } from "../parts/format.js";
import { badge, bar, notice } from "../parts/parts.js";
import { whereBoxesAre, whyPaused, withBoxes } from "../parts/words.js";

const STATUSES = ["succeeded", "stopped", "failed", "cancelled", "running", "queued"];

const AWAITED = {
  inputs: "other cells of the row",
  provider: "a provider that is down or refuses calls",
  site: "a turn at a website",
  cut: "the cheap model’s answers to be checked",
  tool_failing: "a tool that may be down",
};
/** Above so many runs, what has to read them all waits until it is asked for. */
export const LARGE = 20_000;

const ON_RESUME = "\nPress Resume to see what can be changed in this batch.";

export const done = ({ counts }) => counts.succeeded + counts.stopped + counts.failed;
export const maySteer = ({ may }) => may !== "review";
export const isOpen = ({ status }) => status === "running" || status === "paused";
export const isSampleDone = ({ held, counts }) =>
  held > 0 && counts.queued === held && !counts.running;
export const tierOf = ({ settings }) => settings.tier ?? "standard";
/** So many of a batch's runs, by what they are to a person. */
export const runsOf = ({ columns, settings }, n) =>
  count(n, columns.length ? "cell" : settings.repeat > 1 ? "run" : "question");
export const cap = (batch) => batch.max_cost !== null && `of ${dollars(batch.max_cost)} cap`;
/** What is known to have been spent, without what is only a worst case. */
export const spend = ({ cost_usd, lost_usd }) => dollars(cost_usd && cost_usd - lost_usd);
export const lost = ({ lost_usd }) =>
  lost_usd > 0 && `and up to ${dollars(lost_usd)} more on lost calls`;
export const wholeSpend = (batch) => [spend(batch), lost(batch)].filter(Boolean).join(", ");

/** Changes whenever one of its runs has. */
export const standing = ({ counts, tokens, correct, graded, needs_review }) =>
  JSON.stringify([counts, tokens, correct, graded, needs_review]);

export const batchBadge = (batch) =>
  isSampleDone(batch) ? badge("running", "Sample done") : badge(batch.status);

/** An outdated cell is not done, even one that was skipped. Only the `columns` tell those apart. */
export function progressOf(batch, columns = []) {
  if (!columns.length)
    return { done: done(batch) - batch.skipped, total: batch.total - batch.skipped };
  return {
    done: sumOf(columns, "answered", "failed", "without_input"),
    total: batch.total - sumOf(columns, "left_empty"),
  };
}

export const sumOf = (columns, ...figures) =>
  columns.flatMap((column) => figures.map((name) => column[name])).reduce((a, b) => a + b, 0);

export function progressBar(batch, columns = []) {
  const counts = { ...batch.counts };
  if (columns.length) counts.succeeded = sumOf(columns, "answered", "left_empty");
  const { done, total } = progressOf(batch, columns);
  const parts = STATUSES.map((status) => [status, counts[status]]);
  return bar(`${number(done)} of ${number(total)} done`, batch.total, parts);
}

/** A label and its value. */
export function timing(batch) {
  const { seconds, seconds_left } = batch;
  if (seconds !== null) return ["Took", duration(seconds)];
  return ["Time left", isWaiting(batch) ? "Waiting" : seconds_left ? duration(seconds_left) : "–"];
}

export const isWaiting = (batch) =>
  batch.status === "running" &&
  (batch.is_waiting || batch.served === false || batch.waves.length > 0);

export function holdup(batch, resumeButton) {
  const { message } = batch;
  if (batch.status === "paused") {
    if (isSampleDone(batch) || batch.reason === "approval") return null;
    const text = message && [message, whereBoxesAre(message) && ON_RESUME];
    return notice(`Paused. ${whyPaused(batch.reason)}`, text, resumeButton);
  }
  if (batch.status !== "running") return null;
  if (!batch.served) return unserved(batch.agent);
  return (
    message &&
    notice(
      withBoxes(message, ["max_cost"]),
      batch.waiting_until && `The wait ends ${moment(batch.waiting_until)}.`,
    )
  );
}

export function waves(batch) {
  const line = ({ number: which, status, answered, calls, sent_at }) =>
    h(
      "li",
      `Wave ${which} is with the provider (${status.replaceAll("_", " ")}): ${number(answered)} of ${count(calls, "call")} answered since ${moment(sent_at)}.`,
    );
  return batch.waves.length > 0 && h("ul", { "aria-label": "Waves" }, batch.waves.map(line));
}

/** Waves and approvals are shown by themselves. */
export function waits(batch) {
  const line = ([reason, n]) =>
    h("li", `${number(n)} ${n === 1 ? "waits" : "wait"} for ${AWAITED[reason]}.`);
  const shown = Object.entries(batch.parked).filter(([reason]) => AWAITED[reason]);
  return shown.length > 0 && h("ul.notes", { "aria-label": "Waiting" }, shown.map(line));
}

export function unserved(agent) {
  const title = agent ? `No worker serves the agent “${agent}”.` : "No worker is running.";
  return notice(title, "Questions wait until whoever runs this service starts one.");
}
