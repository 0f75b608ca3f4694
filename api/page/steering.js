// What a person can do to a batch or a run, with the questions to ask first.

import { get, send } from "./api.js";
import { dialog } from "./dialog.js";
import { h } from "./dom.js";
import { count, dollars } from "./format.js";
import { settingField } from "./settings.js";
import { toast } from "./toast.js";

const steer = (batch, action, body) => send("POST", `/batches/${batch.id}/${action}`, body);

export const pause = (batch) => steer(batch, "pause");

export async function resume(batch) {
  const act = (settings) => steer(batch, "resume", settings);
  const { remedy, projected_cost_usd: projected } = await get(`/batches/${batch.id}/advice`);
  if (!remedy) return act();
  const { setting, value } = remedy;
  if (!value) {
    const fields = settingField(setting, { value: batch.settings[setting] });
    const text = "If this was wrong, correct it here.";
    return dialog({ title: "Resume", text, fields, confirm: "Resume", act });
  }
  const { ceilings } = await get("/service");
  const hint = projected && `At the rate so far, it will cost about ${dollars(projected)} in all.`;
  return dialog({
    title: "Resume with a higher cap",
    text: `It has spent ${dollars(batch.cost_usd)} of ${dollars(batch.max_cost)}.`,
    fields: settingField(setting, { ceilings, value, hint }),
    confirm: "Resume",
    act,
  });
}

/** Retries the run, or with a `group`, every run of the batch that ended as it did. */
export async function retry(batch, run, group) {
  const runs = count(group?.count ?? 1, "run");
  async function act(limits) {
    if (group) await steer(batch, "retry", { reason: group.reason, ...limits });
    else await send("POST", `/runs/${run.id}/retry`, limits);
    toast(`Queued ${runs}${batch.status === "paused" ? ", for when the batch resumes" : ""}.`);
  }
  const { failures } = await get(`/batches/${batch.id}/advice`);
  const remedy = failures.find(({ reason }) => reason === run.reason)?.remedy;
  if (!remedy) return act();
  const { ceilings } = await get("/service");
  return dialog({
    title: `Retry ${runs}`,
    text: "A run goes on from its last step. The new limit holds for the whole batch.",
    fields: settingField(remedy.setting, { ceilings, value: remedy.value }),
    confirm: "Retry",
    act,
  });
}

export function cancelBatch(batch) {
  return dialog({
    title: "Cancel this batch?",
    text: `That leaves ${count(batch.counts.queued + batch.counts.running, "question")} unanswered. The answers so far are kept.`,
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
