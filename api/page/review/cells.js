// What is shown of a row: the file's own columns, then its answer, what was expected, and the evidence.

import { byWhom } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { clip, count, dollars, duration, number } from "../parts/format.js";
import { badge, facts } from "../parts/parts.js";
import { fieldsIn, textOf } from "../parts/structured.js";
import {
  answeredBy,
  otherModel,
  verdictOn,
  whatNext,
  whyDoubted,
  whyEnded,
} from "../parts/words.js";
import { whence } from "./passages.js";

const CELL_CHARS = 300;
const SHORT_CHARS = 16;
/** The others are shown with the current row, so that the answer stays in sight. */
const MOST_INPUTS = 4;

const text = (value, isWhole) =>
  value && (isWhole ? h("p.text", value) : h("span.clipped", clip(value, CELL_CHARS)));

/** Each is `{ label, kind, of(row, isCurrent) }`. One of the file's own also has its place, `at`. */
export function columnsOf({ items, columns, question_column: asked, fields, has_sheets }, batch) {
  function column(label, valueOf, kind = "") {
    const isShort = items.every((row) => (valueOf(row) ?? "").length <= SHORT_CHARS);
    return {
      label,
      kind: `${kind} ${isShort ? "short" : "long"}`,
      of: (row, isWhole) => text(valueOf(row), isWhole),
    };
  }
  const filled = [...columns.keys()].filter(
    (at) => at !== asked && items.some(({ cells }) => cells[at]),
  );
  const inputs = [...columns.keys()]
    .filter((at) => at === asked || filled.slice(0, MOST_INPUTS - (asked !== null)).includes(at))
    .map((at) => ({
      at,
      ...column(columns[at], (row) => (at === asked ? row.question : row.cells[at])),
    }));
  const typed = new Map(items.map((row) => [row, fieldsIn(wholeAnswer(row))]));
  const field = (name, at) => (row) =>
    typed.get(row) ? textOf(typed.get(row), name) : at ? null : wholeAnswer(row);
  return [
    { label: "Row", kind: "row", of: (row) => place(row, has_sheets, batch.settings.repeat ?? 1) },
    ...inputs,
    ...(fields.length
      ? fields.map(({ name }, at) => column(name, field(name, at), "answer"))
      : [column("Answer", wholeAnswer, "answer")]),
    items.some((row) => row.expected) && column("Expected", (row) => row.expected),
    items.some((row) => row.citations.length) && {
      label: "Quotations",
      kind: "long",
      of: quotation,
    },
    { label: "Status", kind: "status", of: status },
  ].filter(Boolean);
}

function place({ id, sheet, file_row, row }, hasSheets, repeat) {
  return [
    h("a.link", { href: `#/runs/${id}`, tabindex: -1 }, number(file_row)),
    hasSheets && h("small", sheet),
    repeat > 1 && h("small", `${((row - 1) % repeat) + 1} of ${repeat}`),
  ];
}

const quotation = ({ citations: [first] }) =>
  first && h("blockquote", text(`“${first.words}”`), h("small", whence(first)));

export const runBadge = ({ status, reason }) =>
  reason === "skipped" ? badge("queued", "Skipped") : badge(status);

function status(row) {
  const { status, reason, correct, edited, edited_by, needs_review } = row;
  const verdict = correct !== null && badge(correct ? "succeeded" : "failed", verdictOn(row));
  return [
    verdict || runBadge({ status, reason }),
    reason && reason !== "skipped" && h("small", whyEnded(reason)),
    needs_review.length > 0 && h("small.doubt", whyDoubted(needs_review)),
    row.model && !edited && h("small", otherModel(row)),
    edited && h("small", `Edited${byWhom(edited_by)}`),
  ];
}

/** A stopped run's summary would pass for one. An edit or an earlier answer may stand in. */
export const wholeAnswer = ({ status, answer, edited, needs_review }) =>
  ["stopped", "failed"].includes(status) && !edited && !needs_review.includes("outdated")
    ? null
    : answer;

/** What the current row shows beyond its columns. */
export function details(row, page, shown) {
  return facts([
    ...inputFacts(row, page, (at) => !shown.some((column) => column.at === at)),
    ["Sent as", page.question_column === null && row.question],
    ["Why", row.reason && whatNext(row)],
    ["Answered by", row.model && answeredBy(row)],
    ...answerFacts(row),
  ]);
}

export const inputFacts = ({ cells }, { columns, more_columns: more }, isShown = () => true) => [
  ...columns.map((name, at) => [name, isShown(at) && cells[at]]),
  ["And", more > 0 && `${count(more, "more column")}, which the download has`],
];

export const answerFacts = (run) => [
  ["What it had found", wholeAnswer(run) === null && run.answer],
  ["Sources", run.sources.join("; ")],
  ["The judge", run.judge_reason],
  ["Took", run.tokens > 0 && `${duration(run.seconds)}, ${dollars(run.cost_usd)}`],
];
