// The service's reasons, in the page's words.

import { LABELS, PAUSES, REASONS, SETTINGS, WAITS } from "../declared.js";
import { capitalized } from "./format.js";

const DEPARTURES = {
  worker_lost: "the worker was lost",
  shutdown: "the worker shut down",
  paused: "the batch was paused",
  waiting: "it had a long wait ahead",
  cancelled: "it was cancelled",
};
const DOUBTS = {
  not_found: "its sources do not say",
  unsupported: "no checked quotation supports it",
  unread_pages: "some pages are pictures, which the model was not shown",
  tool_errors: "a tool gave errors",
  outdated: "it dates from before a change",
  unchecked: "its cell has a validation that only a spreadsheet can check",
  invalid: "its cell does not take what was written there",
};

export const whyPaused = (reason) => PAUSES[reason]?.words ?? capitalized(reason);
export const isResumable = ({ status, reason }) =>
  status === "paused" && reason !== "approval" && (PAUSES[reason]?.is_resumed ?? true);
export const whyEnded = (reason) => REASONS[reason]?.title ?? WAITS[reason] ?? capitalized(reason);
export const whyLeft = (cause) => DEPARTURES[cause] ?? whyEnded(cause).toLowerCase();
const whyField = (doubt) =>
  doubt
    .replace(/^no_quotation:(.*)/s, "“$1” has no quotation")
    .replace(/^not_in_quotation:(.*)/s, "the value of “$1” is not in its quotation");
export const whyDoubted = (doubts) =>
  `Needs review: ${doubts.map((each) => DOUBTS[each] ?? whyField(each)).join(", ")}`;
export const isRetryable = (reason) => REASONS[reason]?.retryable ?? true;

export function whatNext({ reason, error }) {
  const setting = SETTINGS[REASONS[reason]?.raise_setting];
  return setting ? `Retry with more ${setting.label.toLowerCase()}.` : withBoxes(error ?? "");
}

const ROLES = { cheap: "the cheap model", fallback: "the fallback" };
export const answeredBy = ({ model, model_role }) =>
  [model, ROLES[model_role]].filter(Boolean).join(", ");

/** A score is of the model's own answer, whatever a person has put in its place. */
export const verdictOn = ({ correct, edited }) =>
  edited ? `Model was ${correct ? "right" : "wrong"}` : correct ? "Correct" : "Wrong";

export const otherModel = ({ model, model_role }) =>
  ({ cheap: "Kept cheap", fallback: "Fallback" })[model_role] ?? model;

export const listed = new Intl.ListFormat("en-US");

/** Where the boxes are that some advice names, unless they are among those `atHand`. */
export function whereBoxesAre(advice, atHand = []) {
  const away = Object.entries(LABELS)
    .filter(([name]) => !atHand.includes(name))
    .filter(([, label]) => advice.includes(`“${label}”`) || advice.includes(`“${label}: `))
    .map(([, label]) => `“${label}”`);
  const are = away.length > 1 ? "are" : "is";
  return away.length > 0 && `${listed.format(away)} ${are} on the form for a new batch.`;
}

export const withBoxes = (advice, atHand) =>
  [advice, whereBoxesAre(advice, atHand)].filter(Boolean).join("\n");
