// One batch: how it stands, and what can be done to it.

import { get } from "./api.js";
import { throughput } from "./chart.js";
import { h } from "./dom.js";
import { failuresPanel } from "./failures.js";
import { compact, count, dollars, moment, number, percent } from "./format.js";
import { button, heading, stat } from "./parts.js";
import { cap, done, holdup, isOpen, progressBar, timing } from "./progress.js";
import { rowsPanel } from "./rows.js";
import { cancelBatch, deleteBatch, pause, resume } from "./steering.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSONL" };

export function batchScreen(view, id) {
  const rows = rowsPanel(view, id);

  async function load() {
    const path = `/batches/${id}`;
    const [batch, progress, advice, page] = await Promise.all([
      get(path),
      get(`${path}/progress`),
      get(`${path}/advice`),
      rows.load(),
    ]);
    return { batch, points: progress.items, advice, page };
  }

  const render = ({ batch, points, advice, page }) => [
    heading({
      above: { href: "#/", label: "Batches" },
      title: batch.name || id,
      status: batch.status,
      below: [`Agent ${batch.agent}`, batch.settings.model, moment(batch.created_at), h("code", id)],
      actions: [downloads(id), controls(view, batch)],
    }),
    holdup(batch),
    h("section.card.summary", { "aria-label": "Summary" }, stats(batch), progressBar(batch)),
    h("div.pair", throughput(batch, points), failuresPanel(view, batch, advice, rows.showOnly)),
    rows.render(batch, page),
  ];

  return { load, render, isLive: ({ batch }) => batch.status === "running" };
}

function controls(view, batch) {
  const control = (label, act, kind) => button(label, view.doing(() => act(batch)), { class: kind });
  if (!isOpen(batch)) return control("Delete", deleteBatch);
  return [
    batch.status === "paused" ? control("Resume", resume, "primary") : control("Pause", pause),
    control("Cancel", cancelBatch),
  ];
}

function downloads(id) {
  const link = ([format, label]) => {
    const href = `/api/batches/${id}/results?format=${format}`;
    return h("a", { href, download: true, "aria-label": `Download ${label}` }, label);
  };
  return h("div.downloads", h("span.muted", "Download"), Object.entries(FORMATS).map(link));
}

function stats(batch) {
  const { correct, graded, lost_usd, counts } = batch;
  const lost = lost_usd > 0 && `up to ${dollars(lost_usd)} on lost calls`;
  const unpriced = batch.cost_usd === null && "the model has no known price";
  return h(
    "dl.stats",
    stat("Done", number(done(batch)), `of ${count(batch.total, "question")}`),
    stat("Spend", dollars(batch.cost_usd), [cap(batch), lost, unpriced].filter(Boolean).join(", ")),
    stat(...timing(batch), isOpen(batch) && `${number(counts.running)} running now`),
    stat("Tokens", compact(batch.tokens)),
    graded > 0 &&
      stat(
        "Accuracy",
        percent(correct / graded),
        `${number(correct)} correct of ${number(graded)} scored`,
      ),
  );
}
