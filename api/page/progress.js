// How far a batch has come, and what holds it up.

import { h } from "./dom.js";
import { dollars, duration, number } from "./format.js";
import { bar, notice } from "./parts.js";
import { whyPaused } from "./words.js";

export const STATUSES = ["succeeded", "stopped", "failed", "cancelled", "running", "queued"];

export const done = ({ counts }) => counts.succeeded + counts.stopped + counts.failed;
export const isOpen = ({ status }) => status === "running" || status === "paused";
export const cap = (batch) => batch.max_cost !== null && `of ${dollars(batch.max_cost)} cap`;

export function progressBar(batch) {
  const parts = STATUSES.map((status) => [status, batch.counts[status]]);
  return bar(`${number(done(batch))} of ${number(batch.total)} done`, batch.total, parts);
}

/** A label and its value. */
export function timing({ created_at, ended_at, seconds_left }) {
  if (ended_at) return ["Took", duration((new Date(ended_at) - new Date(created_at)) / 1000)];
  return ["Time left", seconds_left ? duration(seconds_left) : "–"];
}

export function holdup(batch, resumeButton) {
  if (batch.status === "paused") {
    return notice(`Paused. ${whyPaused(batch.reason)}`, batch.message, resumeButton);
  }
  if (batch.status !== "running") return null;
  return batch.served ? batch.message && notice(batch.message) : unserved(batch.agent);
}

export function unserved(agent) {
  const title = agent ? `No worker serves the agent “${agent}”.` : "No worker is running.";
  return notice(title, ["Questions wait until you start one with ", h("code", "askq worker"), "."]);
}
