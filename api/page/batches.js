// The list of batches.

import { get } from "./api.js";
import { h } from "./dom.js";
import { dollars, moment, number } from "./format.js";
import { badge, empty, heading, table } from "./parts.js";
import { cap, done, progressBar, timing, unserved } from "./progress.js";
import { whyPaused } from "./words.js";

const PAGE_BATCHES = 25;
const COLUMNS = [
  ["Batch", "name"],
  ["Status", "status"],
  ["Progress", "progress"],
  ["Spend", "numeric"],
  ["Time", "numeric"],
];

export function batchesScreen(_view, cursor) {
  const load = () => Promise.all([get("/batches", { cursor, limit: PAGE_BATCHES }), get("/workers")]);
  const isLive = ([{ items }]) => items.some(({ status }) => status === "running");
  const render = ([{ items, next }, workers]) => [
    heading({ title: "Batches", actions: items.length > 0 && starters() }),
    !workers.items.length && unserved(),
    h("section.card", items.length ? table("batches", COLUMNS, items.map(row)) : nothingYet()),
    (cursor || next) &&
      h(
        "div.actions",
        cursor && h("a.button", { href: "#/" }, "Newest"),
        next && h("a.button", { href: `#/older/${next}` }, "Older"),
      ),
  ];
  return { load, isLive, render };
}

const starters = () => [
  h("a.button", { href: "#/ask" }, "Ask a question"),
  h("a.button.primary", { href: "#/upload" }, "Upload a file"),
];

function nothingYet() {
  const text = "Upload a file of questions, and get it back with answers.";
  return empty("No batches yet", text, h("div.actions", starters()));
}

function row(batch) {
  const { id, name, agent, status, counts, total } = batch;
  const unanswered = counts.stopped + counts.failed;
  const [label, time] = timing(batch);
  const cells = [
    [
      h("a.clipped", { href: `#/batches/${id}` }, name || id),
      h("small", `${agent} · ${moment(batch.created_at)}`),
    ],
    [badge(status), status === "paused" && h("small", whyPaused(batch.reason))],
    [
      progressBar(batch),
      h(
        "small",
        `${number(done(batch))} of ${number(total)}`,
        unanswered > 0 && ` · ${number(unanswered)} unanswered`,
      ),
    ],
    [dollars(batch.cost_usd), h("small", cap(batch))],
    time !== "–" && [time, h("small", label === "Took" ? "in all" : "left")],
  ];
  return { key: id, cells };
}
