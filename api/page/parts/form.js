// A form that keeps what is typed, is sent once at a time, and shows each refusal at its box.

import { h } from "../frame/dom.js";
import { control, readBox } from "./boxes.js";

let forms = 0;

export class Form {
  #id = `form-${++forms}`;
  #boxes = new Map();
  #unfolded = new Map();
  #errors = {};
  #refusal = "";
  #isBusy = false;
  #redraw;
  #spends;

  /** Errors that were found without sending it, by box. They do not stop it from being sent. */
  doubts = {};

  /**
   * `values` holds what is in the boxes, and is changed in place. A form that `spends` much is
   * not sent by Enter alone, which people also press to confirm a box.
   */
  constructor(redraw, values = {}, { spends } = {}) {
    [this.#redraw, this.#spends] = [redraw, spends];
    this.values = values;
  }

  set(name, value) {
    this.values[name] = value;
    this.#boxes.get(name)?.onset?.();
    delete this.#errors[name];
    this.#refusal = "";
    this.#redraw();
  }

  /** `spec` is as in boxes.js. With `parts` and `read`, the box is a group of the caller's own. */
  box(name, spec) {
    this.#boxes.set(name, spec);
    const error = this.#errorAt(name);
    const id = `${this.#id}-${[...this.#boxes.keys()].indexOf(name)}`;
    const about = { name, "aria-describedby": `${id}-said`, "aria-invalid": error && "true" };
    const said = h(
      "div.said",
      { id: `${id}-said` },
      error && h("p.error.text", { role: "alert" }, error),
      spec.hint && h("small", spec.hint),
    );
    if (spec.parts)
      return h(
        "fieldset.field",
        { key: name, ...about },
        h("legend", spec.label),
        spec.parts,
        said,
      );
    const input = control(spec, this.values[name], (value) => this.set(name, value), {
      id,
      ...about,
    });
    const label = h("label", { for: id }, spec.label);
    return h("div.field", { key: name, class: spec.kind }, label, input, spec.below, said);
  }

  /** Boxes that most people leave alone. It is open at first if one is filled in, and on an error. */
  fold(label, boxes) {
    const before = this.#boxes.size;
    const inside = boxes();
    const names = [...this.#boxes.keys()].slice(before);
    if (!this.#unfolded.has(label))
      this.#unfolded.set(
        label,
        names.some((name) => this.values[name]),
      );
    if (names.some((name) => this.#errorAt(name))) this.#unfolded.set(label, true);
    const ontoggle = ({ target }) => this.#unfolded.set(label, target.open);
    return h("details", { open: this.#unfolded.get(label), ontoggle }, h("summary", label), inside);
  }

  /** The values of the boxes that are filled in, and what is wrong with any. */
  read() {
    const [values, errors] = [{}, {}];
    for (const [name, spec] of this.#boxes) {
      try {
        const value = readBox(spec, this.values[name]);
        if (value !== undefined) values[name] = value;
      } catch (error) {
        errors[name] = error.message;
      }
    }
    return { values, errors };
  }

  /** A refusal, by box. */
  placed({ fields, setting = "", message }) {
    const found = Object.entries(fields ?? { [setting]: message })
      .map(([name, text]) => [name.split(".")[0], text])
      .filter(([name]) => this.#boxes.has(name));
    return Object.fromEntries(found);
  }

  /** `boxes` is a function. `submit` gets the values, and the value of the button that was pressed. */
  render(submit, boxes, buttons) {
    this.#boxes.clear();
    const onsubmit = (event) => {
      event.preventDefault();
      if (!this.#isBusy)
        this.#send(event.currentTarget, (values) => submit(values, event.submitter?.value));
    };
    const onkeydown = (event) => {
      if (
        event.key !== "Enter" ||
        !event.target.matches("input:not([type=file]), select, textarea")
      )
        return;
      const isMeant = event.ctrlKey || event.metaKey;
      if (isMeant || (this.#spends && event.target.matches("input"))) event.preventDefault();
      if (isMeant) event.currentTarget.querySelector("button:not([type])")?.click();
    };
    return h(
      "form",
      { key: this.#id, novalidate: true, "aria-busy": this.#isBusy && "true", onsubmit, onkeydown },
      boxes(),
      this.#refusal && h("p.refusal.text", { role: "alert" }, this.#refusal),
      h("div.actions", buttons),
    );
  }

  async #send(element, submit) {
    const { values, errors } = this.read();
    [this.#errors, this.#refusal] = [errors, ""];
    if (!Object.keys(errors).length) {
      this.#isBusy = true;
      this.#redraw();
      await submit(values).catch((problem) => {
        this.#errors = this.placed(problem);
        if (!Object.keys(this.#errors).length) this.#refusal = problem.message;
      });
      this.#isBusy = false;
    }
    this.#redraw();
    const wrong = element.querySelector("[aria-invalid]");
    for (let fold = wrong; (fold = fold?.parentNode.closest("details"));) fold.open = true;
    (wrong?.querySelector("input, select") ?? wrong)?.focus();
  }

  #errorAt(name) {
    return this.#errors[name] ?? this.doubts[name];
  }
}
