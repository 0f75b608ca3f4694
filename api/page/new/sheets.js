// Which of a workbook's sheets are read, and whether one choice of columns serves them all.

import { LABELS } from "../declared.js";
import { h } from "../frame/dom.js";
import { button, notice } from "../parts/parts.js";

export const sheetsRead = (form, preview) =>
  form.values.sheet ?? preview?.found.map(({ sheet }) => sheet) ?? [];

/** A choice of a column is one for all sheets, or an object that has one for each. */
export const isForEach = (choice) => Boolean(choice) && typeof choice === "object";
export const choiceOn = (sheet, choice) => (isForEach(choice) ? choice[sheet] : choice) ?? "";

const likelyIn = ({ columns, questions }) => columns.find(({ key }) => key === questions);

/** The name or letter under which all of these seem to have their questions, if there is one. */
function commonColumn(sheets) {
  const likely = sheets.map(likelyIn).filter(Boolean);
  const shared = (by) => likely.every((each) => each[by] === likely[0][by]) && likely[0]?.[by];
  return shared("key") || shared("letter") || undefined;
}

/** For a file whose header names no column of questions. The preview then shows what came of it. */
export function suggest({ values }, sheets) {
  const chosen = sheets.filter(({ sheet }) => values.sheet?.includes(sheet));
  const read = values.sheet ? chosen : sheets.filter(likelyIn).slice(0, 1);
  if (values.column || !(values.column = commonColumn(read))) return;
  if (read[0].sheet) values.sheet = read.map(({ sheet }) => sheet);
}

const likelyOnEach = (sheets) =>
  Object.fromEntries(sheets.map(({ sheet, questions }) => [sheet, questions ?? ""]));

function readSheets(form, sheets, names) {
  const chosen = sheets.filter(({ sheet }) => names.includes(sheet));
  const has = ({ columns }) => columns.some(({ key }) => key === form.values.column);
  // A name that all of them have still holds. A letter may mean something else there.
  if (isForEach(form.values.column) && chosen.length > 1)
    form.values.column = { ...likelyOnEach(chosen), ...form.values.column };
  else if (!chosen.every(has) || /^[A-Z]{1,3}$/.test(form.values.column))
    form.values.column =
      commonColumn(chosen) ?? (chosen.some(likelyIn) ? likelyOnEach(chosen) : undefined);
  form.set(
    "sheet",
    chosen.map(({ sheet }) => sheet),
  );
}

export function sheetBox(form, sheets, read) {
  const tick = ({ sheet }) => {
    const checked = read.includes(sheet);
    const others = read.filter((each) => each !== sheet);
    const onchange = () => readSheets(form, sheets, checked ? others : [...others, sheet]);
    return h("label.tick", h("input", { type: "checkbox", checked, onchange }), sheet);
  };
  const chosen = sheets.filter(({ sheet }) => read.includes(sheet));
  const checked = isForEach(form.values.column);
  const onchange = () => form.set("column", checked ? commonColumn(chosen) : likelyOnEach(chosen));
  return form.box("sheet", {
    label: LABELS.sheet,
    parts: [
      h("div.ticks", sheets.map(tick)),
      read.length > 1 &&
        h(
          "label.tick",
          h("input", { type: "checkbox", checked, onchange }),
          "Choose the columns for each sheet",
        ),
    ],
    read() {
      if (form.values.sheet?.length === 0) throw new Error("Choose at least one.");
      return form.values.sheet;
    },
  });
}

/** Of sheets that are left out, or whose questions seem to stand elsewhere. */
export function sheetNotices(form, sheets, preview) {
  const read = sheets.filter(({ sheet }) => sheetsRead(form, preview).includes(sheet));
  return sheets.filter(likelyIn).map((each) => {
    const { sheet } = each;
    const asked = preview.found.find((found) => found.sheet === sheet)?.asked;
    const { letter } = likelyIn(each);
    if (asked) {
      const isOdd = read.length > 1 && !form.values.template?.trim() && asked[0] !== letter;
      return (
        isOdd &&
        notice(
          `On “${sheet}”, column ${asked[0]} is asked, but the questions seem to be in ${letter}.`,
        )
      );
    }
    const names = [...read, each].map((one) => one.sheet);
    return notice(
      `The sheet “${sheet}” seems to hold questions too, and is left out.`,
      false,
      button(`Read “${sheet}” too`, () => readSheets(form, sheets, names)),
    );
  });
}
