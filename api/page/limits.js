// The limits that a person can set, and what to raise one to when it has been reached.

import { h } from "./dom.js";
import { field } from "./parts.js";
import { done } from "./progress.js";

const LABELS = {
  max_cost: "Spend cap (USD)",
  max_iterations: "Iterations per run",
  token_budget: "Tokens per run",
  timeout: "Seconds per run",
  max_output_tokens: "Tokens per reply",
};

/** For each reason: the setting behind it, and the figure of a run that counts toward it. */
const REACHED = {
  max_iterations: ["max_iterations", "iterations"],
  token_budget: ["token_budget", "tokens"],
  timeout: ["timeout", "seconds"],
  truncated: ["max_output_tokens"],
};

export function limitField(name, ceilings, value, hint) {
  const max = ceilings[name];
  const range = name === "max_cost" || name === "timeout" ? { min: 0, step: "any" } : { min: 1 };
  const input = { name, type: "number", ...range, max, value: value && Math.min(value, max ?? value) };
  const ceiling = max != null && `This service allows up to ${max}.`;
  return field(LABELS[name], h("input", input), [hint, ceiling].filter(Boolean).join(" "));
}

/** A run's own error names a command-line flag where a limit stopped it. */
export function advice({ reason, error }) {
  if (!REACHED[reason]) return error ?? "";
  return `Retry with more ${LABELS[REACHED[reason][0]].toLowerCase()}.`;
}

/** The setting that stopped a run and a higher value for it, or null if none did. */
export function higherLimit(batch, run) {
  if (!REACHED[run.reason]) return null;
  const [name, figure] = REACHED[run.reason];
  const limit = batch.settings[name] ?? 0;
  const value = figure ? 3 * Math.max(limit, run[figure]) : Math.max(4 * limit, 16_384);
  return { name, value: Math.ceil(value) };
}

/** What the whole batch would cost at the rate so far, if known, and a cap that covers it. */
export function higherCap(batch) {
  const projected = done(batch) && (batch.cost_usd * batch.total) / done(batch);
  const value = Math.max(projected * 1.2, batch.max_cost * 2) + 0.05;
  return { projected, value: Number(value.toFixed(2)) };
}
