// A batch's unanswered runs, grouped by reason.

import { get } from "./api.js";
import { h } from "./dom.js";
import { clip, count, number } from "./format.js";
import { advice } from "./limits.js";
import { button, card } from "./parts.js";
import { retry } from "./steering.js";
import { whyEnded } from "./words.js";

export function failuresPanel(view, id, showOnly) {
  const examples = new Map();

  /** One example for each reason, fetched again only when its count has fallen. */
  async function load(batch) {
    const find = async ([reason, size]) => {
      if (size >= examples.get(reason)?.size) return;
      const [run] = (await get(`/batches/${id}/runs`, { reason, limit: 1 })).items;
      if (run) examples.set(reason, { run, size });
    };
    await Promise.all(groups(batch).map(find));
  }

  function line(batch, [reason, size]) {
    const { run } = examples.get(reason) ?? {};
    const words = whyEnded(reason);
    const act = view.doing(() => retry(batch, run, { reason, size }));
    const canRetry = run && reason !== "empty_question";
    return h(
      "li",
      { key: reason },
      h("span.tally", { class: run?.status }, number(size)),
      h(
        "div",
        h("button.link", { onclick: () => showOnly({ reason }), title: "Show these rows" }, words),
        run && h("small.clipped", clip(advice(run), 300)),
      ),
      canRetry && button("Retry", act, { "aria-label": `Retry: ${words}` }),
    );
  }

  function render(batch) {
    const found = groups(batch).sort(([a], [b]) => a.localeCompare(b));
    if (!found.length) return card("Failures", null, h("p.blank", "No run has failed."));
    const total = found.reduce((sum, [, size]) => sum + size, 0);
    const lines = found.map((group) => line(batch, group));
    return card("Failures", h("span.muted", count(total, "run")), h("ul.failures", lines));
  }

  return { load, render };
}

function groups({ reasons, counts }) {
  return Object.entries({ ...reasons, cancelled: counts.cancelled }).filter(([, size]) => size);
}
