// One run: its question, its outcome and how it got there.

import { get } from "./api.js";
import { h } from "./dom.js";
import { follow } from "./follow.js";
import { dollars, duration, number } from "./format.js";
import { button, card, heading, notice, stat } from "./parts.js";
import { holdup } from "./progress.js";
import { cancelRun, resume, retry } from "./steering.js";
import { structured } from "./structured.js";
import { transcript } from "./transcript.js";
import { isRetryable, whatNext, whyEnded } from "./words.js";

const isOpen = ({ status }) => status === "queued" || status === "running";

export function runScreen(view, id) {
  const { steps, keepUpWith } = follow(view, id);

  async function load() {
    const run = await get(`/runs/${id}`);
    keepUpWith(run);
    return { run, batch: await get(`/batches/${run.batch_id}`) };
  }

  const render = ({ run, batch }) => [
    heading({
      above: { href: `#/batches/${batch.id}`, label: batch.total > 1 ? batch.name : "Batch" },
      title: batch.total > 1 ? `Row ${number(run.row)}` : "Run",
      status: run.status,
      below: [`Agent ${batch.agent}`, run.worker && `Worker ${run.worker}`, h("code", id)],
      actions: control(view, batch, run),
    }),
    isOpen(run) && holdup(batch, button("Resume", view.doing(() => resume(batch)))),
    run.reason && notice(whyEnded(run.reason), whatNext(run)),
    h(
      "section.card.exchange",
      h("div", h("h2", "Question"), h("p.text", run.question)),
      run.answer && outcome(run),
      stats(run),
    ),
    card("Transcript", run.pruned ? "Its log was pruned." : null, transcript(steps, run)),
  ];

  return { load, render, isLive: ({ run }) => isOpen(run) };
}

function control(view, batch, run) {
  if (isOpen(run)) return button("Cancel", view.doing(() => cancelRun(run)));
  if (run.status === "succeeded" || !isRetryable(run.reason)) return null;
  return button("Retry", view.doing(() => retry(batch, run)), { class: "primary" });
}

function outcome({ status, answer, sources, citations, needs_review }) {
  return h(
    "div.outcome",
    h("h2", status === "succeeded" ? "Answer" : "What it had found"),
    structured(answer),
    needs_review.length > 0 && h("p.text", h("strong", `Needs review: ${needs_review.join(", ")}`)),
    citations.map(({ file, place, words }) =>
      h("p.text", `“${words}” `, h("small", [file, place].filter(Boolean).join(", "))),
    ),
    sources.length > 0 && h("small.text", `Sources: ${sources.join("; ")}`),
  );
}

function stats({ iterations, tokens, cost_usd, seconds, correct }) {
  return h(
    "dl.stats",
    stat("Iterations", number(iterations)),
    stat("Tokens", number(tokens)),
    stat("Cost", dollars(cost_usd)),
    stat("Working time", duration(seconds)),
    correct !== null && stat("Scored", correct ? "Correct" : "Incorrect"),
  );
}
