// What a person can do to a batch or a run, with the questions to ask first.

import { get, send } from "../frame/api.js";
import { toast } from "../frame/toast.js";
import { dialog } from "../parts/dialog.js";
import { clip, dollars, moment } from "../parts/format.js";
import { NO_PRICE, priceForCap, priceValues, settingBox, takesPrices } from "../parts/settings.js";
import { whyPaused, withBoxes } from "../parts/words.js";
import { isSampleDone, runsOf, wholeSpend } from "./progress.js";

const START_S = 15;
const NAME_CHARS = 80;

const named = ({ name, id }) => `“${clip(name || id, NAME_CHARS)}”`;
const steer = (batch, action, body) => send("POST", `/batches/${batch.id}/${action}`, body);
const outlook = (usd) => usd && `At the rate so far, it will cost about ${dollars(usd)} in all.`;
const remedies = (batch) => Promise.all([get(`/batches/${batch.id}/advice`), get("/service")]);

export const pause = (batch) => steer(batch, "pause");

/** Of a batch that is trying a sample, only the sample goes on. */
export async function resume(batch) {
  async function act(settings) {
    await steer(batch, batch.held ? "sample" : "resume", settings);
    toast("Resumed.");
    watchStart(batch);
  }
  const [{ remedy, projected_cost_usd: projected }, { ceilings }] = await remedies(batch);
  if (!remedy) return act();
  const { setting, value, above } = remedy;
  if (!value) {
    const asked = mending(batch, setting, ceilings);
    return dialog({ title: "Resume", ...asked, confirm: "Resume", act });
  }
  if (ceilings.max_cost <= above && ceilings.max_cost !== null) {
    throw new Error(`This service allows no cap above ${dollars(ceilings.max_cost)}.`);
  }
  return dialog({
    title: "Resume with a higher cap",
    text: `Of its cap of ${dollars(batch.max_cost)}, it has spent ${wholeSpend(batch)}.`,
    ...higher(remedy, ceilings, outlook(projected)),
    confirm: "Resume",
    act,
  });
}

/** If its cause is still there, it pauses again before the screen has shown anything else. */
async function watchStart({ id }) {
  const { status, reason } = await get(`/batches/${id}`, { wait: START_S }).catch(() => ({}));
  if (status === "paused" && reason !== "user" && reason !== "approval")
    toast(`It has paused again. ${whyPaused(reason)}`);
}

/** The box of the setting that paused a batch. */
function mending({ settings, message }, faulty, ceilings) {
  const isBarred = faulty === "price" && !takesPrices(ceilings);
  const name = isBarred ? "model" : faulty;
  const price = settings.price && priceValues(settings.price);
  return {
    text: isBarred ? NO_PRICE : withBoxes(message ?? "", [name, "max_cost"]),
    values: { [name]: `${settings[name] ?? ""}`, price },
    boxes: (form) => [
      settingBox(form, name, {
        ceilings,
        required: name === "price",
        onset: () => name === "model" && delete form.values.price,
      }),
      name === "model" &&
        price &&
        settingBox(form, "price", {
          hint: "This batch has its own, so give the model’s.",
          required: true,
        }),
    ],
  };
}

function higher({ setting, value, above }, ceilings, hint) {
  return {
    values: { [setting]: `${Math.min(value, ceilings[setting] ?? value)}` },
    boxes: (form) => settingBox(form, setting, { ceilings, hint, above, required: true }),
  };
}

export async function changeCap(batch) {
  const [{ projected_cost_usd: projected }, { ceilings }] = await remedies(batch);
  const { known } = await get("/price", { agent: batch.agent, model: batch.settings.model });
  return dialog({
    title: "Spend cap",
    text: `Its spend so far is ${wholeSpend(batch)}. It pauses before it would pass the cap.`,
    values: { max_cost: `${batch.max_cost ?? ""}` },
    boxes: (form) => [
      settingBox(form, "max_cost", {
        ceilings,
        hint: outlook(projected),
        above: batch.cost_usd,
        required: true,
      }),
      known === false && !batch.settings.price && takesPrices(ceilings) && priceForCap(form),
    ],
    confirm: "Set the cap",
    act: (changes) => send("PATCH", `/batches/${batch.id}`, changes),
  });
}

/** For after ended runs have been queued again. A sample goes on, and any other pause holds. */
export async function queued(batch, runs) {
  if (isSampleDone(batch)) await steer(batch, "sample");
  const waits = batch.status === "paused" && batch.reason !== "approval" && !isSampleDone(batch);
  toast(`Queued ${runs}${waits ? ", for when the batch resumes" : ""}.`);
}

/** Retries the run, or with a `group`, every run of the batch that ended as it did. */
export async function retry(batch, run, group, onQueued) {
  const runs = runsOf(batch, group?.count ?? 1);
  async function act(limits) {
    if (group) await steer(batch, "retry", { reason: group.reason, ...limits });
    else await send("POST", `/runs/${run.id}/retry`, limits);
    onQueued?.();
    await queued(batch, runs);
  }
  const [{ failures }, { ceilings }] = await remedies(batch);
  const remedy = failures.find(({ reason }) => reason === run.reason)?.remedy;
  // At the service's ceiling, the limit that was used up is given once more.
  const mayRaise = remedy && (ceilings[remedy.setting] ?? Infinity) > remedy.above;
  if (!mayRaise && !group) return act();
  const cap =
    batch.max_cost === null
      ? "The batch has no spend cap."
      : `The cap is ${dollars(batch.max_cost)}.`;
  return dialog({
    title: `Retry ${runs}`,
    text: `A run goes on from its last step. ${mayRaise ? "The new limit holds for the whole batch." : cap}`,
    ...(mayRaise && higher(remedy, ceilings)),
    confirm: "Retry",
    act,
  });
}

export function cancelBatch(batch) {
  return dialog({
    title: `Cancel ${named(batch)}?`,
    text: `That leaves ${runsOf(batch, batch.counts.queued + batch.counts.running)} unanswered. The answers so far are kept.`,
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
    title: `Delete ${named(batch)}?`,
    text: `It was made ${moment(batch.created_at)}. Its ${runsOf(batch, batch.total)}, with answers and transcripts, will be gone for good.`,
    confirm: "Delete batch",
    dangerous: true,
    act: () => send("DELETE", `/batches/${batch.id}`).then(() => location.replace("#/")),
  });
}
