// Editing an answer, or asking its question again, in place.

import { maySteer } from "../batch/progress.js";
import { queued, retry } from "../batch/steering.js";
import { send } from "../frame/api.js";
import { h } from "../frame/dom.js";
import { toast } from "../frame/toast.js";
import { Draft, newKey } from "../new/draft.js";
import { Form } from "../parts/form.js";
import { capitalized, placeOf, titleOf } from "../parts/format.js";
import { button, notice } from "../parts/parts.js";
import { fieldsIn, textOf } from "../parts/structured.js";
import { isRetryable } from "../parts/words.js";
import { wholeAnswer } from "./cells.js";

const NOTE = {
  label: "Note for the model",
  kind: "lines",
  hint: "It is asked again from the start, and shown this note with its earlier answer.",
};
const CHANGED =
  "The answer has changed since you typed this. Read it above: saving puts yours in its place.";
const EMPTY = "That leaves the answer empty. Save again if you mean it.";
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
const mayRedo = (run, batch) =>
  maySteer(batch) &&
  hasEnded(run) &&
  run.reason !== "input_missing" &&
  (run.reason !== "skipped" || run.needs_review.includes("outdated"));
const mayRetry = (run, batch) =>
  mayRedo(run, batch) && run.status !== "succeeded" && isRetryable(run.reason);
const mayVouch = (run) =>
  Boolean(wholeAnswer(run)) && hasEnded(run) && (!run.edited || run.needs_review.length > 0);

/**
 * `onChanged` gets the run, `onClosed` whether anything was done, and `onReturn` the kind and the
 * row of a refused edit that is to be opened again.
 */
export function rowActions(view, { onChanged, onClosed, onReturn }) {
  let opened = null;
  const refused = new Map();

  function close(isDone) {
    opened = null;
    onClosed(isDone);
  }

  function open(kind, batch, row) {
    if (kind === "redo" && !mayRedo(row, batch)) return;
    if (!mayLeave()) return;
    opened = kind === "redo" ? redoing(view, batch, row) : editing(view, row);
    const draft = Draft.named(`${kind} ${row.id}`);
    const { version = row.version, ...typed } = draft.values;
    const isBehind = kind === "edit" && version !== row.version;
    Object.assign(opened, { kind, row, draft, isBehind, atFirst: { ...opened.form.values } });
    Object.assign(opened.form.values, typed);
    if (unsaved().length) toast("This is what you had typed and not saved. Cancel drops it.");
    draft.clear();
    refused.delete(row.id);
    view.redraw();
    focus();
  }

  const unsaved = ({ form, atFirst } = opened ?? {}) =>
    Object.entries(form?.values ?? {}).filter(([box, text]) => text !== atFirst[box]);

  /** What was typed is there when its row is opened again. */
  function keep(edit) {
    const { draft, row } = edit;
    Object.assign(draft.values, Object.fromEntries(unsaved(edit)), { version: row.version });
    draft.save();
  }

  /** For when its row goes out of sight. */
  function putAside() {
    if (unsaved().length) {
      keep(opened);
      const { kind, row } = opened;
      toast(`Not saved yet. ${capitalized(kind)} ${placeOf(row)} again to go on with it.`);
    }
    opened = null;
  }

  /** It closes before the reply comes, so that the next keys mean what the person expects. */
  async function submit(values) {
    const edit = opened;
    const sending = edit.act(values);
    keep(edit);
    close(true);
    try {
      onChanged(await sending);
      edit.draft.clear();
    } catch (problem) {
      keep(edit);
      refuse(edit.kind, edit.row, problem);
    }
    view.refresh();
  }

  async function vouch(row) {
    refused.delete(row.id);
    const sending = save(row, row.fields.length ? {} : row.answer, "Vouched for");
    await sending.then(onChanged, (problem) => refuse("edit", row, problem));
    if (!opened && !view.signal.aborted) onClosed(false);
    view.refresh();
  }

  /** `opening(kind)` opens the editor. */
  function buttons(batch, run, opening = (kind) => open(kind, batch, run)) {
    const again = view.doing(() => retry(batch, run, null, () => onChanged(run)));
    const title = "Take the answer as your own, just as it is";
    return [
      button("Edit", () => opening("edit")),
      mayVouch(run) && !opened && button("Vouch", () => vouch(run), { title }),
      mayRedo(run, batch) && button("Redo", () => opening("redo")),
      mayRetry(run, batch) && button("Retry", again, { class: "primary" }),
    ];
  }

  function refuse(kind, row, { message }) {
    const title = `${titleOf(row)} was not ${kind === "redo" ? "asked again" : "saved"}.`;
    const back = button("Go back to it", () => onReturn(kind, row));
    refused.set(row.id, notice(title, message, back));
    if (view.signal.aborted) toast(`${title} ${message}`);
    view.redraw();
  }

  /** They stay until their rows are opened again. */
  const refusals = () =>
    refused.size > 0 && h("div.refusals", { role: "alert" }, [...refused.values()]);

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
    const { form, boxes, label, isBehind } = opened;
    const choices = [
      h("button.button.primary", label),
      button("Cancel", () => close(false)),
      h("small.keys", "Ctrl+Enter, or Esc to cancel"),
    ];
    const onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      close(false);
    };
    const all = () => [isBehind && notice(CHANGED), boxes()];
    return h("div.editor", { onkeydown }, form.render(submit, all, choices));
  }

  view.signal.addEventListener("abort", putAside);
  addEventListener("pagehide", putAside, { signal: view.signal });
  return { open, buttons, render, refusals, mayLeave, putAside, isOpen: () => opened !== null };
}

function redoing(view, batch, row) {
  const form = new Form(view.redraw, { note: "" });
  const hint = row.edited ? `${NOTE.hint} The edit is dropped.` : NOTE.hint;
  async function act(note) {
    const once = { "Idempotency-Key": (form.values.key ??= newKey()) }; // It is kept with the note.
    const run = await send("POST", `/runs/${row.id}/redo`, note, once);
    await queued(batch, placeOf(row));
    return run;
  }
  return { form, act, label: "Ask again", boxes: () => form.box("note", { ...NOTE, hint }) };
}

/** The service refuses it unless the answer is still the one that `row` shows. */
async function save(row, answer, done) {
  const run = await send("PUT", `/runs/${row.id}/answer`, { answer, version: row.version });
  toast(`${done} ${placeOf(row)}.`);
  return run;
}

function editing(view, row) {
  const { fields } = row;
  const answer = wholeAnswer(row) ?? "";
  const typed = fieldsIn(answer) ?? {};
  // Boxes go by number, since a field may have any name.
  const before = fields.length ? fields.map(({ name }) => textOf(typed, name)) : [answer];
  const form = new Form(
    view.redraw,
    Object.fromEntries(before.map((text, at) => [`field ${at}`, text])),
  );
  const now = (at) => form.values[`field ${at}`];

  function box({ name, type, choices }, at) {
    const listed = row.choices[name] ?? choices ?? (type === "boolean" ? [true, false] : null);
    const [shape, advice] = SHAPES[type] ?? [];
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

  let isWarned = false;

  /** It throws at once what needs no request. */
  function act() {
    const changed = fields
      .map(({ name }, at) => [name, now(at)])
      .filter(([, text], at) => text !== before[at]);
    if (!before.some((_, at) => now(at).trim()) && !(answer && isWarned)) {
      isWarned = true;
      throw new Error(answer ? EMPTY : "Write an answer first.");
    }
    const done = before.every((text, at) => text === now(at)) ? "Vouched for" : "Saved";
    return save(row, fields.length ? Object.fromEntries(changed) : now(0), done);
  }

  const boxes = () =>
    fields.length ? h("div.columns", fields.map(box)) : box({ name: "Your answer" }, 0);
  return { form, act, label: "Save", boxes };
}
