// From a batch back to the form, with the file and the job that it was uploaded with.

import { get, getFile } from "../frame/api.js";
import { isOwn } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { button, notice } from "../parts/parts.js";
import { Draft } from "./draft.js";
import { saveJobFile, valuesFor } from "./job.js";

const NO_FILE =
  "To run it again with changes, start it the way that it came. The page can do that only for a batch that was uploaded as one file or folder.";

export const againDraft = (id) => Draft.named(`again ${id}`);

/** For the batch's screen. While it runs, a second batch could ask the same rows beside it. */
export function againLinks(view, { id, has_input, may, status, key, total }) {
  if (may !== "own" || status === "running") return null;
  if (!has_input) return total > 1 && h("small", NO_FILE);
  const onclick = () => againDraft(id).clear();
  const link = (label, query) => h("a.button", { href: `#/again/${id}${query}`, onclick }, label);
  async function save() {
    const job = await get(`/batches/${id}/job`);
    await saveJobFile(job, job.file);
  }
  return h(
    "div.actions.again",
    // No answer is kept from one key to another.
    isOwn({ key }) && [link("Run again with changes", ""), link("Add a column", "?add=1")],
    button("Download the job", view.doing(save)),
  );
}

/** Fetches what the draft lacks. Changes to it outlast a reload, as those of any form do. */
export async function restore(draft, id, usualModel) {
  const { values } = draft;
  if (!values.file) {
    const job = await get(`/batches/${id}/job`);
    const kept = { file: job.file, isKept: true };
    if (!values.file) Object.assign(values, valuesFor(job, usualModel(job.options.agent)), kept);
  }
  if (!draft.file && values.isKept) {
    const content = await getFile(`/batches/${id}/input`);
    draft.file ??= new File([content], values.file);
  }
}

export function againNotice(id) {
  const text =
    "Only what you change is paid for. The preview says what is kept, and why the rest is asked.";
  const link = h("a.button", { href: `#/batches/${id}` }, "Open the batch");
  return notice("This has the file and the settings of an earlier batch.", text, link);
}
