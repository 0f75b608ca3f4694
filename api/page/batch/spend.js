// What a batch's money went on, by column and model. With one of each there is nothing to draw.

import { get } from "../frame/api.js";
import { inBackground } from "../frame/background.js";
import { h } from "../frame/dom.js";
import { dollars } from "../parts/format.js";
import { bar, card } from "../parts/parts.js";
import { LARGE, standing } from "./progress.js";

const AGAIN_MS = 5000;

/** Returns a function that describes it. Splitting a large grid reads much, so that is asked for. */
export function spendPanel(view, id) {
  const partsOf = inBackground(view, () => get(`/batches/${id}/spend`));
  let isWanted = false;

  function onclick() {
    isWanted = true;
    view.redraw();
  }

  function parts(batch) {
    const isLarge = batch.total > LARGE && batch.columns.length > 0;
    if (isLarge && !isWanted) return null;
    const now = batch.status === "running" ? Math.floor(Date.now() / AGAIN_MS) : standing(batch);
    return partsOf(isLarge ? batch.status : now).value?.items;
  }

  return (batch) => {
    const models = Object.entries(batch.spend_by_model).map(([model, { cost_usd, lost_usd }]) => ({
      model,
      cost_usd: cost_usd && cost_usd - lost_usd,
    }));
    if (!models.length) return null;
    const split =
      (batch.columns.length > 1 || models.length > 1 || batch.settings.web) && parts(batch);
    const shown = split || models;
    if (shown.length < 2 && batch.columns.length < 2) return null;
    const most = Math.max(...shown.map(({ cost_usd }) => cost_usd));
    const line = ({ column, model, cost_usd }, at) =>
      h(
        "li",
        { "aria-label": [column, model ?? "Web searches"].filter(Boolean).join(", ") },
        h("strong", column !== shown[at - 1]?.column && column),
        h("span.muted", model ?? "Web searches"),
        bar(dollars(cost_usd), most, [["running", cost_usd ?? 0]]),
        h("span.amount", dollars(cost_usd)),
      );
    const isByColumn = Boolean(shown[0]?.column);
    const byModel = models.map(({ model, cost_usd }) => `${model} ${dollars(cost_usd)}`);
    const sums = [
      isByColumn && models.length > 1 && `By model: ${byModel.join(", ")}.`,
      isByColumn &&
        batch.removed_usd > 0 &&
        `${dollars(batch.removed_usd)} more went on answers that have since been replaced or left out.`,
    ];
    const isOffered = !split && batch.columns.length > 0 && batch.total > LARGE;
    const offer = isWanted
      ? "Reading every cell…"
      : h("button.link", { onclick }, "Split it by column");
    return card(
      isByColumn ? "Spend by column and model" : "Spend by model",
      isOffered && offer,
      h(
        "div.padded",
        h("ul.spend", shown.map(line)),
        sums.map((sum) => sum && h("small", sum)),
      ),
    );
  };
}
