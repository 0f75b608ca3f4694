// Tool calls that wait for a person: on a screen of their own, and on their batch's and run's.

import { getText, send } from "./frame/api.js";
import { h } from "./frame/dom.js";
import { dialog } from "./parts/dialog.js";
import { count } from "./parts/format.js";
import { button, card, empty, heading } from "./parts/parts.js";
import { members, structured } from "./parts/structured.js";

const SHOWN_RUNS = 20;
/** With these, what is approved could differ from what is seen. */
const UNSEEN = /(?![\n\t])[\p{Cc}\p{Cf}]/gu;

const visible = (text) =>
  text.replace(UNSEEN, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);

export function approvalsScreen(view) {
  const panel = approvalsPanel(view);
  const render = (page) => [
    heading({ title: "Approvals" }),
    page.items.length
      ? panel.render(page)
      : h(
          "section.card",
          empty("Nothing waits", "A tool call that needs a person’s approval is listed here."),
        ),
  ];
  return { load: panel.load, render, isLive: () => true };
}

/** `of` is a batch's or a run's id. */
export function approvalsPanel(view, of) {
  let order = [];

  /** A new call goes last, so that none slips under a pointer that is about to approve another. */
  async function load() {
    const page = Object.fromEntries(
      members(await getText("/approvals", { of, limit: SHOWN_RUNS })),
    );
    const items = members(page.items).map(([, source]) => {
      const each = JSON.parse(source);
      return {
        ...each,
        key: `${each.run_id} ${each.call}`,
        arguments: Object.fromEntries(members(source)).arguments,
      };
    });
    const keys = items.map(({ key }) => key);
    order = [...new Set([...order.filter((key) => keys.includes(key)), ...keys])];
    return { items: order.map((key) => items[keys.indexOf(key)]), hasMore: page.next !== "null" };
  }

  function line({ key, run_id, call, tool, question, arguments: given }) {
    const decide = (verdict, more) => send("POST", `/runs/${run_id}/${verdict}`, { call, ...more });
    const deny = () =>
      dialog({
        title: `Deny this call of ${tool}?`,
        text: "The call is not made, and the model goes on without it.",
        boxes: (form) => form.box("note", { label: "Note for the model", kind: "lines" }),
        confirm: "Deny the call",
        dangerous: true,
        act: (note) => decide("deny", note),
      });
    return h(
      "li",
      { key, tabindex: -1 },
      h("a.link.clipped", { href: `#/runs/${run_id}` }, question),
      h("div.call", h("div", h("code.tool", tool), structured(given, visible))),
      h(
        "div.actions",
        button("Deny", then(deny)),
        button(
          "Approve",
          then(() => decide("approve")),
          { class: "primary" },
        ),
      ),
    );
  }

  /** The focus goes to the next call, but not to its button. */
  const then = (action) => async () => {
    await view.doing(action)();
    if (document.activeElement.matches("main")) document.querySelector(".approvals li")?.focus();
  };

  function render({ items, hasMore }, runs) {
    const aside = runs ? count(runs, "run") : hasMore && "More follow";
    return (
      items.length > 0 &&
      card("Waiting for approval", h("span.muted", aside), h("ul.approvals", items.map(line)))
    );
  }

  return { load, render };
}
