// Auditing a batch: drawing a random sample of its answers, and marking each with one key.

import { isOpen } from "../batch/progress.js";
import { get, send } from "../frame/api.js";
import { inBackground } from "../frame/background.js";
import { byWhom } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { Form } from "../parts/form.js";
import { count, number, titleOf } from "../parts/format.js";
import { badge, bar, button, card, empty, heading, notice } from "../parts/parts.js";
import { structured } from "../parts/structured.js";
import { rowActions } from "../review/editor.js";
import { lastViewOf } from "../review/panel.js";
import { passagesOf } from "../review/passages.js";
import { isShortcut } from "../review/shortcuts.js";
import { earlierTurn } from "../run/screen.js";
import { figures } from "./figures.js";
import { Sample } from "./sample.js";

const KEYS = { y: "Right", n: "Wrong", e: "Correct it", s: "Skip", b: "Back" };
const SIZE = {
  label: "Answers to draw",
  kind: "whole",
  least: 1,
  most: 5000,
  required: true,
  focus: true,
  hint: "Choose first, since a sample is fixed once drawn. If 95% are right, 100 tell that to within about 5 points, and 400 to within about 2.",
};

export function auditScreen(view, id) {
  const path = `/batches/${id}`;
  const form = new Form(view.redraw, { size: "100" });
  const passages = passagesOf(view);
  const auditsOf = inBackground(view, () => get(`${path}/audit`), 300);
  const actions = rowActions(view, {
    onChanged: (run) =>
      sample.edited(sample.rows.find((row) => row.id === run.id)).then(view.redraw),
    onClosed: (isDone) => goTo(at + isDone),
    onReturn(_, row) {
      goTo(sample.rows.indexOf(row));
      correct();
    },
  });
  let batch, sample, loading;
  let at = 0;

  async function load() {
    batch = await get(path);
    const column = batch.columns.find((name) => name === view.query.column);
    const key = JSON.stringify([column, batch.ended_at]);
    if (loading?.key !== key) loading = { key, sample: new Sample(id, column).load() };
    const mine = loading;
    const loaded = await mine.sample.catch((problem) => {
      mine.key = null;
      throw problem;
    });
    if (mine === loading && loaded !== sample) [sample, at] = [loaded, firstUnmarked(loaded.rows)];
    return {};
  }

  async function draw({ size }) {
    await send("POST", `${path}/audit`, { size, column: sample.column });
    loading = null;
    await view.refresh();
    goTo(at);
  }

  function goTo(place) {
    if (!actions.mayLeave()) return;
    at = Math.min(Math.max(place, 0), sample.rows.length);
    view.redraw();
    const element = document.querySelector(".drawn");
    element?.focus({ preventScroll: true });
    if (element?.getBoundingClientRect().top < 0) element.scrollIntoView();
  }

  function mark(right) {
    if (!sample.rows[at]) return;
    sample.mark(sample.rows[at], right).then(view.redraw);
    goTo(at + 1);
  }

  const correct = () => sample.rows[at] && actions.open("edit", batch, sample.rows[at]);
  const acts = {
    y: () => mark(true),
    n: () => mark(false),
    e: correct,
    s: () => goTo(at + 1),
    b: () => goTo(at - 1),
  };

  function onkeydown(event) {
    const act = acts[{ ArrowRight: "s", ArrowLeft: "b" }[event.key] ?? event.key.toLowerCase()];
    if (!act || !isShortcut(event) || actions.isOpen() || !sample?.rows.length) return;
    event.preventDefault();
    if (!event.repeat) act(); // A key that is held down has read nothing.
  }

  function columns() {
    const chip = (column) => {
      const onclick = () => actions.mayLeave() && view.go({ column });
      const isOn = column === sample.column;
      return h("button.chip", { "aria-pressed": `${isOn}`, onclick }, column ?? "Each column");
    };
    const all = [undefined, ...batch.columns];
    return (
      all.length > 2 && h("div.actions", { role: "group", "aria-label": "Column" }, all.map(chip))
    );
  }

  function drawing() {
    const of = sample.column ?? (batch.columns.length > 1 ? "each column" : "the answers");
    return card(
      `Draw a sample of ${of}`,
      null,
      form.render(draw, () => form.box("size", SIZE), h("button.button.primary", "Draw")),
    );
  }

  function answer(row) {
    const said = `Marked ${row.right ? "right" : "wrong"}${byWhom(row.marked_by)}`;
    const buttons = Object.entries(KEYS).map(([key, label]) =>
      button([label, " ", h("kbd.keys", { "aria-hidden": "true" }, key)], acts[key], {
        "aria-keyshortcuts": key,
      }),
    );
    return [
      h(
        "header",
        h(
          "h2",
          { "aria-live": "polite" },
          `${number(at + 1)} of ${number(sample.rows.length)}: ${titleOf(row)}`,
        ),
        row.right !== null && badge(row.right ? "succeeded" : "failed", said),
      ),
      row.earlier.map(earlierTurn),
      h(
        "div",
        h("h2", "Question"),
        h("p.text", row.question),
        row.files.length > 0 && h("small", `With ${row.files.join(", ")}`),
      ),
      h(
        "div.outcome",
        h("h2", row.edited ? `Answer, as edited${byWhom(row.edited_by)}` : "Answer"),
        row.answer ? structured(row.answer) : h("p.muted", "It is empty."),
        passages(row),
      ),
      actions.render() ?? h("footer.actions.pinned", buttons),
    ];
  }

  function ending(left) {
    const back = button("Back", acts.b);
    const onward = left
      ? button("Go to the first", () => goTo(firstUnmarked(sample.rows)), { class: "primary" })
      : h("a.button.primary", { href: lastViewOf(id) }, "Back to the batch");
    return [
      h(
        "header",
        h("h2", left ? `${count(left, "answer")} still to mark` : "Every answer is marked"),
      ),
      h("footer.actions", back, onward),
    ];
  }

  function marking() {
    const { rows, refused } = sample;
    const marked = (right) => rows.filter((row) => row.right === right).length;
    const parts = [
      ["succeeded", marked(true)],
      ["failed", marked(false)],
    ];
    const done = `${number(rows.length - marked(null))} of ${number(rows.length)} marked`;
    const [first] = refused;
    const again = first && button("Go back to it", () => goTo(rows.indexOf(first[0])));
    return [
      h("div.marked", bar(done, rows.length, parts), h("small", done)),
      actions.refusals(),
      first &&
        h(
          "div",
          { role: "alert" },
          notice(`${count(refused.size, "mark")} could not be saved.`, first[1], again),
        ),
      h(
        "section.card.exchange.drawn",
        { "aria-label": "Drawn answer", tabindex: -1 },
        rows[at] ? answer(rows[at]) : ending(marked(null)),
      ),
    ];
  }

  function render() {
    const above = { href: lastViewOf(id), label: batch.name || id };
    if (isOpen(batch)) {
      const why = "A sample must be of all answers. Let the batch finish, or cancel the rest.";
      return [heading({ above, title: "Audit" }), empty("Not all answers are in", why)];
    }
    const audits = auditsOf(loading?.key, sample.taken, sample.rows.length).value?.items;
    const shown = audits?.filter(({ column }) => !sample.column || column === sample.column);
    return h(
      "div.screen.narrow",
      heading({ above, title: "Audit", actions: columns() }),
      sample.rows.length ? marking() : drawing(),
      shown?.length > 0 &&
        h("section.card.summary", { "aria-label": "Figure" }, figures(id, shown)),
    );
  }

  document.addEventListener("keydown", onkeydown, { signal: view.signal });
  return { load, render };
}

function firstUnmarked(rows) {
  const at = rows.findIndex(({ right }) => right === null);
  return at < 0 ? rows.length : at;
}
