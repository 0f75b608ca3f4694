// The service's reasons, in plain words.

import { PAUSES, REASONS, SETTINGS } from "./declared.js";
import { capitalized } from "./format.js";

const DEPARTURES = {
  worker_lost: "the worker was lost",
  shutdown: "the worker shut down",
  paused: "the batch was paused",
  waiting: "it had a long wait ahead",
  cancelled: "it was cancelled",
  duplicate: "an equal question is being answered",
  tool_failing: "its tool may be down",
  approval: "a call waits for approval",
};

export const whyPaused = (reason) => PAUSES[reason] ?? capitalized(reason);
export const whyEnded = (reason) => REASONS[reason]?.title ?? capitalized(reason);
export const whyLeft = (cause) => DEPARTURES[cause] ?? cause;

/** A run's own error names a command-line flag where a limit stopped it. */
export function whatNext({ reason, error }) {
  const setting = SETTINGS[REASONS[reason]?.raise_setting];
  return setting ? `Retry with more ${setting.label.toLowerCase()}.` : (error ?? "");
}

export const isRetryable = (reason) => REASONS[reason]?.retryable ?? true;
