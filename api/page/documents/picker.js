// The box that chooses a batch's documents, and says which it will be answered from.

import { SETTINGS } from "../declared.js";
import { get } from "../frame/api.js";
import { caller, isOwn } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { count } from "../parts/format.js";

export const OF_THE_OPERATOR = "operator";

/** As the service last listed them. */
let sets = [];

/** A screen with the box calls this as it loads. */
export async function loadSets() {
  const listed = await get("/documents");
  sets = listed.items;
  return listed;
}

export const titleOf = (set) =>
  isOwn(set) || set.id === OF_THE_OPERATOR
    ? set.name
    : `${set.name}, of ${set.key ?? "the operator"}`;

/** `placeholder` is what an empty box stands for, if that is not the caller's default. */
export function documentsBox(form, { placeholder } = {}) {
  const agent = form.values.agent || "default";
  const offered = sets.filter(({ id, agents }) => id !== OF_THE_OPERATOR || agents.includes(agent));
  // Only the operator's own batches get the workers' folder unasked.
  const usual = !caller.key && offered.find(({ id }) => id === OF_THE_OPERATOR);
  const { documents } = form.values;
  const chosen = documents
    ? offered.find((set) => set.id === documents || (set.name === documents && isOwn(set)))
    : !placeholder && usual;
  const choices = offered.map((set) => [set.id, titleOf(set)]);
  if (usual || placeholder) choices.push(["none", "None"]);
  const isGone = documents && !chosen && documents !== "none";
  if (isGone) choices.push([documents, "A set that is gone"]);
  const manage = h("a.manage", { href: "#/documents" }, "Upload documents");
  return form.box("documents", {
    label: SETTINGS.documents.label,
    kind: "choice",
    placeholder: placeholder || (usual ? usual.name : "None"),
    choices: choices.filter(([id]) => placeholder || id !== usual?.id),
    hint: [!isGone && (documents || !placeholder) && meaning(chosen), " ", manage],
  });
}

function meaning(set) {
  if (!set) return "No documents are searched.";
  if (set.id === OF_THE_OPERATOR) return "The model searches the folder that the workers have.";
  const skipped = set.skipped_count ? `, without the ${set.skipped_count} that were skipped` : "";
  return `The model searches its ${count(set.file_count, "file")}${skipped}.`;
}
