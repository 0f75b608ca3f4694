// What was understood of a file: how many questions, what is left out, and the first as they are sent.

import { LABELS } from "../declared.js";
import { h } from "../frame/dom.js";
import { clip, count, number } from "../parts/format.js";
import { notice } from "../parts/parts.js";
import { sheetNotices } from "./sheets.js";

const QUESTION_CHARS = 3000;
const FRESH = {
  label: "Ask all again",
  kind: "checkbox",
  hint: "Use no earlier answers or edits, and pay for every row.",
};

const repeatsOf = ({ values }) => Number.parseInt(values.repeat) || 1;

export function previewSection(form, { sheets, preview, problem, isPending }) {
  const isMarked = Object.keys(form.doubts).length > 0;
  const body = problem
    ? h(
        "p.text",
        { class: !isMarked && "error", role: !isMarked && "alert" },
        isMarked || isPending ? "Mend what is marked, to see the questions." : problem.message,
      )
    : preview
      ? understood(form, sheets, preview)
      : h("p.muted", "Reading the file…");
  return h(
    "section.preview",
    { "aria-label": "Preview", "aria-busy": `${Boolean(isPending)}` },
    body,
  );
}

function understood(form, sheets, preview) {
  const { name, found, fields, questions, kept, left, reuse } = preview;
  const asked = form.values.where?.trim() ? Math.ceil(left / repeatsOf(form)) : preview.count;
  const isWhole = asked === preview.count;
  const each =
    isWhole &&
    found.length > 1 &&
    found.map(({ sheet, count }) => `${number(count)} on ${sheet}`).join(", ");
  const times = repeatsOf(form) > 1 && `, ${repeatsOf(form)} times each`;
  return [
    h(
      "h2",
      { role: "status" },
      kept
        ? `${count(kept, "answer")} will be kept, and ${number(left)} asked for`
        : [`${count(asked, "question")} will be asked`, times, each && `: ${each}`],
    ),
    reuse.map((note) => notice(note)),
    (kept > 0 || form.values.fresh) && form.box("fresh", FRESH),
    sheetNotices(form, sheets, preview),
    preview.warnings
      .filter((warning) => !warning.endsWith(`“${LABELS.sheet}”.`)) // Those have a button above.
      .map((warning) => notice(bare(name, warning))),
    fileNotes(name, preview.notes),
    found.map(filledIn),
    h("ol.first", questions.map(question)),
    fields.length > 0 && h("p.muted", `Each answer has: ${fields.join(", ")}.`),
  ];
}

function filledIn({ sheet, targets, columns }) {
  const places = Object.entries(targets).map(([name, letter]) =>
    [`${name} goes into ${letter}`, clip(columns[letter], 60)].filter(Boolean).join(": "),
  );
  return places.length > 0 && h("p.muted", `On ${sheet}, ${places.join(", and ")}.`);
}

const bare = (name, text) =>
  text.startsWith(name)
    ? text
        .slice(name.length)
        .replace(/^: /, "")
        .replace(/^, sheet/, "Sheet")
    : text;

export function fileNotes(name, notes) {
  const note = (text) => h("li", bare(name, text));
  return notes.length > 0 && h("ul.notes", notes.map(note));
}

function question({ sheet, row, question, targets, takes }) {
  const dropdowns = Object.entries(targets).filter(([, choices]) => choices.length);
  return h(
    "li",
    h("small", sheet ? `${sheet}, row ${row}` : `Row ${row}`),
    h("p.text", clip(question, QUESTION_CHARS)),
    dropdowns.map(([name, choices]) => h("small", `${name}: ${clip(choices.join(" | "), 200)}`)),
    Object.entries(takes).map(([name, words]) => h("small", `${name}: ${clip(words, 200)}`)),
  );
}
