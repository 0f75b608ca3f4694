// The form that asks a question or uploads a file.

import { get, send } from "./api.js";
import { SETTINGS } from "./declared.js";
import { h } from "./dom.js";
import { form } from "./form.js";
import { field, heading } from "./parts.js";
import { unserved } from "./progress.js";
import { settingField, withJson } from "./settings.js";

const FILE_TYPES = ".csv,.tsv,.tab,.xlsx,.xlsm,.json,.jsonl,.ndjson,.txt,.text";
const MORE = Object.keys(SETTINGS).filter((name) => !["max_cost", "system"].includes(name));

const MODES = {
  ask: { tab: "Ask a question", label: "Ask", fields: questionFields, submit: ask },
  upload: { tab: "Upload a file", label: "Start batch", fields: fileFields, submit: upload },
};

export function newScreen(view, name) {
  const mode = MODES[name];
  // Sending the same form again, after an answer was lost, must not start a second batch.
  let key = newKey();
  let chosen = "default";

  function oninput({ target }) {
    key = newKey();
    if (target.name === "agent") chosen = target.value;
    view.redraw();
  }

  async function submit(values) {
    const address = await mode.submit(values, { "Idempotency-Key": key });
    if (!view.signal.aborted) location.hash = address;
  }

  const tab = ([each, { tab }]) =>
    h("a", { href: `#/${each}`, "aria-current": each === name && "page" }, tab);

  const render = ([{ items: agents }, { ceilings }]) =>
    h(
      "div.screen.narrow",
      heading({ title: "New batch" }),
      !agents.length && unserved(),
      h(
        "section.card.new",
        { oninput },
        h("nav.tabs", { "aria-label": "Kind" }, Object.entries(MODES).map(tab)),
        form(
          submit,
          [mode.fields(), settingsFields(agents, chosen, ceilings)],
          h("button.button.primary", mode.label),
        ),
      ),
    );

  return { load: () => Promise.all([get("/agents"), get("/service")]), render };
}

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const input = (name, placeholder) => h("input", { name, placeholder });

async function ask(values, headers) {
  return `#/runs/${(await send("POST", "/runs", withJson(values), headers)).id}`;
}

async function upload(values, headers) {
  const body = new FormData();
  for (const [name, value] of Object.entries(values)) body.append(name, value);
  return `#/batches/${(await send("POST", "/batches", body, headers)).id}`;
}

function questionFields() {
  const onkeydown = ({ key, ctrlKey, metaKey, target }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) target.form.requestSubmit();
  };
  const box = { name: "question", rows: 4, required: true, "data-focus": true, onkeydown };
  return field("Question", h("textarea", box), "Ctrl+Enter sends it.");
}

function fileFields() {
  const file = h("input", { name: "file", type: "file", accept: FILE_TYPES, required: true });
  return [
    field("File", file, "CSV, TSV, Excel, JSON, JSONL, or text with a question a line."),
    h(
      "div.columns",
      field("Question column", input("column", "question")),
      field("Expected answers", input("expected"), "A column to score the answers against."),
    ),
    field("Template", input("template", "Classify this ticket: {subject} {body}"), "In place of one column."),
  ];
}

function settingsFields(agents, chosen, ceilings) {
  const names = [...new Set([...agents.map(({ name }) => name), chosen])];
  const option = (name) => h("option", { key: name, value: name, selected: name === chosen }, name);
  const agent = agents.find(({ name }) => name === chosen);
  const own = { model: agent?.model, ...agent?.settings };
  return [
    h(
      "div.columns",
      field("Agent", h("select", { name: "agent" }, names.map(option))),
      settingField("max_cost", { ceilings }),
    ),
    h(
      "details",
      h("summary", "More settings"),
      h("div.columns", MORE.map((name) => settingField(name, { ceilings, placeholder: own[name] }))),
      settingField("system"),
    ),
  ];
}
