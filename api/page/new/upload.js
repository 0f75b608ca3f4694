// The form for a file: choose it, see what was understood, and try a sample or run it all.

import { attachBox } from "../documents/attaching.js";
import { fileButton, fileInput, zipOf } from "../documents/folder.js";
import { get, Problem, send } from "../frame/api.js";
import { inBackground } from "../frame/background.js";
import { h } from "../frame/dom.js";
import { toast } from "../frame/toast.js";
import { Form } from "../parts/form.js";
import { number } from "../parts/format.js";
import { notice } from "../parts/parts.js";
import { againDraft, againNotice, restore } from "./again.js";
import { answering, loadService, newFrame, usualModel } from "./answering.js";
import { addColumn, columnBoxes } from "./columns.js";
import { Draft } from "./draft.js";
import { jobOf, othersNote, readJobFile, saveJobFile, valuesFor } from "./job.js";
import { previewSection } from "./preview.js";
import { OF_ONE_FILE, readingBoxes } from "./reading.js";
import { Sheets } from "./sheets.js";
import { showHeaders } from "./top.js";

const REPEATED = ["sheet", "column", "into", "header_row", "template", "rows", "attach"];
/** Without these, a preview would be of another job. */
const NEEDED = /^(sheet|column|into|columns\.\d+\.(name|ask))$/;
const UNFINISHED = "Give each column a name and a question, to see what is asked.";
const SAMPLE = 20;
const TYPING_MS = 400;
const FILE_TYPES = ".csv,.tsv,.tab,.xlsx,.xlsm,.json,.jsonl,.ndjson,.parquet,.txt,.text,.zip";
const FORMATS = "CSV, TSV, Excel, JSON, JSONL, Parquet, or text with a question a line.";
/** Its rows have one column, which names their files. */
const OF_A_FOLDER = { sheet: "", header: null, top: [], columns: [{ name: "file", key: "file" }] };

/** With an `againId`, it begins with that batch's file and job. */
export function uploadScreen(view, againId) {
  const draft = againId ? againDraft(againId) : Draft.named("upload");
  const form = new Form(view.redraw, draft.values, { spends: true });
  const settings = answering(view, form, { isFile: true });
  // Each begins with the number of the file's choosing, so that choosing it again reads it again.
  const outlineOf = inBackground(
    view,
    async (choice, encoding) => {
      if (isFolder()) return { choice, items: [OF_A_FOLDER] };
      return { choice, ...(await send("POST", "/outline", await formOf({ encoding }))) };
    },
    TYPING_MS,
  );
  const previewOf = inBackground(view, dryRun, TYPING_MS);
  let [choices, outlines, preview, problem] = [0, [], null, null];
  let jobFileProblem;
  const sheets = () => new Sheets(form, outlines, preview);
  const isFolder = () => /\.zip$/i.test(draft.file.name);

  async function dryRun(choice, values) {
    try {
      return {
        choice,
        ...(await send("POST", "/batches", await formOf({ ...values, dry_run: true }))),
      };
    } catch (problem) {
      if (choice === choices && problem.status === 422)
        sheets().settle(form.placed(problem).column);
      throw Object.assign(problem, { choice });
    }
  }

  async function formOf(values) {
    const { file } = draft;
    // A browser refuses to read a file that has changed since it was chosen.
    await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        const file = `${draft.file.name} has changed or moved since you chose it. Choose the file again.`;
        throw new Problem(422, { detail: file, setting: "file" });
      });
    const body = new FormData();
    const { options, columns } = jobOf(values);
    if (columns.length) options.job = { columns };
    // The boxes have shown what the earlier batch has, so an empty one was emptied.
    if (againId || draft.values.sampled) options.fresh_settings = true;
    for (const [name, value] of Object.entries(options)) {
      const texts = REPEATED.includes(name)
        ? [value].flat()
        : [typeof value === "object" ? JSON.stringify(value) : value];
      for (const text of texts) if (text !== undefined) body.append(name, text);
    }
    body.append("file", file);
    if (options.attach && draft.rowFiles) body.append("files", draft.rowFiles);
    return body;
  }

  const chooseFolder = (files) => zipOf(files).then(choose, (problem) => toast(problem.message));

  function chooseRowFiles(zip) {
    draft.rowFiles = zip;
    choices++;
    view.redraw();
  }

  function choose(file) {
    if (file.name !== form.values.file) {
      draft.rowFiles = null;
      for (const name of OF_ONE_FILE) delete form.values[name];
    }
    delete form.values.isKept;
    [draft.file, outlines, preview, problem] = [file, [], null, null];
    choices++;
    form.set("file", file.name);
  }

  function fileBox() {
    const { file } = form.values;
    const hint =
      file && !draft.file
        ? `Choose ${file} again: a browser keeps no file through a reload.`
        : FORMATS;
    const read = () => {
      if (!draft.file) throw new Error("Choose a file.");
    };
    const attributes = { accept: FILE_TYPES, "aria-label": "File", "data-focus": !draft.file };
    const input = fileInput(([chosen]) => choose(chosen), attributes);
    const says = draft.file
      ? [h("strong", file), " Choose another"]
      : "Choose a file, or drop it here";
    return form.box("file", {
      label: "File of questions",
      hint,
      read,
      parts: h("div.chooser", input, h("span", says)),
    });
  }

  const folderButton = () =>
    h(
      "div.adding",
      fileButton("Choose a folder", chooseFolder, { isFolder: true }),
      h("small", "Each of its files is then a row."),
    );

  /** Keeps `outlines`, `preview` and `problem` in step with the boxes as they were last drawn. */
  function look() {
    const outline = outlineOf(choices, form.values.encoding?.trim());
    if (outline.value?.choice === choices && outlines !== outline.value.items) {
      outlines = outline.value.items;
      queueMicrotask(view.redraw); // The boxes are read by them.
      return { isPending: true };
    }
    if (outline.isPending) return { isPending: true };
    const { values, errors } = form.read();
    form.doubts = {};
    const lacking = Object.keys(errors).find((name) => NEEDED.test(name));
    if (lacking && outlines.length)
      return { unfinished: lacking.startsWith("columns") ? UNFINISHED : errors[lacking] };
    const latest = previewOf(choices, values);
    if ((latest.value ?? latest.problem)?.choice === choices)
      [preview, problem] = [latest.value ?? preview, latest.problem];
    if (problem && !latest.isPending) form.doubts = form.placed(problem);
    return { isPending: latest.isPending };
  }

  async function useJobFile(file, service) {
    try {
      const job = await readJobFile(file);
      const usual = usualModel(service, job.options.agent);
      // A written job names it. Said or unsaid, it must find the same earlier answers.
      if (job.options.model === usual) delete job.options.model;
      const { file: name, isKept, sampled } = form.values;
      jobFileProblem = null;
      form.refill({ ...valuesFor(job, usual), file: name, isKept, sampled });
      toast(`The form now says what ${file.name} does.`);
    } catch (problem) {
      jobFileProblem = problem.message;
      view.redraw();
    }
  }

  async function submit(values, pressed) {
    if (pressed === "job") return saveJobFile(jobOf(values), draft.file.name);
    const isSample = pressed !== "all";
    if (!isSample) await checkCount(values);
    const batch = await draft.submit(
      "/batches",
      await formOf({ ...values, sample: isSample ? SAMPLE : undefined }),
    );
    // After a sample, one may well come back and change something.
    delete draft.values.fresh;
    if (isSample) draft.values.sampled = batch.id;
    else draft.clear();
    if (!view.signal.aborted) location.hash = `#/batches/${batch.id}`;
  }

  /** The button's number may be that of boxes which have changed since. */
  async function checkCount(values) {
    const [promised, { isPending }] = [runs(), previewOf(choices, values)];
    const { kept, left } = isPending || problem ? await dryRun(choices, values) : preview;
    if (kept + left !== promised) {
      throw new Error("The number of questions has changed. Check it, and press again.");
    }
  }

  const runs = () => (preview && !problem ? preview.kept + preview.left : null);

  function buttons(service, { unfinished }) {
    if (!preview && !problem && !unfinished) return null;
    const { columns } = form.values;
    const known = !unfinished && runs();
    const isSmall = known && (columns ? preview.count : known) <= SAMPLE;
    const all = known && !columns ? `Run all ${number(known)}` : "Run all";
    const jobFile = fileInput(([file]) => useJobFile(file, service), { accept: ".toml" });
    return [
      !isSmall &&
        h("button.button.primary", { value: "sample" }, `Try ${SAMPLE}`, columns && " rows"),
      h("button.button", { value: "all", class: isSmall && "primary" }, all),
      h(
        "div.job-file",
        h("button.link", { value: "job", title: "As a file for the command" }, "Download the job"),
        h("label.link.picks", "Use a job file", jobFile),
      ),
    ];
  }

  function boxes(service, state) {
    const [read, { sampled, attach }] = [sheets(), form.values];
    const top = [
      sampled ? sampleNotice(sampled) : againId && againNotice(againId),
      fileBox(),
      (!draft.file || isFolder()) && folderButton(),
    ];
    if (!draft.file) return top;
    const { ofJob, ofColumn } = settings(service, { hasFiles: isFolder() || attach });
    const columns = read.read[0]?.columns ?? [];
    return [
      ...top,
      readingBoxes(form, read, {
        isFolder: isFolder(),
        attachBox: () => attachBox(form, columns, draft.rowFiles, chooseRowFiles),
      }),
      columnBoxes(form, read, preview, ofColumn),
      previewSection(form, { sheets: read, preview, problem, ...state }),
      h("h2.step", "How it is answered"),
      ofJob(),
      othersNote(form),
      jobFileProblem && h("p.refusal.text", { role: "alert" }, jobFileProblem),
    ];
  }

  function render(service) {
    const describe = (state) =>
      form.render(submit, () => boxes(service, state), buttons(service, state));
    // The request is made from the boxes, which then show its outcome. So they are described twice.
    if (draft.file) describe({});
    const body = describe(draft.file ? look() : {});
    return againId
      ? newFrame("again", service, body, "Run again")
      : newFrame("upload", service, body);
  }

  function drawn() {
    draft.save();
    showHeaders();
    if (view.query.add && (preview || problem)) {
      view.go({}, { replace: true });
      addColumn(form, sheets(), preview);
    }
  }

  /** Its notice goes once the rest has been run, or it has been cancelled or deleted. */
  async function checkSample() {
    const { sampled } = draft.values;
    const batch = await get(`/batches/${sampled}`).catch((problem) => {
      if (problem.status !== 404) throw problem;
    });
    if (!batch?.held && draft.values.sampled === sampled) delete draft.values.sampled;
  }

  async function load() {
    if (draft.values.sampled) await checkSample();
    const service = await loadService();
    if (againId) await restore(draft, againId, (agent) => usualModel(service, agent));
    return service;
  }

  return { load, render, drawn };
}

function sampleNotice(id) {
  const text = "Its answers are kept here too, unless you change how the questions are answered.";
  const link = h("a.button", { href: `#/batches/${id}` }, "Open the sample");
  return notice("You have tried a sample of this file.", text, link);
}
