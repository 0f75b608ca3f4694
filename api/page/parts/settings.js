// A box for any setting, made from its declaration.

import { SETTINGS } from "../declared.js";
import { documentsBox } from "../documents/picker.js";
import { caller } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { readNumber } from "./boxes.js";

/** `changes` override the declaration. */
export function settingBox(form, name, { ceilings = {}, ...changes } = {}) {
  const spec = { ...SETTINGS[name] };
  for (const [key, value] of Object.entries(changes)) spec[key] = value ?? spec[key];
  if (name === "documents") return documentsBox(form, changes);
  if (name === "price") return priceBox(form, spec);
  if (spec.kind === "choice") spec.placeholder = `Default: ${spec.placeholder}`;
  if (spec.namesModel && ceilings.models?.length) {
    const usual = name === "model" ? defaultModel(ceilings, spec.placeholder) : "none";
    Object.assign(spec, {
      kind: "choice",
      choices: ceilings.models,
      placeholder: `Default: ${usual}`,
    });
  }
  const ceiling = ceilings[name] != null && `This service allows up to ${ceilings[name]}.`;
  const hint = [spec.hint, spec.kind === "json" && "As JSON.", ceiling].filter(Boolean).join(" ");
  return form.box(name, { ...spec, hint, most: ceilings[name] ?? spec.most });
}

/** A price that is too low would stretch a ceiling on cost, or a key's budget. */
export const takesPrices = (ceilings) => ceilings.max_cost == null && !caller.key;
export const SIDES = ["USD per million input tokens", "USD per million output tokens"];
export const NO_PRICE =
  "This service limits spending, and does not know this model’s price. Choose another model, or have whoever runs the service give the price.";

/** What a request gets if it names none. */
export const defaultModel = ({ models }, own) =>
  !models?.length || models.includes(own) ? own : models[0];

export function priceForCap(form, required = true) {
  const hint =
    "askq does not know this model’s price. A spend cap and a forecast of the cost need it.";
  return settingBox(form, "price", { hint, required });
}

/** A batch's `price` as its box holds it: the model's own two, and then those that name theirs. */
export function priceValues(price) {
  const { "": own = ["", ""], ...named } = Array.isArray(price) ? { "": price } : price;
  const others = Object.entries(named).map(([model, pair]) => `${model}=${pair}`);
  return [...own.map(String), others.join(" ")];
}

function priceBox(form, { label, hint, required }) {
  const sides = form.values.price ?? ["", "", ""];
  const side = (name, at) => {
    const oninput = ({ target }) => form.set("price", sides.with(at, target.value));
    return h(
      "label.field",
      h("small", name),
      h("input", { value: sides[at], inputmode: at < 2 ? "decimal" : "text", oninput }),
    );
  };
  function read() {
    const [own, others] = [sides.slice(0, 2), sides[2].trim()];
    if (own.every((each) => each.trim()))
      return `${own.map((each) => readNumber({}, each))} ${others}`.trim();
    if ((required && !others) || own.join("").trim())
      throw new Error("Give both prices. For a free model, give 0.");
    return others || undefined;
  }
  return form.box("price", {
    label,
    hint: hint !== SETTINGS.price.hint && hint,
    read,
    parts: [h("div.columns", SIDES.map(side)), side("For other models, as MODEL=IN,OUT", 2)],
  });
}
