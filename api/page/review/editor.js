// Editing an answer, or asking its question again, in place.

import { queued } from "../batch/steering.js";
import { send } from "../frame/api.js";
import { h } from "../frame/dom.js";
import { toast } from "../frame/toast.js";
import { Draft, newKey } from "../new/draft.js";
import { Form } from "../parts/form.js";
import { capitalized } from "../parts/format.js";
import { button } from "../parts/parts.js";
import { fieldsIn } from "../parts/structured.js";
import { wholeAnswer } from "./cells.js";

const NOTE = {
  label: "Note for the model",
  kind: "lines",
  hint: "It is asked again from the start, and shown this note with its earlier answer.",
};
const SHAPES = {
  integer: [/^-?(0|[1-9]\d*)$/, "Give a whole number, with no zeros in front."],
  number: [/^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i, "Give a number, as in 7 or 0.50."],
  date: [/^\d{4}-\d\d-\d\d$/, "Give a date, as in 2031-12-31."],
  array: [
    { test: (text) => fieldsIn(`{"a":${text}}`)?.a.startsWith("[") },
    'Give a list, as in ["a", "b"].',
  ],
  object: [{ test: fieldsIn }, 'Give JSON, as in {"a": 1}.'],
};

export const hasEnded = ({ status }) => status !== "queued" && status !== "running";
export const mayRedo = (run) =>
  hasEnded(run) && (run.reason !== "skipped" || run.needs_review.includes("outdated"));

/** `onChanged` gets the run, and `onClosed` whether anything was done. */
export function rowActions(view, { onChanged, onClosed }) {
  let opened = null;

  function close(isDone) {
    opened = null;
    onClosed(isDone);
  }

  function open(kind, batch, row) {
    if (kind === "redo" && !mayRedo(row)) return;
    if (!mayLeave()) return;
    opened = kind === "redo" ? redoing(view, batch, row) : editing(view, row);
    const draft = Draft.named(`${kind} ${row.id}`);
    Object.assign(opened, { kind, row, draft, atFirst: { ...opened.form.values } });
    Object.assign(opened.form.values, draft.values);
    if (unsaved().length) toast("This is what you had typed and not saved. Cancel drops it.");
    draft.clear();
    view.redraw();
    focus();
  }

  const unsaved = () =>
    Object.entries(opened?.form.values ?? {}).filter(([box, text]) => text !== opened.atFirst[box]);

  /** For when its row goes out of sight. What was typed is there when it is opened again. */
  function putAside() {
    if (unsaved().length) {
      const { kind, row, draft } = opened;
      Object.assign(draft.values, Object.fromEntries(unsaved()));
      draft.save();
      toast(`Not saved yet. ${capitalized(kind)} row ${row.file_row} again to go on with it.`);
    }
    opened = null;
  }

  async function submit(values) {
    const sent = opened;
    onChanged(await sent.act(values));
    if (opened === sent) close(true);
    else sent.draft.clear();
    view.refresh();
  }

  /** Not while that would lose what was typed. */
  function mayLeave() {
    if (unsaved().length) {
      toast("Save or cancel the open edit first.");
      focus();
      return false;
    }
    opened = null;
    return true;
  }

  const focus = () => document.querySelector(".editor :is(textarea, input, select)")?.focus();

  function render() {
    if (!opened) return null;
    const { form, boxes, label } = opened;
    const buttons = [
      h("button.button.primary", label),
      button("Cancel", () => close(false)),
      h("small.keys", "Ctrl+Enter, or Esc to cancel"),
    ];
    const onkeydown = ({ key }) => {
      if (key === "Escape") close(false);
    };
    return h("div.editor", { onkeydown }, form.render(submit, boxes, buttons));
  }

  view.signal.addEventListener("abort", putAside);
  addEventListener("pagehide", putAside, { signal: view.signal });
  return { open, render, mayLeave, putAside, isOpen: () => opened !== null };
}

function redoing(view, batch, row) {
  const form = new Form(view.redraw, { note: "" });
  const hint = row.edited ? `${NOTE.hint} The edit is dropped.` : NOTE.hint;
  async function act(note) {
    const once = { "Idempotency-Key": (form.values.key ??= newKey()) }; // It is kept with the note.
    const run = await send("POST", `/runs/${row.id}/redo`, note, once);
    await queued(batch, `row ${row.file_row}`);
    return run;
  }
  return { form, act, label: "Ask again", boxes: () => form.box("note", { ...NOTE, hint }) };
}

function editing(view, row) {
  const { fields } = row;
  const answer = wholeAnswer(row) ?? "";
  const typed = fieldsIn(answer) ?? {};
  // Boxes go by number, since a field may have any name.
  const before = fields.length
    ? fields.map(({ name }) => typed[name]?.replace(/^null$/, "") ?? "")
    : [answer];
  const form = new Form(
    view.redraw,
    Object.fromEntries(before.map((text, at) => [`field ${at}`, text])),
  );
  const now = (at) => form.values[`field ${at}`];

  function box({ name, type, format, choices }, at) {
    const listed = row.choices[name] ?? choices ?? (type === "boolean" ? [true, false] : null);
    const [shape, advice] = SHAPES[format] ?? SHAPES[type] ?? [];
    function read() {
      if (shape && now(at).trim() && !shape.test(now(at).trim())) throw new Error(advice);
    }
    const how = listed
      ? {
          kind: "choice",
          choices: listed.filter((each) => each !== null).map(String),
          placeholder: "Empty",
        }
      : { kind: shape ? "text" : "lines" };
    return form.box(`field ${at}`, { label: name, read, ...how });
  }

  async function act() {
    const changed = fields
      .map(({ name }, at) => [name, now(at)])
      .filter(([, text], at) => text !== before[at]);
    if (!answer && !before.some((_, at) => now(at).trim()))
      throw new Error("Write an answer first.");
    return send("PUT", `/runs/${row.id}/answer`, {
      answer: fields.length ? Object.fromEntries(changed) : now(0),
    });
  }

  const boxes = () =>
    fields.length ? h("div.columns", fields.map(box)) : box({ name: "Your answer" }, 0);
  return { form, act, label: "Save", boxes };
}
