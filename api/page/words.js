// The service's reasons, in plain words.

import { capitalized } from "./format.js";

const PAUSES = {
  user: "Someone paused it.",
  spend_cap: "It has reached its spend cap.",
  quota: "The provider account is out of credit.",
  auth: "The provider does not accept the key.",
  bad_request: "No run can work with these settings.",
  unreachable: "The model server has never answered.",
};

const ENDINGS = {
  max_iterations: "Out of iterations",
  token_budget: "Out of tokens",
  timeout: "Out of time",
  repeating: "Repeating itself",
  truncated: "Reply cut off",
  context_overflow: "Too long for the model",
  refused: "Refused by the model",
  crashed: "Crashed its worker",
  unparsed_tool_call: "Unreadable tool call",
};

const DEPARTURES = {
  worker_lost: "the worker was lost",
  shutdown: "the worker shut down",
  paused: "the batch was paused",
  waiting: "it had a long wait ahead",
  cancelled: "it was cancelled",
};

export const whyPaused = (reason) => PAUSES[reason] ?? capitalized(reason);
export const whyEnded = (reason) => ENDINGS[reason] ?? capitalized(reason);
export const whyLeft = (cause) => DEPARTURES[cause] ?? cause;
