// Which of a workbook's sheets are read. One column of questions serves them all.

import { FILE_LABELS } from "../declared.js";
import { h } from "../frame/dom.js";
import { button, notice } from "../parts/parts.js";

export const sheetsRead = (form, preview) =>
  form.values.sheet ?? preview?.found.map(({ sheet }) => sheet) ?? [];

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

function readSheets(form, sheets, names) {
  const chosen = sheets.filter(({ sheet }) => names.includes(sheet));
  const has = ({ columns }) => columns.some(({ key }) => key === form.values.column);
  // A name that all of them have still holds. A letter may mean something else there.
  if (!chosen.every(has) || /^[A-Z]{1,3}$/.test(form.values.column))
    form.values.column = commonColumn(chosen);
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
  return form.box("sheet", {
    label: FILE_LABELS.sheet,
    hint:
      read.length > 1 &&
      "They need their questions under one name or letter. Otherwise, run each by itself.",
    parts: h("div.ticks", sheets.map(tick)),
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
    const fits = commonColumn([...read, each]);
    const names = fits ? [...read, each].map((one) => one.sheet) : [sheet];
    return notice(
      `The sheet “${sheet}” seems to hold questions too, and is left out.`,
      !fits && "They stand in another column, so it needs a batch of its own.",
      button(`Read “${sheet}” ${fits ? "too" : "instead"}`, () => readSheets(form, sheets, names)),
    );
  });
}
