// A box for any setting, made from its declaration.

import { SETTINGS } from "./declared.js";
import { h } from "./dom.js";
import { field } from "./parts.js";

export function settingField(name, { ceilings = {}, value, placeholder, hint } = {}) {
  const { label, help, control, choices, ...range } = SETTINGS[name];
  const max = ceilings[name];
  const ceiling = max != null && `This service allows up to ${max}.`;
  const said = [hint || help, control === "json" && "As JSON.", ceiling].filter(Boolean).join(" ");
  if (choices) {
    const options = ["", ...choices].map((each) => h("option", { value: each }, each || "Default"));
    return field(label, h("select", { name }, options), said);
  }
  if (control === "textarea") return field(label, h("textarea", { name, rows: 3 }), said);
  if (control === "checkbox") {
    return field(label, h("input", { name, type: "checkbox", value: "true" }), said);
  }
  const number = control === "number" && {
    type: "number",
    ...range,
    ...(ceiling && { max, value: value && Math.min(value, max) }),
  };
  return field(label, h("input", { name, value, placeholder, ...number }), said);
}

/** For a JSON body. A form sends these settings as text. */
export function withJson(values) {
  function parsed([name, value]) {
    try {
      return [name, SETTINGS[name]?.control === "json" ? JSON.parse(value) : value];
    } catch {
      throw new Error(`${SETTINGS[name].label} must be JSON.`);
    }
  }
  return Object.fromEntries(Object.entries(values).map(parsed));
}
