// What a person can do to a batch or a run, with the questions to ask first.

import { get, send } from "./api.js";
import { dialog } from "./dialog.js";
import { h } from "./dom.js";
import { count, dollars } from "./format.js";
import { higherCap, higherLimit, limitField } from "./limits.js";
import { field } from "./parts.js";
import { done } from "./progress.js";
import { toast } from "./toast.js";

const steer = (batch, action, body) => send("POST", `/batches/${batch.id}/${action}`, body);

export const pause = (batch) => steer(batch, "pause");

export async function resume(batch) {
  const act = (settings) => steer(batch, "resume", settings);
  if (batch.reason === "bad_request") {
    const model = h("input", { name: "model", value: batch.settings.model });
    const text = "If the model's name was wrong, correct it here.";
    return dialog({ title: "Resume", text, fields: field("Model", model), confirm: "Resume", act });
  }
  if (batch.reason !== "spend_cap") return act();
  const { ceilings } = await get("/service");
  const { projected, value } = higherCap(batch);
  const hint = projected && `At the rate so far, it will cost about ${dollars(projected)} in all.`;
  return dialog({
    title: "Resume with a higher cap",
    text: `It has spent ${dollars(batch.cost_usd)} of ${dollars(batch.max_cost)}.`,
    fields: limitField("max_cost", ceilings, value, hint),
    confirm: "Resume",
    act,
  });
}

/** Retries the run, or with a `group`, every run of the batch that ended as it did. */
export async function retry(batch, run, group) {
  const runs = count(group?.size ?? 1, "run");
  async function act(limits) {
    if (group) await steer(batch, "retry", { reason: group.reason, ...limits });
    else await send("POST", `/runs/${run.id}/retry`, limits);
    toast(`Queued ${runs}${batch.status === "paused" ? ", for when the batch resumes" : ""}.`);
  }
  const limit = higherLimit(batch, run);
  if (!limit) return act();
  const { ceilings } = await get("/service");
  return dialog({
    title: `Retry ${runs}`,
    text: "A run goes on from its last step. The new limit holds for the whole batch.",
    fields: limitField(limit.name, ceilings, limit.value),
    confirm: "Retry",
    act,
  });
}

export function cancelBatch(batch) {
  return dialog({
    title: "Cancel this batch?",
    text: `That leaves ${count(batch.total - done(batch), "question")} unanswered. The answers so far are kept.`,
    confirm: "Cancel batch",
    dangerous: true,
    act: () => steer(batch, "cancel"),
  });
}

export function cancelRun(run) {
  return dialog({
    title: "Cancel this run?",
    text: "Its steps are kept, and a retry goes on from the last one.",
    confirm: "Cancel run",
    dangerous: true,
    act: () => send("POST", `/runs/${run.id}/cancel`),
  });
}

export function deleteBatch(batch) {
  return dialog({
    title: "Delete this batch?",
    text: "Its questions, answers and transcripts will be gone for good.",
    confirm: "Delete batch",
    dangerous: true,
    act: () => send("DELETE", `/batches/${batch.id}`).then(() => location.replace("#/")),
  });
}
