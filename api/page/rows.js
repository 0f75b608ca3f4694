// A batch's rows, a page at a time. The service does the filtering, so size does not matter.

import { get } from "./api.js";
import { h } from "./dom.js";
import { capitalized, clip, dollars, duration, number } from "./format.js";
import { badge, button, card, table } from "./parts.js";
import { STATUSES } from "./progress.js";
import { whyEnded } from "./words.js";

const PAGE_ROWS = 50;
const CELL_CHARS = 300;
const COLUMNS = [
  ["Row", "row"],
  ["Question", "question"],
  ["Answer", "answer"],
  ["Status", "status"],
  ["Time", "numeric"],
  ["Cost", "numeric"],
];

export function rowsPanel(view, id) {
  // Kept in the browser's history, so that coming back from a run finds the same page.
  // The trail holds the first row of each page that led here.
  let { filter = {}, trail = [1] } = history.state;

  async function go(newFilter, newTrail) {
    [filter, trail] = [newFilter, newTrail];
    history.replaceState({ filter, trail }, "");
    await view.refresh();
  }

  const reveal = () => document.querySelector(".filters")?.parentNode.scrollIntoView();
  const turn = (newTrail) => go(filter, newTrail).then(reveal);

  function filters({ total, counts }) {
    const chip = (label, size, { status, reason }) => {
      const isOn = status === filter.status && reason === filter.reason;
      const onclick = () => go({ status, reason }, [1]);
      const attributes = { key: reason ? "reason" : label, class: status, "aria-pressed": `${isOn}`, onclick };
      return (size !== 0 || isOn) && h("button.chip", attributes, label, " ", size && h("b", number(size)));
    };
    return h(
      "div.filters",
      { role: "group", "aria-label": "Filter" },
      chip("All", total, {}),
      STATUSES.map((status) => chip(capitalized(status), counts[status], { status })),
      filter.reason && chip(whyEnded(filter.reason), null, filter),
    );
  }

  function jump({ total }) {
    const onsubmit = (event) => {
      event.preventDefault();
      go({}, [event.target.elements.row.valueAsNumber]);
    };
    const input = { name: "row", type: "number", min: 1, max: total, required: true };
    const label = { placeholder: "Go to row", "aria-label": "Go to row" };
    return h("form.jump", { onsubmit }, h("input", { ...input, ...label }));
  }

  function pager({ items, next }) {
    const isFiltered = filter.status || filter.reason;
    const guess = isFiltered ? 1 : Math.max(trail[0] - PAGE_ROWS, 1);
    const earlier = trail.length > 1 ? trail.slice(0, -1) : [guess];
    const isFirst = trail.at(-1) === 1;
    const range = items.length && `Rows ${number(items[0].row)} to ${number(items.at(-1).row)}`;
    if (isFirst && !next) return null;
    return h(
      "footer.actions",
      h("span.muted", range),
      button("Previous", () => turn(earlier), { disabled: isFirst }),
      button("Next", () => turn([...trail, Number(next)]), { disabled: !next }),
    );
  }

  return {
    load: () => get(`/batches/${id}/runs`, { ...filter, cursor: trail.at(-1), limit: PAGE_ROWS }),
    showOnly: (wanted) => go(wanted, [1]).then(reveal),
    render: (batch, page) =>
      card(
        "Rows",
        batch.total > PAGE_ROWS && jump(batch),
        filters(batch),
        page.items.length
          ? table("runs", COLUMNS, page.items.map(row))
          : h("p.blank", "No rows match."),
        pager(page),
      ),
  };
}

function row(run) {
  const { id, question, answer, reason, correct } = run;
  const cells = [
    number(run.row),
    h("a.clipped", { href: `#/runs/${id}` }, clip(question.trim(), CELL_CHARS) || "(empty)"),
    answer && h("span.clipped", clip(answer, CELL_CHARS)),
    [
      badge(run.status),
      reason && h("small", whyEnded(reason)),
      correct !== null && h("small", correct ? "✓ Correct" : "✗ Incorrect"),
    ],
    run.seconds > 0 && duration(run.seconds),
    run.tokens > 0 && dollars(run.cost_usd),
  ];
  return { key: id, cells };
}
