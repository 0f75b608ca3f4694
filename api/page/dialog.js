// A question that must be answered before something is done.

import { draw, h } from "./dom.js";
import { form } from "./form.js";
import { button } from "./parts.js";

/** Stays open until `act` succeeds or the person backs out. Resolves when it has closed. */
export function dialog({ title, text, fields, confirm, dangerous, act }) {
  const element = document.body.appendChild(document.createElement("dialog"));
  const close = () => element.close();
  const buttons = [
    button("Go back", close),
    h("button.button", { class: dangerous ? "danger" : "primary" }, confirm),
  ];
  element.ariaLabel = title;
  draw(
    element,
    h("h2", title),
    h("p.muted", text),
    form((values) => act(values).then(close), fields, buttons),
  );
  element.showModal();
  element.querySelector("input")?.select();
  addEventListener("hashchange", close, { once: true });
  return new Promise((resolve) => (element.onclose = () => resolve(element.remove())));
}
