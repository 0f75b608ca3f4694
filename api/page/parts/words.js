// The service's reasons and messages, in the page's words.

import { FILE_LABELS, PAUSES, REASONS, SETTINGS, WAITS } from "../declared.js";
import { capitalized } from "./format.js";

const DEPARTURES = {
  worker_lost: "the worker was lost",
  shutdown: "the worker shut down",
  paused: "the batch was paused",
  waiting: "it had a long wait ahead",
  cancelled: "it was cancelled",
};
const DOUBTS = {
  not_found: "the documents do not say",
  unsupported: "no checked quotation supports it",
  tool_errors: "a tool gave errors",
  outdated: "it dates from before a change",
  unchecked: "its cell has a validation that only a spreadsheet can check",
  invalid: "its cell does not take what was written there",
};

export const whyPaused = (reason) => PAUSES[reason] ?? capitalized(reason);
export const whyEnded = (reason) => REASONS[reason]?.title ?? WAITS[reason] ?? capitalized(reason);
export const whyLeft = (cause) => DEPARTURES[cause] ?? whyEnded(cause).toLowerCase();
export const whyDoubted = (doubts) =>
  `Needs review: ${doubts.map((each) => DOUBTS[each] ?? each).join(", ")}`;
export const isRetryable = (reason) => REASONS[reason]?.retryable ?? true;

export function whatNext({ reason, error }) {
  const setting = SETTINGS[REASONS[reason]?.raise_setting];
  return setting ? `Retry with more ${setting.label.toLowerCase()}.` : plain(error ?? "");
}

// A message is written once, for the command line. Here its options become the names of boxes,
// and what has no box is put otherwise. A provider's own options stay as they are.
const OPTION = /(?<![\w-])--([a-z][a-z-]*)(?: (standard|responses|local|cp1252|IN,OUT)\b)?/g;
const PHRASES = [
  [
    / There are questions in --sheet (".*") --column (\w+)\./,
    " There are questions in column $2 of $1.",
  ],
  [/, and repeat it for more| \(askq (?:delete|prune) \w+\)|:? askq cancel \w+/g, ""],
  [/Give images and files with --attach\./, "Files cannot be attached on this page."],
  [/worker's --agents file/, "worker's own settings"],
  [/a folder with --docs/, "a folder of documents"],
  [/Give --scorer again too/, "It cannot be scored again from here"],
  [/Give --redis the address of/, "Use"],
  [/OPENAI_BASE_URL|AZURE_OPENAI_ENDPOINT/g, "the worker’s address for the provider"],
  [/Check (?:AZURE_)?OPENAI_(?:API_KEY|AD_TOKEN)/, "Have whoever runs the workers check their key"],
  [/ If the order matters, use --scorer\./, ""],
  [/--max-body-mb/, "that limit"],
];

const nameOf = (option) => (option === "param" ? "params" : option.replaceAll("-", "_"));
const labelOf = (name) => SETTINGS[name]?.label ?? FILE_LABELS[name];

export const optionsIn = (text) => [...text.matchAll(OPTION)].map(([, option]) => nameOf(option));

export function plain(text) {
  const said = PHRASES.reduce((sum, [pattern, words]) => sum.replace(pattern, words), text);
  return said.replace(OPTION, (whole, option, value) => {
    const label = labelOf(nameOf(option));
    if (!label) return whole;
    return value && value !== "IN,OUT" ? `“${label}: ${value}”` : `“${label}”`;
  });
}
