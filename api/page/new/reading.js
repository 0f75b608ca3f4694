// The boxes for how a file is read: its sheets, its columns, and the cells to fill in.

import { LABELS } from "../declared.js";
import { h } from "../frame/dom.js";
import { button } from "../parts/parts.js";
import { listed } from "../parts/words.js";
import { nameChips, valuesOf } from "./names.js";
import { asksByColumn, choiceOn, columnBy, isForEach } from "./sheets.js";
import { describe, topOf } from "./top.js";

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
  "attach",
  "sampled",
];

/** `isFolder` if each of its files is a row. */
export function readingBoxes(form, sheets, { isFolder, attachBox }) {
  const { values } = form;
  const box = (name, spec) => form.box(name, { label: LABELS[name], ...spec });
  const fills = values.into || values.columns?.some(({ into }) => into);
  const headers = () => sheets.each(({ header }) => header);
  return [
    sheets.box(),
    !isFolder && gridBox(form, sheets),
    (sheets.isWorkbook || values.into) && targetsBox(form, sheets),
    !values.columns &&
      box("template", {
        kind: "lines",
        hint: isFolder
          ? "What to ask of each file, as in “What is the total of this invoice?”."
          : "To make each question from several columns. Name them in braces.",
        below: nameChips(sheets.names, "the template", (name) =>
          form.insert("template", `{${name}}`),
        ),
      }),
    (values.expected || !(values.columns || isFolder)) &&
      h("div.columns", expectedBox(form, sheets)),
    form.fold("More about the file", () =>
      h(
        "div.columns",
        box("where", { hint: "Ask only where this holds, as in total > 100." }),
        box("rows", { hint: "Ask only these, as in 5-40,52." }),
        isForEach(values.header_row)
          ? form.carry("header_row", headers)
          : box("header_row", { kind: "whole", hint: "If it is not in the grid. 0 for none." }),
        !sheets.isWorkbook && box("encoding", { placeholder: "UTF-8", hint: "Such as cp1252." }),
        !isFolder && attachBox(),
        fills && [
          box("overwrite", { kind: "checkbox", hint: "Also fill cells that hold a value." }),
          box("report", {
            kind: "choice",
            choices: [["inside", "A sheet in the filled workbook"]],
            placeholder: "A file of its own",
            hint: "It has each cell’s status, cost and quotations.",
            disabled: Boolean(values.no_report),
          }),
          box("no_report", { kind: "checkbox", hint: "Write none." }),
        ],
      ),
    ),
  ];
}

export function expectedBox(form, sheets) {
  const columns = (sheets.read[0]?.columns ?? []).filter((each) => each.name || each.example);
  const named = (column) => (sheets.isWorkbook || !column.name ? describe(column) : column.name);
  return form.box("expected", {
    label: LABELS.expected,
    kind: "choice",
    choices: columns.map((column) => [column.key, named(column)]),
    placeholder: "None",
    hint: "To score the answers against.",
  });
}

function gridBox(form, sheets) {
  const { values } = form;
  function read() {
    if (!asksByColumn(values) || !isForEach(values.column))
      return (asksByColumn(values) && values.column) || undefined;
    return sheets.each(({ sheet }) => {
      if (!values.column[sheet]) throw new Error(`Choose the question’s column on ${sheet}.`);
      return values.column[sheet];
    });
  }
  const picks = [
    sheets.read.some(({ header }) => header !== null) && "the row that names the columns",
    asksByColumn(values) && "the column of questions",
    values.into && "the columns to fill",
  ].filter(Boolean);
  return form.box("column", {
    label: asksByColumn(values) ? LABELS.column : "The file’s columns",
    hint: picks.length > 0 && `Click ${listed.format(picks)}.`,
    parts: sheets.read.map((sheet) => topOf(sheet, sheets, values)),
    read,
  });
}

/** `values.into` is a list of `[name, choice]`, or nothing if the answers get new columns. */
function targetsBox(form, sheets) {
  const { into: targets, columns } = form.values;
  const set = (changed) => form.set("into", changed?.length ? changed : null);

  function line([name, choice], at) {
    const place = (sheet) => {
      const column = columnBy(choiceOn(sheet.sheet, choice), sheet);
      return (
        column && (sheets.read.length > 1 ? `${column.letter} on ${sheet.sheet}` : describe(column))
      );
    };
    const places = sheets.read.map(place).filter(Boolean).join(", ");
    return h(
      "div.target",
      h("input", {
        value: name,
        "aria-label": `What to fill in, ${at + 1}`,
        oninput: ({ target }) => set(targets.with(at, [target.value, choice])),
      }),
      h("span.muted", places ? `into ${places}` : "Click its column in the grid."),
      button("Remove", () => set(targets.toSpliced(at, 1)), { "aria-label": `Remove ${name}` }),
    );
  }

  function textOn(sheet) {
    // A header like "a, b=c" would be read as two targets.
    const safe = (key) =>
      (/,[^,=]*=(?![^()]*\))|,$/.test(key) && columnBy(key, sheet)?.letter) || key;
    const pairs = targets.map(([name, choice]) => [name, safe(choiceOn(sheet.sheet, choice))]);
    const placed = pairs.filter(([, key]) => key);
    if (!placed.length) throw new Error(`Choose a column to fill on ${sheet.sheet}.`);
    return placed.map((pair) => pair.join("=")).join(", ");
  }

  function read() {
    if (!targets) return undefined;
    const isPlaced = ([name, choice]) =>
      name.trim() && sheets.read.some(({ sheet }) => choiceOn(sheet, choice));
    if (!targets.every(isPlaced)) throw new Error("Give each a name, and a column in the grid.");
    return sheets.each(textOn);
  }

  const usual = columns ? columns.flatMap(valuesOf) : ["answer", "comment"];
  const next = usual.find((name) => !targets?.some(([taken]) => taken === name)) ?? "";
  const onchange = () => set(!targets && [[next, ""]]);
  const meaning = columns
    ? "Each name is one of the job’s columns, or a field of one."
    : "The model answers each name. A cell’s dropdown or validation says what it takes. askq itself fills citations and needs_review.";
  return form.box("into", {
    label: LABELS.into,
    hint: targets ? meaning : "Otherwise the answers get new columns.",
    read,
    parts: [
      h(
        "label.tick",
        h("input", { type: "checkbox", checked: Boolean(targets), onchange }),
        "Write the answers into the workbook’s own cells",
      ),
      targets && [
        targets.map(line),
        h(
          "div",
          button("Fill another column", () => set([...targets, [next, ""]])),
        ),
      ],
    ],
  });
}
