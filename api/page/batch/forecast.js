// After a sample: what all rows would cost and take at each tier, and the way to run them.

import { get, send } from "../frame/api.js";
import { inBackground } from "../frame/background.js";
import { caller } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { Draft } from "../new/draft.js";
import { Form } from "../parts/form.js";
import { capitalized, compact, count, dollars, duration, number, range } from "../parts/format.js";
import { card, notice } from "../parts/parts.js";
import { priceForCap, settingBox } from "../parts/settings.js";
import { standing, tierOf } from "./progress.js";

const TIMES = {
  standard: ({ seconds }) => range(seconds, duration),
  flex: ({ seconds }) => `At least ${duration(seconds[0])}. A call may wait 15 minutes or more.`,
  batch: ({ waves }) => `${count(waves, "wave")}. The provider may take up to a day for each.`,
};
const LIMITS = {
  concurrency: (n) => `the workers’ ${number(n)} runs at once`,
  rpm: (n) => `${number(n)} requests a minute`,
  tpm: (n) => `${number(n)} tokens a minute`,
  site: () => "the pace of one web site",
};

/** Returns a function that describes it. */
export function forecastPanel(view, id) {
  const forecastOf = inBackground(view, () => get(`/batches/${id}/forecast`));
  const serviceOf = inBackground(view, () => get("/service"));
  const draft = Draft.named("upload");
  const kept = Draft.named(id);
  const form = new Form(view.redraw, kept.values, { spends: true });

  async function runTheRest(values) {
    await send("POST", `/batches/${id}/resume`, values);
    if (draft.values.sampled === id) draft.clear();
    await view.go({});
    kept.clear();
    document.querySelector("main").focus();
  }

  function tiers(batch, forecast) {
    const line = ([tier, time]) => {
      const radio = {
        type: "radio",
        name: "tiers",
        checked: form.values.tier === tier,
        onchange: () => form.set("tier", tier),
      };
      const figures = forecast && [
        h("strong", cost(forecast, tier)),
        h("span.muted", time(forecast)),
      ];
      return h("label.tier", h("input", radio), h("span", capitalized(tier)), figures);
    };
    const { bottleneck, capacity } = forecast ?? {};
    const hint =
      forecast &&
      `The time is bound by ${LIMITS[bottleneck](capacity[Object.keys(LIMITS).indexOf(bottleneck)])}.`;
    return form.box("tier", {
      label: `Cost and time for all ${number(forecast?.rows ?? pickedRows(batch))}`,
      hint,
      parts: Object.entries(TIMES).map(line),
      read: () => (form.values.tier === tierOf(batch) ? undefined : form.values.tier),
    });
  }

  function boxes(batch, forecast) {
    const { tier, max_cost } = form.values;
    const isTight = max_cost && usd(forecast, tier)?.[1] > Number(max_cost);
    const hint = isTight ? "At this cap, it may pause before the end." : undefined;
    return [
      tiers(batch, forecast),
      h(
        "div.columns",
        settingBox(form, "max_cost", {
          ceilings: serviceOf().value?.ceilings,
          hint,
          above: batch.cost_usd,
          required: batch.max_cost !== null,
        }),
        tier !== "standard" &&
          settingBox(form, "deadline", {
            placeholder: "8h",
            hint: "To end in time, it goes on at the full price. As in 8h, or 07:00 by the service’s clock.",
          }),
      ),
      batch.cost_usd === null &&
        !batch.settings.price &&
        max_cost.trim() &&
        !caller.key &&
        priceForCap(form),
    ];
  }

  return (batch) => {
    kept.values.tier ??= tierOf(batch);
    kept.values.max_cost ??= `${batch.max_cost ?? ""}`;
    kept.save();
    const { value: forecast, problem } = forecastOf(standing(batch));
    const tried = batch.total - batch.held - batch.skipped;
    const failed = tried + batch.skipped - batch.counts.succeeded;
    const isGrid = batch.columns.length > 0;
    const ofTried = isGrid ? count(tried, "cell") : number(tried);
    const doubt =
      "The rest may fare the same, and the forecast counts them as they went. The reasons are below.";
    const buttons = [
      h("button.button", { class: !failed && "primary" }, "Run the rest"),
      draft.values.sampled === id &&
        h("a.button", { href: "#/upload" }, "Change something, and try again"),
    ];
    return card(
      "Forecast",
      h("span.muted", `From the ${count(isGrid ? batch.sample : tried, "row")} below`),
      failed > 0 &&
        h("div.padded", notice(`${number(failed)} of ${ofTried} did not succeed.`, doubt)),
      problem && h("p.padded.error", problem.message),
      form.render(runTheRest, () => boxes(batch, forecast), buttons),
    );
  };
}

const pickedRows = ({ total, skipped, columns }) =>
  columns.length ? total / columns.length : total - skipped;

const usd = (forecast, tier) =>
  forecast?.tier_costs_usd[tier] ?? (tier === "standard" ? forecast?.cost_usd : null);

function cost(forecast, tier) {
  if (usd(forecast, tier)) return range(usd(forecast, tier), dollars);
  return tier === "standard" ? `${range(forecast.tokens, compact)} tokens` : "No listed price";
}
