// One batch: how it stands, and what can be done to it.

import { approvalsPanel } from "../approvals.js";
import { auditAddress, figures } from "../audit/figures.js";
import { documentsUsed } from "../documents/used.js";
import { get } from "../frame/api.js";
import { inBackground } from "../frame/background.js";
import { h } from "../frame/dom.js";
import { outdatedNotice } from "../grid/outdated.js";
import { shareBatch, whose } from "../keys/sharing.js";
import { againLinks } from "../new/again.js";
import { fileNotes } from "../new/preview.js";
import { compact, count, dollars, moment, number } from "../parts/format.js";
import { button, heading, notice, stat } from "../parts/parts.js";
import { isResumable, whereBoxesAre } from "../parts/words.js";
import { reviewPanel } from "../review/panel.js";
import { throughput } from "./chart.js";
import { chooseOther } from "./compare.js";
import { failuresPanel } from "./failures.js";
import { forecastPanel } from "./forecast.js";
import { cascadeCards, fallbackNotice, isOfCascade } from "./models.js";
import {
  LARGE,
  batchBadge,
  cap,
  done,
  holdup,
  isOpen,
  isSampleDone,
  lost,
  maySteer,
  progressBar,
  progressOf,
  runsOf,
  spend,
  tierOf,
  timing,
  waits,
  waves,
} from "./progress.js";
import { scoresOf } from "./scores.js";
import { spendPanel } from "./spend.js";
import { cancelBatch, changeCap, deleteBatch, pause, resume } from "./steering.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSONL" };

export function batchScreen(view, id) {
  const path = `/batches/${id}`;
  const review = reviewPanel(view, id);
  const approvals = approvalsPanel(view, id);
  const forecast = forecastPanel(view, id);
  const scores = scoresOf(view, id);
  const spent = spendPanel(view, id);
  const used = documentsUsed(view);
  const auditsOf = inBackground(view, () => get(`${path}/audit`), 1000);

  async function load() {
    const batch = await get(path);
    const [progress, advice, columns, waiting] = await Promise.all([
      get(`${path}/progress`),
      get(`${path}/advice`),
      batch.columns.length ? get(`${path}/columns`) : { items: [] },
      batch.parked.approval && approvals.load(),
      review.load(batch),
    ]);
    return { batch, columns: columns.items, points: progress.items, advice, waiting };
  }

  function render({ batch, columns, points, advice, waiting }) {
    const isGrid = columns.length > 0;
    const score = scores(batch, columns);
    // After an edit, an audit's figure takes a look at every answer.
    const version = [batch.ended_at, batch.total <= LARGE && review.changes()];
    const audits = isOpen(batch) ? [] : auditsOf(version).value?.items;
    const pace = batch.status === "running" && !batch.held && throughput(batch, points);
    const money = [spent(batch), cascadeCards(batch)];
    return [
      heading({
        above: { href: "#/", label: "Batches" },
        title: batch.name || id,
        status: batchBadge(batch),
        below: [
          `Agent ${batch.agent}`,
          batch.settings.model,
          tier(batch),
          moment(batch.created_at),
          whose(batch),
          h("code", id),
        ],
        actions: [controls(view, batch, columns), downloads(batch)],
      }),
      againLinks(view, batch),
      holdup(batch),
      unjudged(batch),
      fallbackNotice(view, batch),
      advice.warnings.map((warning) => notice(warning)),
      waiting && approvals.render(waiting, batch.parked.approval),
      isSampleDone(batch) && maySteer(batch) && forecast(batch),
      h(
        "section.card.summary",
        { "aria-label": "Summary" },
        stats(batch, columns, score.stats),
        score.notes.length > 0 &&
          (isGrid
            ? h("details", h("summary", "How to read the scores"), notes(batch, score.notes))
            : notes(batch, score.notes)),
        progressBar(batch, columns),
        waves(batch),
        waits(batch),
        used(batch),
        figures(id, audits),
        notes(
          batch,
          batch.notes.filter((note) => !isOfCascade(note)),
        ),
        batch.file_notes.length > 0 &&
          h("details", h("summary", "How the file was read"), notes(batch, batch.file_notes)),
      ),
      // A grid fills the window, so its charts come after it.
      h("div.pair", !isGrid && pace, failuresPanel(view, batch, advice, review.showOnly)),
      !isGrid && h("div.pair", money),
      review.render(batch, columns, outdatedNotice(view, batch, columns)),
      isGrid && [pace, money],
    ];
  }

  return { load, render, isLive: ({ batch }) => batch.status === "running" };
}

const notes = ({ name }, said) =>
  fileNotes(name, [...said, whereBoxesAre(said.join(" "), ["max_cost"])].filter(Boolean));

function unjudged({ status, settings, counts, graded, skipped }) {
  const missing = settings.judge && status !== "running" ? counts.succeeded - skipped - graded : 0;
  const why =
    "Either the judge gave no verdict, which an opened row then says, or none was expected.";
  return missing > 0 && notice(`There is no score for ${count(missing, "answer")}.`, why);
}

function tier(batch) {
  const due = batch.deadline_at ? `, due ${moment(batch.deadline_at)}` : "";
  return tierOf(batch) !== "standard" && `${tierOf(batch)} tier${due}`;
}

function controls(view, batch, columns) {
  const control = (label, act) =>
    button(
      label,
      view.doing(() => act(batch)),
    );
  const compare =
    done(batch) > 0 && batch.total > 1 && control("Compare", () => chooseOther(batch, columns));
  const audit =
    !isOpen(batch) &&
    batch.total > 1 &&
    batch.counts.succeeded > batch.skipped &&
    h("a.button", { href: auditAddress(batch.id) }, "Audit");
  const isOwn = batch.may === "own";
  const share = isOwn && control("Share", shareBatch);
  if (!maySteer(batch)) return [audit, batch.status !== "running" && compare];
  if (!isOpen(batch)) return [audit, compare, share, isOwn && control("Delete", deleteBatch)];
  // These two pauses end by themselves, which a person's does not.
  const mayPause = batch.status === "running" || ["approval", "key_budget"].includes(batch.reason);
  const mayResume = isResumable(batch);
  return [
    !isSampleDone(batch) && [
      (mayResume || mayPause) &&
        button(
          mayResume ? "Resume" : "Pause",
          view.doing(() => (mayResume ? resume : pause)(batch)),
          { class: mayResume && "primary" },
        ),
      isOwn && control(batch.max_cost === null ? "Set a cap" : "Change cap", changeCap),
    ],
    batch.status === "paused" && compare,
    share,
    control("Cancel", cancelBatch),
  ];
}

function downloads({ id, has_report }) {
  const href = `/api/batches/${id}/results`;
  const link = ([format, label]) =>
    h(
      "a",
      { href: `${href}?format=${format}`, download: true, "aria-label": `Download as ${label}` },
      label,
    );
  const own = h(
    "a.own",
    { href, download: true, title: "In the format that it came in" },
    "Download",
  );
  const report = h(
    "a",
    {
      href: `/api/batches/${id}/report`,
      download: true,
      title: "Each filled cell’s status, cost and quotations",
    },
    "Report",
  );
  return h("div.downloads", own, has_report && report, Object.entries(FORMATS).map(link));
}

function stats(batch, columns, scores) {
  const { saved_by_tier_usd, counts, held } = batch;
  const { done, total } = progressOf(batch, columns);
  const saved = saved_by_tier_usd > 0 && `${dollars(saved_by_tier_usd)} saved`;
  const unpriced = batch.cost_usd === null && "the model has no known price";
  const remarks = [cap(batch), lost(batch), saved, unpriced].filter(Boolean);
  const skipped = batch.total > total && `, and ${number(batch.total - total)} skipped`;
  const of = held
    ? `of a sample of ${number(total - held)}, from ${runsOf(batch, total)}`
    : [`of ${runsOf(batch, total)}`, skipped];
  return h(
    "dl.stats",
    stat("Done", number(done), of),
    stat("Spend", spend(batch), remarks.join(", ")),
    !isSampleDone(batch) &&
      stat(...timing(batch), isOpen(batch) && `${number(counts.running)} running now`),
    stat("Tokens", compact(batch.tokens)),
    scores,
  );
}
