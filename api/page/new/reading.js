// The boxes for how a file is read: its sheets, its columns, and the cells to fill in.

import { LABELS } from "../declared.js";
import { h } from "../frame/dom.js";
import { options } from "../parts/boxes.js";
import { clip } from "../parts/format.js";
import { button } from "../parts/parts.js";
import { choiceOn, isForEach, sheetBox, sheetsRead } from "./sheets.js";

export const OF_ONE_FILE = [
  "sheet",
  "column",
  "expected",
  "header_row",
  "rows",
  "where",
  "encoding",
  "into",
  "overwrite",
  "report",
  "no_report",
  "sampled",
];

const SPARE_COLUMNS = 3;
const MOST_CHIPS = 30;

export function readingBoxes(form, sheets, preview) {
  const box = (name, spec) => form.box(name, { label: LABELS[name], ...spec });
  const read = sheetsRead(form, preview);
  const { columns = [], sheet } = sheets.find((each) => each.sheet === read[0]) ?? sheets[0] ?? {};
  // The option's value is the column's letter if that is what was chosen, as for several sheets.
  const keyOf = ({ key, letter }, name) => (form.values[name] === letter ? letter : key);
  const choicesFor = (name) => columns.map((each) => [keyOf(each, name), describe(each, sheet)]);
  const hasTemplate = Boolean(form.values.template?.trim());
  const found =
    !form.values.column && columns.find(({ letter }) => letter === preview?.found[0].asked[0]);
  const none = hasTemplate
    ? "The template makes the question"
    : found
      ? `Found: ${describe(found, sheet)}`
      : "Choose one";
  const each = isForEach(form.values.column) && sheets.filter((one) => read.includes(one.sheet));
  return [
    sheets.length > 1 && sheetBox(form, sheets, read),
    h(
      "div.columns",
      each && !hasTemplate
        ? columnsBox(form, each)
        : box("column", {
            kind: "choice",
            choices: choicesFor("column"),
            placeholder: none,
            disabled: hasTemplate,
          }),
      box("expected", {
        kind: "choice",
        choices: choicesFor("expected"),
        placeholder: "None",
        hint: "To score the answers against.",
      }),
    ),
    box("template", {
      kind: "lines",
      hint: "To make each question from several columns. Name them in braces.",
      below: placeholders(form, columns),
    }),
    sheet && targetsBox(form, each || [{ columns }]),
    form.fold("More about the file", () =>
      h(
        "div.columns",
        box("header_row", { kind: "whole", hint: "If it is not found. 0 if there is none." }),
        box("rows", { hint: "Ask only these, as in 5-40,52." }),
        box("where", { hint: "Ask only where this holds, as in total > 100." }),
        !sheet && box("encoding", { placeholder: "UTF-8", hint: "Such as cp1252." }),
        form.values.into && [
          box("overwrite", { kind: "checkbox", hint: "Also fill cells that hold a value." }),
          box("report", {
            kind: "choice",
            choices: [["inside", "A sheet in the filled workbook"]],
            placeholder: "A file of its own",
            hint: "It has each cell’s status, cost and quotations.",
            disabled: Boolean(form.values.no_report),
          }),
          box("no_report", { kind: "checkbox", hint: "Write none." }),
        ],
      ),
    ),
  ];
}

function describe({ letter, name, example }, sheet) {
  const words = name || (example ? `“${clip(example, 40)}”` : "empty");
  return sheet || !name ? `${letter}: ${words}` : words;
}

function columnsBox(form, sheets) {
  const chosen = form.values.column;
  const line = ({ sheet, columns }) =>
    select(
      `Question column on ${sheet}`,
      columns.map((column) => [column.key, `${sheet}, ${describe(column, true)}`]),
      `Choose one on ${sheet}`,
      chosen[sheet],
      (key) => form.set("column", { ...chosen, [sheet]: key }),
    );
  function read() {
    const keys = sheets.map(({ sheet }) => chosen[sheet]);
    if (!keys.every(Boolean)) throw new Error("Choose one on each sheet.");
    return keys;
  }
  return form.box("column", { label: LABELS.column, read, parts: sheets.map(line) });
}

function select(label, choices, none, value, onpick) {
  const oninput = ({ target }) => onpick(target.value);
  return h("select", { value, "aria-label": label, oninput }, options(choices, none, value));
}

function placeholders(form, columns) {
  const chip = ({ name }) => {
    function onclick({ target }) {
      const area = target.form.elements.template;
      area.setRangeText(`{${name}}`, area.selectionStart, area.selectionEnd, "end");
      form.set("template", area.value);
      area.focus();
    }
    return h(
      "button.chip",
      { type: "button", onclick, "aria-label": `Add {${name}} to the template` },
      `{${clip(name, 30)}}`,
    );
  };
  return h(
    "div.ticks",
    columns
      .filter(({ name }) => name)
      .slice(0, MOST_CHIPS)
      .map(chip),
  );
}

/**
 * `values.into` is a list of `[name, column]`, or nothing if the answers get new columns.
 * `sheets` are those that each have columns of their own, or one with no name that stands for all.
 */
function targetsBox(form, sheets) {
  const targets = form.values.into;
  const set = (changed) => form.set("into", changed?.length ? changed : null);

  function line([name, column], at) {
    const change = (...pair) => set(targets.with(at, pair));
    const chosen = Object.fromEntries(sheets.map(({ sheet }) => [sheet, choiceOn(sheet, column)]));
    const place = ({ sheet, columns }) =>
      select(
        `Column for ${name || "it"}${sheet ? ` on ${sheet}` : ""}`,
        targetChoices(columns, sheet),
        sheet ? `None on ${sheet}` : "Choose a column",
        chosen[sheet],
        (key) => change(name, sheet ? { ...chosen, [sheet]: key } : key),
      );
    return h(
      "div.target",
      h("input", {
        value: name,
        "aria-label": `What to fill in, ${at + 1}`,
        oninput: ({ target }) => change(target.value, column),
      }),
      h("span.muted", "into"),
      h("div.field", sheets.map(place)),
      button("Remove", () => set(targets.toSpliced(at, 1)), { "aria-label": `Remove ${name}` }),
    );
  }

  function read() {
    if (!targets) return undefined;
    const isPlaced = ([name, column]) =>
      name.trim() && sheets.some(({ sheet }) => choiceOn(sheet, column));
    if (!targets.every(isPlaced)) throw new Error("Give each a name and a column.");
    return sheets.map(({ sheet }) => {
      const pairs = targets.map(([name, column]) => [name, choiceOn(sheet, column)]);
      const placed = pairs.filter(([, column]) => column);
      if (!placed.length) throw new Error(`Choose a column on ${sheet}.`);
      return placed.map((pair) => pair.join("=")).join(", ");
    });
  }

  const onchange = () => set(!targets && [["answer", ""]]);
  const add = () =>
    set([...targets, [targets.some(([name]) => name === "comment") ? "" : "comment", ""]]);
  return form.box("into", {
    label: LABELS.into,
    hint: targets
      ? "The model answers each name. A cell’s dropdown or validation says what it takes. askq itself fills citations and needs_review."
      : "Otherwise the answers get new columns.",
    read,
    parts: [
      h(
        "label.tick",
        h("input", { type: "checkbox", checked: Boolean(targets), onchange }),
        "Write the answers into the workbook’s own cells",
      ),
      targets && [targets.map(line), h("div", button("Fill another column", add))],
    ],
  });
}

function targetChoices(columns, sheet) {
  const spare = Array.from({ length: SPARE_COLUMNS }, (_, n) => ({
    letter: letterOf(columns.length + n),
  }));
  // A header is followed from sheet to sheet. One like "a, b=c" would be read as two targets.
  const keyOf = ({ key, letter }) => (!key || /,[^,=]*=(?![^()]*\))|,$/.test(key) ? letter : key);
  const where = sheet ? `${sheet}, ` : "";
  return [...columns, ...spare].map((column) => [keyOf(column), where + describe(column, true)]);
}

const letterOf = (index) =>
  (index >= 26 ? letterOf(Math.floor(index / 26) - 1) : "") +
  String.fromCharCode(65 + (index % 26));
