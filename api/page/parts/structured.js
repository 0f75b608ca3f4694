// Text that may be a JSON object, such as a typed answer or a tool's arguments.

import { h } from "../frame/dom.js";

const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]/g;

export function structured(text, shown = (value) => value) {
  const fields = Object.entries(fieldsIn(text) ?? {});
  if (!fields.length) return h("p.text", shown(text));
  return h(
    "dl.fields",
    fields.map(([name, value]) => [h("dt", shown(name)), h("dd.text", shown(value))]),
  );
}

/** Each field's value as text, or null if it is no object. */
export function fieldsIn(text) {
  try {
    if (!text?.trimStart().startsWith("{") || !JSON.parse(text)) return null;
  } catch {
    return null;
  }
  // Some models write £ as an escape.
  const legible = (token) => (token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : token);
  const asText = (source) =>
    source.startsWith('"') ? JSON.parse(source) : source.replace(TOKENS, legible);
  return Object.fromEntries(members(text).map(([name, source]) => [name, asText(source)]));
}

/** Of those `fields`, as a person would type it. */
export const textOf = (fields, name) => fields[name]?.replace(/^null$/, "") ?? "";

/**
 * The `[name, source]` of each member of a valid object or array. Parsing would show 1.10 as 1.1,
 * and round an account number.
 */
export function members(json) {
  const found = [];
  let [depth, start, name] = [0, 0, undefined];
  for (const { 0: token, index } of json.matchAll(TOKENS)) {
    if (depth === 1 && ",:]}".includes(token)) {
      const source = json.slice(start, index).trim();
      if (token === ":") name = JSON.parse(source);
      else if (source) found.push([name, source]);
      start = index + 1;
    }
    if ("{[".includes(token) && ++depth === 1) start = index + 1;
    if ("}]".includes(token)) depth--;
  }
  return found;
}
