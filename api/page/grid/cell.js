// An opened cell: its value, the evidence for it, who gave it and how.

import { get } from "../frame/api.js";
import { inBackground } from "../frame/background.js";
import { h } from "../frame/dom.js";
import { titleOf } from "../parts/format.js";
import { button, facts } from "../parts/parts.js";
import { fieldsIn, structured, textOf } from "../parts/structured.js";
import { answeredBy, listed, whatNext, whyDoubted, whyEnded } from "../parts/words.js";
import { answerFacts, inputFacts, wholeAnswer } from "../review/cells.js";
import { passagesOf } from "../review/passages.js";
import { transcript } from "../run/transcript.js";
import { states } from "./states.js";

const MOST_STEPS = 200;

/** Returns a function that describes it. `line` is its row's cells, and `page` the rows'. */
export function cellPanel(view, { onClose }) {
  const passages = passagesOf(view);
  const read = async (id) => ({ id, ...(await get(`/runs/${id}/steps`, { limit: MOST_STEPS })) });
  const logOf = inBackground(view, read, 100);

  function steps(cell, batch) {
    const { value, problem } = logOf(cell.id, cell.status, cell.tokens, cell.version);
    const log = value?.id === cell.id && value;
    const all = h("a.link", { href: `#/runs/${cell.id}` }, log?.next ? "All steps" : "Transcript");
    return [
      h("header", h("h3", "Steps"), all),
      problem && h("p.error", problem.message),
      cell.pruned && h("small", "Its log was pruned."),
      log && transcript(log.items, cell, batch),
    ];
  }

  return ({ cell, line, inputs, columns, page, batch, editor, buttons }) => {
    const column = columns.find(({ name }) => name === cell.column);
    const answer = wholeAnswer(cell);
    const later = madeFrom(column.name, columns);
    const wasAsked = !["skipped", "input_missing", "inputs"].includes(cell.reason);
    const isModels = wasAsked && cell.answer !== null && !(cell.edited && !cell.edited_fields);
    const models = cell.model_answer && valueOf(cell, cell.model_answer);
    return h(
      "aside.opened",
      { "aria-label": "Cell" },
      h("header", h("h3", titleOf(cell)), button("Close", onClose, { class: "quiet" })),
      states(cell, inputs),
      answer &&
        h("div.value", cell.fields.length > 1 ? structured(answer) : h("p.text", valueOf(cell))),
      why(cell, column, inputs),
      editor ?? h("div.actions", buttons),
      editor &&
        later.length > 0 &&
        h("small", `Another value makes ${listed.format(later)} outdated in this row.`),
      passages(cell),
      facts([
        ["The model said", models !== valueOf(cell) && models],
        ["Answered by", isModels && (cell.model ? answeredBy(cell) : column.model)],
        ["Expected", cell.expected],
        ...answerFacts(cell),
        wasAsked && cell.question ? ["Question", cell.question] : ["Its column asks", column.ask],
      ]),
      h("h3", "The row’s input"),
      facts(inputFacts(line[0], page)),
      (wasAsked || cell.tokens > 0) && steps(cell, batch),
    );
  };
}

/** A typed answer has a line for each field, which is named unless it is the only one. */
export function valueOf(cell, answer = wholeAnswer(cell) ?? "") {
  const typed = cell.fields.length > 0 && fieldsIn(answer);
  const named = ({ name }) => (cell.fields.length > 1 ? `${name}: ` : "") + textOf(typed, name);
  return typed ? cell.fields.map(named).join("\n") : answer;
}

function why(cell, { when }, inputs) {
  const named = (test) => listed.format(inputs.filter(test).map(({ column }) => column));
  const said = (text) => h("p.text.muted", text);
  if (cell.is_stale)
    return said("A person has edited what it was made from. It stays until it is run again.");
  if (cell.reason === "input_missing") {
    const missing = named(({ status }) => status !== "succeeded") || "an input";
    return said(`It was not asked, since ${missing} has no answer. Retry or edit that.`);
  }
  if (cell.reason === "skipped") {
    const empty = named(({ reason }) => reason === "skipped");
    if (empty) return said(`It was not asked, since ${empty} was skipped.`);
    return said(when ? `It is asked only when ${when}.` : "There was nothing to ask in this row.");
  }
  return [
    ["failed", "stopped"].includes(cell.status) &&
      said(`${whyEnded(cell.reason)}. ${whatNext(cell)}`),
    cell.needs_review.length > 0 && h("strong.doubt", whyDoubted(cell.needs_review)),
  ];
}

/** The names of the columns that need this one, however indirectly. */
function madeFrom(name, columns) {
  const found = new Set([name]);
  for (const source of found)
    for (const column of columns) if (column.needs.includes(source)) found.add(column.name);
  return [...found].slice(1);
}
