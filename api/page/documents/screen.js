// A person's sets of documents, and one set: what was read, what was skipped, and changing it.

import { get, Problem, queryOf, send } from "../frame/api.js";
import { caller, isOwn } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { sharing } from "../keys/sharing.js";
import { dialog } from "../parts/dialog.js";
import { count, moment, number } from "../parts/format.js";
import { bar, button, card, empty, heading, notice, table } from "../parts/parts.js";
import { fileButton, folderOf, named } from "./folder.js";
import { loadSets, OF_THE_OPERATOR, titleOf } from "./picker.js";

const SHOWN = 200;
const columns = (...labels) => labels.map((label, at) => [label, at ? "long" : "name"]);

const megabytes = (bytes) =>
  bytes < 1e5 ? `${Math.ceil(bytes / 1e3)} kB` : `${number(bytes / 1e6)} MB`;
export const roomOf = (key) => `${megabytes(key.stored_bytes)} of ${megabytes(key.room_bytes)}`;
const mayChange = (set) => !caller.key || isOwn(set);

export function documentsScreen(view) {
  function row(set) {
    const isFolder = set.id === OF_THE_OPERATOR;
    const skipped = set.skipped_count > 0 && h("small.error", `${set.skipped_count} skipped`);
    const cells = [
      [
        h(
          isFolder ? "strong" : "a.link",
          { href: !isFolder && `#/documents/${set.id}` },
          titleOf(set),
        ),
        h("small", isFolder ? "The workers were started with it" : moment(set.changed_at)),
      ],
      !isFolder && [`${count(set.file_count, "file")}, ${megabytes(set.text_bytes)}`, skipped],
      [sharedWith(set), h("div.actions", isFolder && mayChange(set) && shareButton(view, set))],
    ];
    return { key: set.id, cells };
  }

  function render(listed) {
    const { key } = caller;
    const make = (files) => newSet(files, listed);
    return [
      heading({
        title: "Documents",
        below: ["A batch is answered from the set that you choose for it."],
        actions: [
          fileButton("Upload files or a zip", make),
          fileButton("Upload a folder", make, { isFolder: true }),
        ],
      }),
      h(
        "section.card",
        listed.items.length
          ? table("documents", columns("Set", "Text", "Sharing"), listed.items.map(row))
          : empty("No documents yet", "Upload the policies, manuals or contracts to answer from."),
      ),
      key &&
        h(
          "div.room",
          bar(roomOf(key), key.room_bytes, [["running", key.stored_bytes]]),
          h(
            "small",
            `You use ${roomOf(key)}: for these texts, and the texts and files that your batches keep.`,
          ),
        ),
      h("small", `Up to ${listed.max_body_mb} MB at a time, of ${listed.suffixes.join(" ")}`),
    ];
  }

  return { load: loadSets, render };
}

export function setScreen(view, id) {
  const path = `/documents/${id}`;
  let [isReading, refusal, changes] = [false, null, []];

  async function load() {
    const { file, cursor } = view.query;
    const text = file && get(`${path}/passages`, { file, cursor });
    const [set, listed, passages] = await Promise.all([get(path), loadSets(), text]);
    return { set, listed, passages };
  }

  async function add(entries, { listed }, folder) {
    [isReading, refusal, changes] = [true, null, []];
    view.redraw();
    try {
      ({ changes } = await send("POST", path, formOf(entries, listed, folder)));
    } catch (problem) {
      refusal = problem.message;
    }
    isReading = false;
    await view.refresh();
  }

  function controls({ name }, data) {
    const replace = ([file]) => {
      if (suffixOf(file.name) === suffixOf(name)) return add([[name, file]], data);
      refusal = `${file.name} is of another kind than ${name}. Add it, and remove the other.`;
      view.redraw();
    };
    const remove = () =>
      send("DELETE", `${path}/files?${queryOf({ file: name })}`).then(() => (changes = []));
    const text = "Batches that have used it keep it. New ones will not see it.";
    const ask = { title: `Remove ${name}?`, text, confirm: "Remove it", dangerous: true };
    return h(
      "div.actions",
      fileButton("Replace", replace, { isOne: true, name: `Replace ${name}` }),
      button(
        "Remove",
        view.doing(() => dialog({ ...ask, act: remove })),
        { "aria-label": `Remove ${name}` },
      ),
    );
  }

  function files(title, all, label, about, data) {
    const find = view.query.find?.toLowerCase() ?? "";
    const found = all.filter(({ name }) => name.toLowerCase().includes(find));
    const href = (file) => `#${path}?${queryOf({ file })}`;
    const row = (file) => ({
      key: file.name,
      cells: [
        file.problem ? file.name : h("a.link", { href: href(file.name) }, file.name),
        about(file),
        mayChange(data.set) && controls(file, data),
      ],
    });
    const rows = found.slice(0, SHOWN).map(row);
    const more = found.length > SHOWN && h("footer", `And ${number(found.length - SHOWN)} more.`);
    const listing = table("documents", columns("File", label, "Change"), rows);
    return all.length > 0 && card(title, h("span.muted", number(all.length)), listing, more);
  }

  function render(data) {
    const { set, passages } = data;
    if (passages) return textOf(set, view.query.file, passages);
    const more = (chosen) => add(named(chosen), data, folderOf(chosen));
    const oninput = ({ target }) => view.go({ find: target.value }, { replace: true });
    return [
      heading({
        above: { href: "#/documents", label: "Documents" },
        title: titleOf(set),
        below: [
          `${megabytes(set.text_bytes)} of text`,
          `Changed ${moment(set.changed_at)}`,
          `Version ${set.version.slice(0, 8)}`,
          sharedWith(set),
        ],
        actions: mayChange(set) && [
          fileButton("Add files", more),
          fileButton("Add a folder", more, { isFolder: true }),
          shareButton(view, set),
          button("Delete", () => deleteSet(set)),
        ],
      }),
      isReading && h("div", { role: "status" }, notice("Reading the files…")),
      changes.length > 0 && h("div.changes", { role: "status" }, notice(...changes)),
      refusal && h("p.refusal.text", { role: "alert" }, refusal),
      set.file_count + set.skipped_count > SHOWN &&
        h("input", { "aria-label": "Find a file", placeholder: "Find a file", oninput }),
      files("Skipped", set.skipped, "Why", ({ problem }) => h("span.error", problem), data),
      files("Read", set.files, "Text", extentOf, data),
    ];
  }

  return { load, render };
}

const suffixOf = (name) => name.match(/\.[^./]*$/)?.[0].toLowerCase();
const sharedWith = (set) =>
  mayChange(set) && set.shared.length > 0 && `Shared with ${set.shared.join(", ")}`;
const extentOf = ({ passages, unread }) => [
  count(passages, "passage"),
  unread && h("small.error", `Not read, being pictures: ${unread}`),
];

function textOf(set, file, { items, next }) {
  const above = { href: `#/documents/${set.id}`, label: set.name };
  const passage = ({ number, place, text }) =>
    h("li", { key: number }, h("small", place || `Passage ${number}`), h("p.text", text));
  return [
    heading({ above, title: file, below: ["As the model is shown it"] }),
    h("ol.set-text", items.map(passage)),
    next && h("a.manage", { href: `${above.href}?${queryOf({ file, cursor: next })}` }, "Read on"),
  ];
}

/** Of a file that is not read, only the name is sent, so that it is listed as skipped. */
function formOf(entries, { suffixes, max_body_mb }, folder = "") {
  const wanted = [...suffixes, ".css", entries.length === 1 && ".zip"];
  const [body, refused] = [new FormData(), (detail) => new Problem(413, { detail })];
  for (const [name, file] of entries)
    body.append("file", wanted.includes(suffixOf(name)) ? file : new Blob(), name);
  body.append("folder", folder);
  const size = body.getAll("file").reduce((sum, file) => sum + file.size, 0);
  if (!entries.length) throw refused("Only hidden files were chosen.");
  if (size > max_body_mb * 1e6)
    throw refused(`That is ${megabytes(size)}. Upload up to ${max_body_mb} MB, and add the rest.`);
  return body;
}

function newSet(files, listed) {
  const entries = named(files);
  const name = folderOf(files) || (files.length === 1 ? files[0].name.replace(/\.\w+$/, "") : "");
  const isTaken = (name) => listed.items.some((set) => set.name === name && isOwn(set));
  async function act({ name, replace }) {
    if (isTaken(name.normalize()) && !replace) {
      const detail = "You have a set of that name. Choose another, or replace its files.";
      throw new Problem(409, { detail, setting: "name" });
    }
    const body = formOf(entries, listed, folderOf(files));
    body.append("name", name);
    body.append("replace", Boolean(replace));
    location.hash = `#/documents/${(await send("POST", "/documents", body)).id}`;
  }
  return dialog({
    title: `A new set of ${count(entries.length, "file")}`,
    text: "Their text is kept, and not the files. Reading many can take some minutes.",
    values: { name },
    boxes: (form) => [
      form.box("name", { label: "Name", kind: "text", required: true }),
      isTaken(form.values.name.trim().normalize()) &&
        form.box("replace", {
          label: "Replace all the files of my set of that name",
          kind: "checkbox",
        }),
    ],
    confirm: "Upload",
    act,
  });
}

function deleteSet({ id, name }) {
  return dialog({
    title: `Delete the set ${name}?`,
    text: "A batch that uses it goes on. It keeps the text, and its room, until you delete that batch too.",
    confirm: "Delete the set",
    dangerous: true,
    act: () => send("DELETE", `/documents/${id}`).then(() => (location.hash = "#/documents")),
  });
}

function shareButton(view, set) {
  const share = () =>
    sharing(`/documents/${set.id}`, set, {
      text: "They can read it, and choose it for their batches. They cannot change it.",
      sharesOf: ({ shared }) => shared.map((name) => [name, name]),
    });
  return button("Share", view.doing(share));
}
