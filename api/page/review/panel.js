// A batch's rows for review: filters, search and pages, all of which live in the address.

import { sumOf } from "../batch/progress.js";
import { h } from "../frame/dom.js";
import { gridTable } from "../grid/table.js";
import { number } from "../parts/format.js";
import { button, card } from "../parts/parts.js";
import { whyEnded } from "../parts/words.js";
import { Finder } from "./finder.js";
import { keyList } from "./shortcuts.js";
import { reviewTable } from "./table.js";

const TYPING_MS = 150;
const SLOW_MS = 200;

/** Where a batch was last looked at, with its filter and page. */
export const lastViewOf = (id) => sessionStorage.getItem(`view ${id}`) ?? `#/batches/${id}`;

export function reviewPanel(view, id) {
  const finder = new Finder(view, id);
  let table;
  let typing = null;
  let isTurning = false;

  /** `pages` holds the cursor of each page that led here. */
  function place() {
    const { pages, at, ...filter } = view.query;
    return { filter, at, trail: pages?.split(".") ?? [] };
  }

  const showOf = (batch, filter) =>
    filter.show ?? (batch.held && !filter.reason && !filter.status ? "sample" : "all");

  function load(batch) {
    table ??= (batch.columns.length ? gridTable : reviewTable)(view, finder, { turn, goTo });
    const { filter, at, trail } = place();
    sessionStorage.setItem(`view ${id}`, location.hash);
    const query = { ...filter, show: showOf(batch, filter), at, cursor: trail.at(-1) };
    return finder.load(batch, query).catch((problem) => {
      if (problem.status !== 422) throw problem;
      view.go({}, { replace: true }); // The address was mistyped.
    });
  }

  /** Resolves to whether it went. */
  const go = async (query) => table.current.actions.mayLeave() && leaveFor(query);

  /** An open edit is put aside. */
  async function leaveFor(query, how) {
    finder.forget();
    isTurning = true;
    const going = view.go(query, how);
    const slow = setTimeout(view.redraw, SLOW_MS); // The old rows are then dimmed.
    await going.finally(() => (isTurning = false));
    clearTimeout(slow);
    return true;
  }

  const goTo = (fileRow) => table.current.selectAfter(go({ show: "all", at: fileRow }));

  function reveal(hasGone) {
    const filters = hasGone && document.querySelector(".filters");
    if (!filters) return;
    filters.parentNode.scrollIntoView();
    filters.querySelector("[aria-pressed=true]")?.focus({ preventScroll: true });
  }

  /** By 1 or -1. Resolves to whether there was such a page. */
  async function turn(by) {
    const { filter, at, trail } = place();
    const { next, items, isSearching } = finder.page;
    if (isTurning) return false;
    if (by > 0 ? !next || isSearching : !trail.length && !at) return false;
    if (by > 0) return go({ ...filter, at, pages: [...trail, next].join(".") });
    if (trail.length) return go({ ...filter, at, pages: trail.slice(0, -1).join(".") });
    return go({ ...filter, at: Math.max((items[0]?.file_row ?? at) - finder.lines, 0) });
  }

  function isFiltered() {
    const { show = "all", reason, status, search } = view.query;
    return !["all", "sample"].includes(show) || Boolean(reason || status || search);
  }

  function columnChoice({ columns }) {
    const { filter } = place();
    const onchange = ({ target }) => go({ ...filter, column: target.value }).then(view.redraw);
    return h(
      "select",
      { "aria-label": "In column", value: filter.column ?? "", onchange },
      h("option", { value: "" }, "In any column"),
      columns.map((name) => h("option", { value: name }, `In ${name}`)),
    );
  }

  function filters(batch, columns) {
    const { counts, total, held, sample } = batch;
    const unsuccessful = counts.stopped + counts.failed + counts.cancelled;
    const doubted = Math.max(batch.needs_review, batch.runs_with_tool_errors);
    const { filter } = place();
    const chip = (label, size, wanted, tone) => {
      const isOn =
        (wanted.show ?? "all") === showOf(batch, filter) &&
        wanted.reason === filter.reason &&
        wanted.status === filter.status;
      const onclick = () => go({ ...wanted, search: filter.search, column: filter.column });
      const attributes = { key: label, class: tone, "aria-pressed": `${isOn}`, onclick };
      return (
        (size !== 0 || isOn) &&
        h("button.chip", attributes, label, " ", size && !filter.column && h("b", number(size)))
      );
    };
    return h(
      "div.filters",
      { role: "group", "aria-label": "Filter", class: columns.length > 0 && "of-cells" },
      held > 0 && chip("Sample", sample * finder.width || total - held, { show: "sample" }),
      chip("All", total, { show: "all" }),
      chip("Did not succeed", unsuccessful, { show: "unsuccessful" }, "failed"),
      chip("Wrong", batch.graded - batch.correct, { show: "wrong" }, "failed"),
      chip("Needs review", doubted, { show: "needs_review" }, "stopped"),
      chip("Outdated", sumOf(columns, "outdated"), { show: "outdated" }, "stopped"),
      batch.status === "running" && [
        chip("Succeeded", counts.succeeded, { status: "succeeded" }, "succeeded"),
        chip("Running", counts.running || null, { status: "running" }, "running"),
      ],
      filter.reason && chip(whyEnded(filter.reason), null, { reason: filter.reason }),
      columns.length > 1 && (isFiltered() || filter.column) && columnChoice(batch),
    );
  }

  function searchBox() {
    function search(text) {
      const { filter } = place();
      clearTimeout(typing?.timer);
      typing = null;
      if (view.signal.aborted) return;
      return leaveFor({ ...filter, search: text }, { replace: Boolean(filter.search) });
    }
    function oninput({ target }) {
      clearTimeout(typing?.timer);
      typing = { text: target.value, timer: setTimeout(search, TYPING_MS, target.value) };
    }
    function onkeydown(event) {
      if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
      event.preventDefault();
      const searching = typing || finder.isOutdated ? search(event.target.value) : true;
      table.current.selectAfter(Promise.resolve(searching));
    }
    return h("input.search", {
      type: "search",
      maxlength: 500,
      value: typing?.text ?? view.query.search ?? "",
      oninput,
      onkeydown,
      onfocus: view.redraw,
      onblur: () => setTimeout(view.redraw),
      placeholder: "Search",
      "aria-label": "Search questions and answers",
    });
  }

  function jump() {
    const onsubmit = (event) => {
      event.preventDefault();
      goTo(event.target.elements.row.valueAsNumber);
    };
    const label = { placeholder: "Go to row", "aria-label": "Go to row" };
    return h(
      "form.jump",
      { onsubmit },
      h("input", { name: "row", type: "number", min: 1, max: 1e7, required: true, ...label }),
    );
  }

  function footer(batch, remark) {
    const { next, isSearching, items } = finder.page;
    const { trail, at } = place();
    const isFirst = !trail.length && !at;
    const pager = (label, by, disabled) => button(label, () => turn(by).then(reveal), { disabled });
    const rows = (runs) => number(Math.floor(runs / finder.width));
    const said = isSearching && `Looked through ${rows(next - 1)} of ${rows(batch.total)} rows…`;
    const isInSearch = document.activeElement.matches("input.search");
    const keys = () =>
      isInSearch
        ? { Enter: "to the first row found" }
        : { ...table.keys(isFiltered()), ...table.current.keys() };
    return h(
      "footer.actions.pinned",
      table.current.actions.refusals(),
      remark && h("div.refusals", remark),
      h("span.muted", { role: "status" }, said || (items.length > 0 && keyList(keys()))),
      !(isFirst && (!next || isSearching)) && [
        pager("Previous", -1, isFirst),
        pager("Next", 1, !next || isSearching),
      ],
    );
  }

  function render(batch, columns, remark) {
    if (!finder.page) return null;
    table.current.follow(batch);
    return card(
      "Rows",
      h("div.finding", searchBox(), batch.total > finder.lines * finder.width && jump()),
      filters(batch, columns),
      finder.page.items.length
        ? table.render(batch, columns, isFiltered())
        : h("p.blank", finder.page.isSearching ? "Searching…" : "No rows match."),
      footer(batch, remark),
    );
  }

  const showOnly = (wanted) => go(wanted).then(reveal);
  return { load, render, showOnly, changes: () => finder.changes };
}
