// How a cell stands. Each state has a sign and a word, so that none rests on its colour.

import { byWhom } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { listed, otherModel, verdictOn, whyEnded } from "../parts/words.js";

const STATES = {
  queued: ["○", "queued"],
  waiting: ["…", "queued"],
  running: ["◐", "running"],
  skipped: ["–", "queued"],
  no_input: ["∅", "queued"],
  cancelled: ["■", "cancelled"],
  failed: ["✕", "failed"],
  outdated: ["↻", "stopped"],
  doubted: ["?", "stopped"],
  edited: ["✎", "running"],
  other_model: ["↪", "queued"],
  correct: ["✓", "succeeded"],
  wrong: ["≠", "failed"],
};

export const isOutdated = (cell) => cell.is_stale || cell.needs_review.includes("outdated");

/** None for a plain answer. `inputs` are the cells that it is made from. */
export function states(cell, inputs) {
  const { edited, correct, needs_review } = cell;
  const all = [
    standing(cell, inputs),
    isOutdated(cell) && ["outdated", "Outdated"],
    needs_review.some((each) => each !== "outdated") && ["doubted", "Needs review"],
    edited && ["edited", `Edited${byWhom(cell.edited_by)}`],
    cell.model && !edited && ["other_model", otherModel(cell)],
    correct !== null && [correct ? "correct" : "wrong", verdictOn(cell)],
  ];
  return h("span.states", all.filter(Boolean).map(state));
}

function state([name, words]) {
  const [sign, tone] = STATES[name];
  return h("span.state", { class: tone }, h("i", { "aria-hidden": "true" }, sign), words);
}

function standing({ status, reason }, inputs) {
  if (reason === "skipped") return ["skipped", "Skipped"];
  if (reason === "input_missing") return ["no_input", "No input"];
  if (reason === "inputs") {
    const awaited = inputs.filter((each) => each.status !== "succeeded").map((each) => each.column);
    return ["waiting", `Waits for ${listed.format(awaited) || "its inputs"}`];
  }
  return {
    queued: reason ? ["waiting", whyEnded(reason)] : ["queued", "Not asked yet"],
    running: ["running", "Running"],
    cancelled: ["cancelled", "Cancelled"],
    failed: ["failed", "Failed"],
    stopped: ["failed", "Stopped"],
  }[status];
}
