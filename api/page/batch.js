// One batch: how it stands, and what can be done to it.

import { get } from "./api.js";
import { throughput } from "./chart.js";
import { h } from "./dom.js";
import { failuresPanel } from "./failures.js";
import { compact, count, dollars, moment, number, percent } from "./format.js";
import { button, heading, notice, stat } from "./parts.js";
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
    // A report reads every run, so it waits until the batch is at rest.
    const score = batch.status !== "running" && batch.graded > 0 && (await get(`${path}/score`));
    return { batch, points: progress.items, advice, page, score };
  }

  const render = ({ batch, points, advice, page, score }) => [
    heading({
      above: { href: "#/", label: "Batches" },
      title: batch.name || id,
      status: batch.status,
      below: [`Agent ${batch.agent}`, batch.settings.model, moment(batch.created_at), h("code", id)],
      actions: [downloads(id), controls(view, batch)],
    }),
    holdup(batch),
    batch.notes.map((note) => notice(note)),
    h("section.card.summary", { "aria-label": "Summary" }, stats(batch, score), progressBar(batch)),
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

function stats(batch, score) {
  const { cost_usd, lost_usd, saved_by_tier_usd, counts } = batch;
  const lost = lost_usd > 0 && `and up to ${dollars(lost_usd)} more on lost calls`;
  const saved = saved_by_tier_usd > 0 && `${dollars(saved_by_tier_usd)} saved`;
  const unpriced = batch.cost_usd === null && "the model has no known price";
  const remarks = [cap(batch), lost, saved, unpriced].filter(Boolean);
  return h(
    "dl.stats",
    stat("Done", number(done(batch)), `of ${count(batch.total, "question")}`),
    stat("Spend", dollars(cost_usd && cost_usd - lost_usd), remarks.join(", ")),
    stat(...timing(batch), isOpen(batch) && `${number(counts.running)} running now`),
    stat("Tokens", compact(batch.tokens)),
    batch.graded > 0 && accuracy(batch, score),
  );
}

function accuracy({ correct, graded }, score) {
  if (!score?.expected) return stat("Correct so far", number(correct), `of ${number(graded)} scored`);
  const [low, high] = score.interval.map(percent);
  const share = `${number(score.correct)} correct of ${number(score.expected)}`;
  return stat("Accuracy", percent(score.accuracy), `${share}, 95% interval ${low} to ${high}`);
}
