// The control for each kind of box, and the reading of what was typed in it.
//
// A box is `{ label, hint, kind, placeholder, required, focus, onset }`. Its kind is text, lines,
// password, json, checkbox, choice (with `choices`), or whole or number (with `least`, `above`
// and `most`). `onset` is called when a person has changed it. `list` is the id of a text's
// suggestions, and `outer` is what a checkbox shows until it is touched.

import { h } from "../frame/dom.js";

const figure = new Intl.NumberFormat("en-US", { maximumFractionDigits: 6 }).format;

export function control(
  { kind, choices, placeholder, focus, disabled, required, list, outer },
  value,
  set,
  attributes,
) {
  const common = {
    ...attributes,
    disabled,
    "data-focus": focus,
    "aria-required": required && "true",
  };
  if (kind === "checkbox") {
    const onchange = ({ target }) => set(target.checked);
    return h("input", { ...common, type: "checkbox", checked: Boolean(value ?? outer), onchange });
  }
  const typed = { ...common, value: value ?? "", oninput: ({ target }) => set(target.value) };
  if (kind === "choice") return h("select", typed, options(choices, placeholder, value));
  if (kind === "lines" || kind === "json") return h("textarea", { ...typed, placeholder, rows: 2 });
  // A browser's own box for numbers drops a comma, and so reads a cap of 1,5 as 15.
  const inputmode = { whole: "numeric", number: "decimal" }[kind];
  return h("input", {
    ...typed,
    placeholder,
    inputmode,
    list,
    type: kind === "password" && kind,
    autocomplete: inputmode && "off",
  });
}

/** Each choice is a value, or a `[value, label]`. With `none`, the choice may be left empty. */
function options(choices, none, value) {
  const pairs = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  if (none) pairs.unshift(["", none]);
  if (value && !pairs.some(([each]) => each === value)) pairs.push([value, value]);
  return pairs.map(([each, label]) => h("option", { value: each }, label));
}

/** Undefined if the box is empty. Throws what is wrong with it. */
export function readBox(spec, typed) {
  if (spec.read) return spec.read();
  if (spec.kind === "checkbox" && spec.outer && typed === false) return false;
  if (spec.disabled || !(typed?.trim?.() ?? typed)) {
    if (spec.required) throw new Error(spec.above ? tooLow(spec) : "Fill this in.");
    return undefined;
  }
  if (spec.kind === "whole" || spec.kind === "number") return readNumber(spec, typed);
  if (spec.kind !== "json") return (spec.kind ?? "text") === "text" ? typed.trim() : typed;
  try {
    return JSON.parse(typed);
  } catch (error) {
    throw new Error(`This must be JSON. ${error.message}`);
  }
}

export function readNumber(spec, typed) {
  const bare = typed.replace(/[\s$]/g, "");
  const isWhole = spec.kind === "whole";
  if (!(isWhole ? /^(\d+|\d{1,3}(,\d{3})+)$/ : /^(\d+\.?\d*|\.\d+)$/).test(bare)) {
    throw new Error(
      isWhole ? "Give a whole number." : "Give a number, with a point for decimals and no comma.",
    );
  }
  const value = Number(bare.replaceAll(",", ""));
  if (spec.above != null && value <= spec.above) throw new Error(tooLow(spec));
  if (spec.least != null && value < spec.least)
    throw new Error(`Give at least ${figure(spec.least)}.`);
  if (spec.most != null && value > spec.most) throw new Error(`Give at most ${figure(spec.most)}.`);
  return value;
}

const tooLow = ({ above }) => `Give more than ${figure(above)}.`;
