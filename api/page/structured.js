// Text that may be a JSON object, such as a typed answer or a tool's arguments.

import { h } from "./dom.js";

export function structured(text) {
  const fields = fieldsIn(text);
  if (!fields) return h("p.text", text);
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return h("dl.fields", fields.map(([name, value]) => [h("dt", name), h("dd.text", shown(value))]));
}

function fieldsIn(text) {
  try {
    // Parsing would round a long number, so such text is shown as it came.
    return text.startsWith("{") && !/\d{16}/.test(text) && Object.entries(JSON.parse(text));
  } catch {
    return null;
  }
}
