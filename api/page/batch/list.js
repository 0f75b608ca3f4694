// The list of batches.

import { get } from "../frame/api.js";
import { h } from "../frame/dom.js";
import { whose } from "../keys/sharing.js";
import { moment, number } from "../parts/format.js";
import { empty, heading, table } from "../parts/parts.js";
import { whyPaused } from "../parts/words.js";
import {
  batchBadge,
  cap,
  isSampleDone,
  lost,
  progressBar,
  progressOf,
  spend,
  timing,
  unserved,
} from "./progress.js";

const PAGE_BATCHES = 25;
const COLUMNS = [
  ["Batch", "name"],
  ["Status", "status"],
  ["Progress", "progress"],
  ["Spend", "numeric"],
  ["Time", "numeric"],
];

export function batchesScreen(_view, cursor) {
  const load = () =>
    Promise.all([get("/batches", { cursor, limit: PAGE_BATCHES }), get("/agents")]);
  const isLive = ([{ items }]) => items.some(({ status }) => status === "running");
  const render = ([{ items, next }, agents]) => [
    heading({ title: "Batches", actions: items.length > 0 && starters() }),
    !agents.items.length && unserved(),
    h("section.card", items.length ? table("batches", COLUMNS, items.map(row)) : nothing(cursor)),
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

function nothing(cursor) {
  if (cursor) return empty("No older batches", "Those that were here have been deleted.");
  const text = "Upload a file of questions, and get it back with answers.";
  return empty("No batches yet", text, h("div.actions", starters()));
}

function row(batch) {
  const { id, name, agent, status, counts, needs_review } = batch;
  const { done, total } = progressOf(batch);
  const unanswered = counts.stopped + counts.failed;
  const [label, time] = timing(batch);
  const cells = [
    [
      h("a.clipped", { href: `#/batches/${id}` }, name || id),
      h("small", [agent, moment(batch.created_at), whose(batch)].filter(Boolean).join(" · ")),
    ],
    [
      batchBadge(batch),
      status === "paused" && !isSampleDone(batch) && h("small", whyPaused(batch.reason)),
      batch.parked.approval &&
        h(
          "small",
          h("a.link.doubt", { href: "#/approvals" }, `${number(batch.parked.approval)} to approve`),
        ),
    ],
    [
      progressBar(batch),
      h(
        "small",
        `${number(done)} of ${number(total)}`,
        unanswered > 0 && ` · ${number(unanswered)} unanswered`,
        needs_review > 0 && ` · ${number(needs_review)} outdated or in doubt`,
      ),
    ],
    [spend(batch), h("small", cap(batch)), lost(batch) && h("small", lost(batch))],
    time !== "–" && [time, time !== "Waiting" && h("small", label === "Took" ? "in all" : "left")],
  ];
  return { key: id, cells };
}
