// A form that is sent once at a time, and that shows a refusal beside what was typed.

import { h } from "./dom.js";

/** `submit` gets the fields that were filled in, by name. */
export function form(submit, fields, buttons) {
  async function onsubmit(event) {
    event.preventDefault();
    const element = event.currentTarget;
    if (element.ariaBusy) return;
    const refusal = element.querySelector(".refusal");
    element.ariaBusy = "true";
    refusal.textContent = "";
    try {
      await submit(filledIn(element));
    } catch (problem) {
      refusal.textContent = problem.message;
    } finally {
      element.ariaBusy = null;
    }
  }
  const refusal = h("p.refusal.text", { role: "alert" });
  return h("form", { onsubmit }, fields, refusal, h("div.actions", buttons));
}

function filledIn(element) {
  const typed = (name, value) => (element.elements[name].type === "number" ? Number(value) : value);
  const entries = [...new FormData(element)].filter(([, value]) => value !== "");
  return Object.fromEntries(entries.map(([name, value]) => [name, typed(name, value)]));
}
