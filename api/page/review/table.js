// The table of rows. One is current: it is shown whole, and keys act on it.

import { h } from "../frame/dom.js";
import { columnsOf, details } from "./cells.js";
import { Current } from "./current.js";
import { passagesOf } from "./passages.js";

/** `turn(by)` goes to another page, and `goTo(row)` to the one that begins at a row of the file. */
export function reviewTable(view, finder, { turn, goTo }) {
  const current = new Current(view, finder, { shortcut, reveal, goTo, onDone: () => move(1) });
  const passages = passagesOf(view);

  function move(by) {
    const next = finder.page.items[current.at < 0 ? 0 : current.at + by];
    current.select(next);
    if (!next) current.selectAfter(turn(by), (rows) => rows.at(by > 0 ? 0 : -1));
  }

  function shortcut({ key, target }) {
    const [j, k] = [() => move(1), () => move(-1)];
    const onARow = { ArrowDown: j, ArrowUp: k, Enter: () => current.open("edit") };
    return (target.matches("tbody") && onARow[key]) || { j, k }[key];
  }

  function line(row, columns, isTabStop) {
    const isCurrent = row === current.run;
    const choose = () =>
      isCurrent || (current.actions.mayLeave() && current.select(row, { focus: false }));
    const attributes = {
      key: row.id,
      class: isCurrent && "current",
      "data-focus": isCurrent,
      tabindex: isTabStop ? 0 : -1,
      "aria-label": `Row ${row.file_row}`,
      onclick: ({ target }) => target.closest("a") || choose(),
      onfocus: ({ target }) => target.matches(":active") || choose(), // A click must land first.
    };
    const cell = ({ label, kind, of }) =>
      h("td", { class: kind, "data-label": label }, of(row, isCurrent));
    const transcript = h("a.button", { href: `#/runs/${row.id}` }, "Transcript");
    const more = isCurrent && [
      passages(row),
      details(row, finder.page, columns),
      current.actions.render() ?? h("div.actions", current.buttons(), transcript),
    ];
    return h(
      "tbody",
      attributes,
      h("tr", columns.map(cell)),
      more && h("tr.more", h("td", { colspan: columns.length }, h("div", more))),
    );
  }

  function render(batch) {
    const columns = columnsOf(finder.page, batch);
    const head = columns.map(({ label, kind }) => h("th", { scope: "col", class: kind }, label));
    const stop = Math.max(current.at, 0);
    const lines = finder.page.items.map((row, at) => line(row, columns, at === stop));
    return h(
      "div.wide",
      { "aria-busy": `${finder.isOutdated}` },
      h("table.rows.labelled", h("thead", h("tr", head)), lines),
    );
  }

  return { current, render, keys: () => ({ j: "next", k: "previous" }) };
}

function reveal() {
  const element = document.querySelector("tbody.current");
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "nearest" });
}
