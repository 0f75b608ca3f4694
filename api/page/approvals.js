// Tool calls that wait for a person: on a screen of their own, and on their batch's and run's.

import { getText, send } from "./frame/api.js";
import { h } from "./frame/dom.js";
import { dialog } from "./parts/dialog.js";
import { count, placeOf } from "./parts/format.js";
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

async function waiting(of) {
  const page = Object.fromEntries(members(await getText("/approvals", { of, limit: SHOWN_RUNS })));
  const items = members(page.items).map(([, source]) => {
    const each = JSON.parse(source);
    return {
      ...each,
      key: `${each.run_id} ${each.call}`,
      arguments: Object.fromEntries(members(source)).arguments,
    };
  });
  return { items, hasMore: page.next !== "null" };
}

const whereIs = (call) => `${call.batch_name || call.batch_id}, ${placeOf(call)}`;

const proposed = ({ tool, arguments: given }) =>
  h("div.call.proposed", h("div", h("code.tool", tool), structured(given, visible)));

/**
 * `of` is a batch's or a run's id. No call may slip under a pointer that is about to approve
 * another. So a new one goes last, and a decided one keeps its place until it is cleared away.
 */
export function approvalsPanel(view, of) {
  const known = new Map();
  const ownVerdicts = new Map();

  async function load() {
    const { items, hasMore } = await waiting(of);
    const open = new Set(items.map(({ key }) => key));
    const missing = [...known.values()].filter(({ key, isOpen }) => isOpen && !open.has(key));
    if (hasMore) items.push(...(await Promise.all(missing.map(stillWaiting))).flat());
    for (const each of known.values()) each.isOpen = false;
    for (const each of items) known.set(each.key, { ...each, isOpen: true });
    return { items: [...known.values()], hasMore };
  }

  /** Calls of an older batch may have pushed it off the first page. */
  async function stillWaiting({ run_id }) {
    try {
      return (await waiting(run_id)).items;
    } catch (problem) {
      if (problem.status !== 404) throw problem;
      return [];
    }
  }

  const outcomeOf = ({ key, isOpen }) =>
    ownVerdicts.get(key) ?? (!isOpen && "Decided elsewhere, or cancelled");

  function line(each) {
    const { key, run_id, batch_id, call, tool, question } = each;
    async function decide(verdict, done, more) {
      await send("POST", `/runs/${run_id}/${verdict}`, { call, ...more });
      ownVerdicts.set(key, done);
    }
    const approve = () => decide("approve", "You approved it");
    const deny = () =>
      dialog({
        title: `Deny this call of ${tool}?`,
        text: `It is for ${whereIs(each)}. The call is not made, and the model goes on without it.`,
        boxes: (form) => [
          proposed(each),
          form.box("note", { label: "Note for the model", kind: "lines" }),
        ],
        confirm: "Deny the call",
        dangerous: true,
        act: (note) => decide("deny", "You denied it", note),
      });
    const outcome = outcomeOf(each);
    return h(
      "li",
      { key, class: outcome && "decided", tabindex: -1 },
      h(
        "div",
        h("small", h("a.link.clipped", { href: `#/batches/${batch_id}` }, whereIs(each))),
        h("a.link.clipped", { href: `#/runs/${run_id}` }, question),
      ),
      proposed(each),
      h(
        "div.actions",
        each.may_decide
          ? [button("Deny", then(deny)), button("Approve", then(approve), { class: "primary" })]
          : !outcome && h("span.muted", "For the batch’s owner to decide"),
        outcome && h("strong.verdict", outcome),
      ),
    );
  }

  /** The focus goes to the next call, but not to its button. */
  const then = (action) => async () => {
    await view.doing(action)();
    if (!document.activeElement.matches("main, .decided *")) return;
    document.querySelector(".approvals li:not(.decided)")?.focus({ preventScroll: true });
  };

  function clear() {
    for (const each of known.values()) if (outcomeOf(each)) known.delete(each.key);
    view.refresh();
  }

  function render({ items, hasMore }, runs) {
    const aside = h("span.muted", runs ? count(runs, "run") : hasMore && "More follow");
    const footer = items.some(outcomeOf) && h("footer.actions", button("Clear the decided", clear));
    return (
      items.length > 0 &&
      card("Waiting for approval", aside, h("ul.approvals", items.map(line)), footer)
    );
  }

  return { load, render };
}
