// A run's steps as a timeline, with each tool's result beside the call that asked for it.

import { h } from "./dom.js";
import { capitalized, count, dollars, duration } from "./format.js";
import { structured } from "./structured.js";
import { whyEnded, whyLeft } from "./words.js";

const aside = ({ key, purpose }) => (key === "cut" ? "Cut off, and asked again" : PURPOSES[purpose]);
const PURPOSES = { summary: "Summary", tool: "A tool's own model call", probe: "Test call" };
// Some templates supply the opening tag. A closing one within a line is then only being mentioned.
const THINKING = /^(?:(?:<think>|(?=.*\n<\/think>))(.*?)<\/think>)?(.*)$/s;
const WAITS = { queued: "Waiting for a worker…", running: "Working…" };

const ENTRIES = {
  reply,
  search: ({ result }) =>
    entry("aside", "Searched for the question", null, folded("Result", result.content)),
  critique: ({ score, suggestions, draft }) =>
    entry("critique", `Critique: ${score}/10`, null, h("p.text", suggestions), folded("Draft", draft)),
  note: ({ content }) => entry("aside", "askq told the model", null, h("p.text.muted", content)),
  limit: ({ reason }) => entry("stopped", `Limit reached: ${whyEnded(reason).toLowerCase()}`),
  interruption: ({ worker, cause, call, note }) =>
    call
      ? entry("aside", `A call was ${cause}`, note)
      : entry("stopped", `Left worker ${worker}`, whyLeft(cause)),
  reopened: () => entry("aside", "Retried"),
  end: ({ status, error, elapsed_s }) =>
    entry(
      status,
      capitalized(status),
      `after ${duration(elapsed_s)}`,
      status === "failed" && h("p.text.muted", error),
    ),
};

export function transcript(steps, { status }) {
  const entries = withResults(steps).map((step) => ENTRIES[step.kind]?.(step));
  const last = status === "cancelled" ? "Cancelled" : WAITS[status];
  return h("ol.timeline", entries, last && entry(status, last));
}

function withResults(steps) {
  let results;
  return steps.map((step) => {
    if (step.kind === "tool") results[step.position] = step;
    return step.purpose === "turn" ? { ...step, results: (results = []) } : step;
  });
}

function entry(kind, title, facts, ...body) {
  return h("li", { class: kind }, h("header", h("h3", title), h("small", facts)), body);
}

function reply(step) {
  const { results, cost_usd } = step;
  const facts = [
    step.model,
    (step.estimated ? "about " : "") + count(step.input_tokens + step.output_tokens, "token"),
    cost_usd === null ? "cost unknown" : dollars(cost_usd),
    duration(step.seconds),
  ].join(" · ");
  if (!results) return entry("aside", aside(step), facts, folded("Reply", step.content));
  const [, thinking, said] = step.content.trim().match(THINKING);
  return entry(
    "iteration",
    `Iteration ${step.iteration}`,
    facts,
    folded("Thinking", thinking?.trim()),
    said.trim() && h("p.text", said.trim()),
    step.calls.map((call, position) => toolCall(call, results[position])),
  );
}

function toolCall(call, result) {
  return h(
    "div.call",
    h("div", h("code.tool", call.name), structured(call.malformed ?? call.arguments)),
    result &&
      h(
        "div.result",
        { class: result.failed && "failed" },
        h("small", result.failed ? "Error" : "Result"),
        h("p.text", result.content),
      ),
  );
}

const folded = (label, text) => text && h("details", h("summary", label), h("p.text", text));
