// A job's cells, a row for each row and a column for each column. Keys act on the current one.

import { h } from "../frame/dom.js";
import { keepPlace, placeAt } from "../frame/place.js";
import { clip, number } from "../parts/format.js";
import { bar } from "../parts/parts.js";
import { Current } from "../review/current.js";
import { cellPanel, valueOf } from "./cell.js";
import { isOutdated, states } from "./states.js";

const CELL_CHARS = 200;
const SHORT_CHARS = 16;
/** The others are shown with an opened cell. */
const MOST_INPUTS = 3;

/** As `reviewTable`, whose place it takes. */
export function gridTable(view, finder, { turn, goTo }) {
  let { isOpened } = placeAt();
  const current = new Current(view, finder, { shortcut, reveal, goTo, onOpen: () => show(true) });
  const { mayLeave } = current.actions;
  const panel = cellPanel(view, { onClose: () => mayLeave() && show(false) });

  function reveal() {
    keepPlace({ isOpened });
    const element = document.querySelector(".cell.current");
    element?.focus({ preventScroll: true });
    element?.closest(".card").scrollIntoView({ block: "nearest" });
    element?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function show(isWanted, cell) {
    isOpened = isWanted;
    current.select(cell);
  }

  function down(by) {
    const next = finder.page.items[current.at < 0 ? 0 : current.at + by * finder.width];
    return next ? current.select(next) : turnPage(by);
  }

  function turnPage(by) {
    const place = Math.max(current.at, 0) % finder.width;
    current.selectAfter(turn(by), (cells) => cells.at(by > 0 ? place : place - finder.width));
  }

  function across(by) {
    const place = current.at % finder.width;
    const wanted = Math.min(Math.max(place + by, 0), finder.width - 1);
    current.select(finder.page.items[current.at - place + wanted]);
    if (place + by < 0) document.querySelector(".scroller").scrollLeft = 0; // The input stands there.
  }

  function nextFound() {
    const next = finder.page.items.slice(current.at + 1).find(finder.isFound);
    return next ? current.select(next) : current.selectAfter(turn(1));
  }

  function shortcut({ key, target }) {
    const onACell = {
      ArrowDown: () => down(1),
      ArrowUp: () => down(-1),
      ArrowRight: () => across(1),
      ArrowLeft: () => across(-1),
      End: () => across(finder.width),
      Home: () => across(-finder.width),
      PageDown: () => turnPage(1),
      PageUp: () => turnPage(-1),
      Enter: () => (isOpened ? current.open("edit") : show(true)),
    };
    const anywhere = {
      j: () => down(1),
      k: () => down(-1),
      n: nextFound,
      Escape: isOpened && (() => show(false)),
    };
    return (target.matches(".cell") && onACell[key]) || anywhere[key];
  }

  function render(batch, columns, isFiltered) {
    const [{ page, width }, { run: picked }] = [finder, current];
    const lines = Array.from({ length: page.items.length / width }, (_, at) =>
      page.items.slice(at * width, (at + 1) * width),
    );
    const inputs = inputColumns(page.columns, lines, columns);
    const inputsOf = (cell, line) =>
      line.filter(({ column }) => columns[line.indexOf(cell)].needs.includes(column));

    function drawn(cell, _, line) {
      const isCurrent = cell === picked;
      const attributes = {
        class: [isCurrent && "current", isFiltered && finder.isFound(cell) && "found"]
          .filter(Boolean)
          .join(" "),
        tabindex: cell === (picked ?? page.items[0]) ? 0 : -1,
        "aria-selected": `${isCurrent}`,
        "data-focus": isCurrent,
        onclick: () => (isCurrent && isOpened) || (mayLeave() && show(true, cell)),
        onfocus: ({ target }) =>
          isCurrent || target.matches(":active") || (mayLeave() && current.select(cell)),
      };
      const value = h(
        "span.clipped",
        { class: isOutdated(cell) && "old" },
        clip(valueOf(cell), CELL_CHARS).replace(/\n\s+/g, "\n"), // A blank line would be one of its three.
      );
      return h("td.cell", attributes, value, states(cell, inputsOf(cell, line)));
    }

    function row(line) {
      const [{ id, sheet, file_row, cells: given }] = line;
      return h(
        "tr",
        { key: id },
        h("th.number", { scope: "row" }, number(file_row), page.has_sheets && h("small", sheet)),
        inputs.map(({ at, kind }) =>
          h("td.input", { class: kind }, h("span.clipped", clip(given[at], CELL_CHARS))),
        ),
        line.map(drawn),
      );
    }

    function opened(cell, line = lines[Math.floor(current.at / width)]) {
      const how = { editor: current.actions.render(), buttons: current.buttons() };
      return panel({ cell, line, inputs: inputsOf(cell, line), columns, page, batch, ...how });
    }

    const head = h(
      "tr",
      h("th.number", { scope: "col" }, "Row"),
      inputs.map(({ name, kind }) => h("th.input", { scope: "col", class: kind }, name)),
      columns.map((column) => header(column, batch.total / width)),
    );
    return h(
      "div.grid",
      { "aria-busy": `${finder.isOutdated}` },
      h(
        "div.scroller",
        { key: page.items[0].id, tabindex: -1 }, // Another page begins at its top.
        h(
          "table.cells",
          { role: "grid", "aria-label": "Cells" },
          h("thead", head),
          h("tbody", lines.map(row)),
        ),
      ),
      isOpened && picked && opened(picked),
    );
  }

  const keys = (isFiltered) => ({
    "↑↓←→": "move",
    ...(isFiltered && { n: "next found" }),
    ...(isOpened ? { Esc: "close" } : { Enter: "open" }),
  });

  return { current, render, keys };
}

/** The file's first column, and before any other those that the questions name. */
function inputColumns(names, lines, columns) {
  const texts = (at) => lines.map(([first]) => first.cells[at]);
  const isWanted = (at) => at === 0 || columns.some(({ ask }) => ask.includes(`{${names[at]}}`));
  const isShort = (at) => texts(at).every((text) => text.length <= SHORT_CHARS);
  return [...names.keys()]
    .filter((at) => texts(at).some(Boolean))
    .sort((a, b) => isWanted(b) - isWanted(a))
    .slice(0, MOST_INPUTS)
    .sort((a, b) => a - b)
    .map((at) => ({ at, name: names[at], kind: isShort(at) ? "short" : "long" }));
}

const unbroken = (words) => words.replaceAll(" ", "\u00a0");

function header({ name, ask, when, model, answered, left_empty, failed, without_input }, rows) {
  const said = [
    `${number(answered)} answered`,
    left_empty && `${number(left_empty)} skipped`,
    failed && `${number(failed)} failed`,
    without_input && `${number(without_input)} without input`,
  ];
  const parts = [
    ["succeeded", answered],
    ["cancelled", left_empty + without_input],
    ["failed", failed],
  ];
  const done = answered + left_empty + failed + without_input;
  return h(
    "th.column",
    { scope: "col", title: when ? `${ask}\nOnly when ${when}` : ask },
    h("strong", name),
    h("small", model),
    bar(`${number(done)} of ${number(rows)} done`, rows, parts),
    h("small", said.filter(Boolean).map(unbroken).join(", ")),
  );
}
