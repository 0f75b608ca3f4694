// Whose a batch is, and sharing it or a set of documents with a colleague.

import { send } from "../frame/api.js";
import { caller, isOwn } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { toast } from "../frame/toast.js";
import { dialog } from "../parts/dialog.js";
import { button } from "../parts/parts.js";

const NAME = { label: "Colleague", kind: "text", required: true, hint: "The name of their key." };
const STEER = {
  label: "They may steer it too",
  kind: "checkbox",
  hint: "Approve calls, ask rows again, pause, resume and cancel. That spends this batch’s budget, up to its cap.",
};

/** In a few words, if there is anything to say. */
export function whose({ key, shared }) {
  const isAnothers = caller.key !== undefined && !isOwn({ key });
  if (caller.key && isAnothers) return `Shared by ${key ?? "the operator"}`;
  const others = Object.keys(shared).join(", ");
  return [isAnothers && `By ${key}`, others && `Shared with ${others}`].filter(Boolean).join(" · ");
}

export const shareBatch = (batch) =>
  sharing(`/batches/${batch.id}`, batch, {
    text: "They can read it, download it, edit its answers and audit it.",
    sharesOf: ({ shared }) =>
      Object.entries(shared).map(([name, may]) => [name, `${name} may ${may} it`]),
    box: (form) => form.box("steer", STEER),
    bodyOf: ({ steer }) => ({ may: steer ? "steer" : "review" }),
  });

/** `sharesOf(thing)` gives the name of each colleague who has it, and the words for that. */
export function sharing(path, thing, { text, sharesOf, box, bodyOf }) {
  const pathOf = (name) => `${path}/shared/${encodeURIComponent(name)}`;

  function line(form, [name, words]) {
    const stop = () =>
      send("DELETE", pathOf(name)).then(
        (now) => form.set("shares", sharesOf(now)),
        ({ message }) => toast(message),
      );
    const label = { class: "quiet", "aria-label": `Stop sharing with ${name}` };
    return h("li", { key: name }, h("span", words), button("Stop", stop, label));
  }

  return dialog({
    title: `Share ${thing.name || thing.id}`,
    text,
    values: { shares: sharesOf(thing) },
    boxes: (form) => [
      h(
        "ul.shares",
        form.values.shares.map((each) => line(form, each)),
      ),
      form.box("name", NAME),
      box?.(form),
    ],
    confirm: "Share",
    act: (given) => send("PUT", pathOf(given.name), bodyOf?.(given)),
  });
}
