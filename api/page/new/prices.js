// A price for each model that the job names. It stays with that model, whatever else is chosen.

import { SETTINGS } from "../declared.js";
import { caller } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { readNumber } from "../parts/boxes.js";
import { NO_PRICE, SIDES, takesPrices } from "../parts/settings.js";
import { listed } from "../parts/words.js";

const NAMING = Object.keys(SETTINGS).filter((name) => SETTINGS[name].namesModel);

/** `usual` is the one for a job that names none. */
export function modelsIn(values, usual) {
  const job = { ...values, model: values.model?.trim() || usual };
  const named = (column) => NAMING.map((name) => column[name]?.trim() || job[name]?.trim());
  return [...new Set((values.columns ?? [{}]).flatMap(named).filter(Boolean))];
}

export function pricesBox(form, ceilings, models, unpriced) {
  const { label } = SETTINGS.price;
  const { prices = {}, max_cost } = form.values;
  if (!takesPrices(ceilings)) {
    const isLimited = ceilings.max_cost != null || caller.key.budget_usd !== null;
    const read = () => {
      throw new Error(`There is no price for ${listed.format(unpriced)}.`);
    };
    return (
      isLimited &&
      unpriced.length > 0 &&
      form.box("price", { label, read, parts: h("p", NO_PRICE) })
    );
  }
  const all = [...models, ...Object.keys(prices).filter((model) => model === "*")];
  const pairOf = (model) => prices[model] ?? ["", ""];

  function line(model) {
    const side = (name, at) => {
      const oninput = ({ target }) => {
        form.values.prices = { ...prices, [model]: pairOf(model).with(at, target.value) };
        form.set("price", true);
      };
      const placeholder = !unpriced.includes(model) && "As listed";
      const input = { value: pairOf(model)[at], inputmode: "decimal", placeholder, oninput };
      return h("label.field", h("small", name), h("input", input));
    };
    const title = model === "*" ? "Any other model" : model;
    return h(
      "div.columns.three.price",
      { key: model, role: "group", "aria-label": `Price of ${title}` },
      h("code", title),
      SIDES.map(side),
    );
  }

  function textOf(model) {
    const sides = pairOf(model).filter((each) => each.trim());
    if (sides.length === 2) return `${model}=${sides.map((each) => readNumber({}, each))}`;
    if (sides.length || (max_cost?.trim() && unpriced.includes(model) && !prices["*"]))
      throw new Error(`Give both prices of ${model}. For a free model, give 0.`);
    return "";
  }

  const hint =
    unpriced.length > 0 &&
    `askq does not know the price of ${listed.format(unpriced)}. A spend cap and a forecast of the cost need it.`;
  const read = () => all.map(textOf).filter(Boolean).join(" ") || undefined;
  return form.box("price", { label, hint, read, parts: all.map(line) });
}
