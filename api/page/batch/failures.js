// A batch's unanswered runs, grouped by reason.

import { h } from "../frame/dom.js";
import { clip, number } from "../parts/format.js";
import { button, card } from "../parts/parts.js";
import { maySteer, runsOf } from "./progress.js";
import { retry } from "./steering.js";
import { whatNext, whyEnded } from "../parts/words.js";

export function failuresPanel(view, batch, { failures }, showOnly) {
  function line(group) {
    const { reason, example, retryable } = group;
    const words = whyEnded(reason);
    const act = view.doing(() => retry(batch, example, group));
    return h(
      "li",
      { key: reason },
      h("span.tally", { class: example.status }, number(group.count)),
      h(
        "div",
        h("button.link", { onclick: () => showOnly({ reason }), title: "Show these rows" }, words),
        h("small.clipped", clip(whatNext(example), 300)),
      ),
      retryable && maySteer(batch) && button("Retry", act, { "aria-label": `Retry: ${words}` }),
    );
  }

  if (!failures.length) return null;
  const total = failures.reduce((sum, group) => sum + group.count, 0);
  const lines = failures.toSorted((a, b) => a.reason.localeCompare(b.reason)).map(line);
  return card("Failures", h("span.muted", runsOf(batch, total)), h("ul.failures", lines));
}
