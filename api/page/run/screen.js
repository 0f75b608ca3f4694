// One run: its conversation, its outcome and how it got there.

import { approvalsPanel } from "../approvals.js";
import { holdup, isSampleDone, maySteer } from "../batch/progress.js";
import { cancelRun, resume } from "../batch/steering.js";
import { get } from "../frame/api.js";
import { byWhom } from "../frame/caller.js";
import { h } from "../frame/dom.js";
import { Draft } from "../new/draft.js";
import { Form } from "../parts/form.js";
import { capitalized, dollars, duration, number, titleOf } from "../parts/format.js";
import { button, card, heading, notice, stat } from "../parts/parts.js";
import { structured } from "../parts/structured.js";
import { answeredBy, isResumable, whatNext, whyDoubted, whyEnded } from "../parts/words.js";
import { runBadge, wholeAnswer } from "../review/cells.js";
import { hasEnded, rowActions } from "../review/editor.js";
import { lastViewOf } from "../review/panel.js";
import { passagesOf } from "../review/passages.js";
import { follow } from "./follow.js";
import { transcript } from "./transcript.js";

const SPEAKERS = { user: "Earlier question", assistant: "Earlier answer" };
const FOLLOW_UP = {
  label: "Follow-up question",
  kind: "lines",
  required: true,
  hint: "The model sees the conversation so far. Ctrl+Enter sends it.",
};

export function runScreen(view, id) {
  const log = follow(view, id);
  const approvals = approvalsPanel(view, id);
  const actions = rowActions(view, {
    onChanged: (run) => run.edited || log.again(),
    onClosed() {
      view.redraw();
      document.querySelector(".heading .button")?.focus({ preventScroll: true });
    },
    onReturn: (kind) => actions.open(kind, shown.batch, shown.run),
  });
  const passages = passagesOf(view);
  const draft = Draft.named(id);
  const form = new Form(view.redraw, draft.values);
  let earlier, shown;
  sessionStorage.setItem("last run", id); // Its batch then opens at this row.

  async function load() {
    const run = await get(`/runs/${id}`);
    earlier ??= await get(`/runs/${id}/earlier`);
    log.keepUpWith(run);
    const [batch, { items }, waiting, { edits }] = await Promise.all([
      get(`/batches/${run.batch_id}`),
      get(`/batches/${run.batch_id}/rows`, { only: run.row }),
      run.reason === "approval" && approvals.load(),
      get(`/runs/${id}/steps`, { limit: 1 }),
    ]);
    return { run: { ...items[0], ...run, edits }, batch, waiting };
  }

  function controls(batch, run) {
    if (hasEnded(run)) return actions.buttons(batch, run);
    const cancel = view.doing(() => cancelRun(run));
    return maySteer(batch) && button("Cancel", cancel);
  }

  /** It has its parent's cap, as far as the service allows that today. */
  const askMore =
    (batch) =>
    async ({ question }) => {
      const { ceilings } = await get("/service");
      const next = await draft.submit("/runs", {
        question,
        previous_run_id: id,
        max_cost: batch.max_cost && Math.min(batch.max_cost, ceilings.max_cost ?? Infinity),
      });
      draft.clear();
      if (!view.signal.aborted) location.hash = `#/runs/${next.id}`;
    };

  const render = ({ run, batch, waiting }) => [
    heading({
      above: { href: lastViewOf(batch.id), label: batch.total > 1 ? batch.name : "Batch" },
      title: batch.total > 1 ? titleOf(run) : "Run",
      status: runBadge(run),
      below: [
        `Agent ${batch.agent}`,
        run.model ? answeredBy(run) : !run.column && batch.settings.model,
        batch.total === 1 && batch.documents_used.slice(0, -1),
        run.worker && `Worker ${run.worker}`,
        h("code", id),
        ...relatives(earlier),
      ],
      actions: controls(batch, run),
    }),
    actions.refusals(),
    !hasEnded(run) &&
      holdup(
        batch,
        maySteer(batch) &&
          isResumable(batch) &&
          button(
            "Resume",
            view.doing(() => resume(batch)),
          ),
      ),
    !hasEnded(run) &&
      isSampleDone(batch) &&
      notice("This row is not in the sample, and waits until the rest is run."),
    waiting ? approvals.render(waiting) : run.reason && notice(whyEnded(run.reason), whatNext(run)),
    h(
      "section.card.exchange",
      earlier.items.map(earlierTurn),
      h("div", h("h2", "Question"), h("p.text", run.question)),
      run.answer && outcome(run, passages),
      run.expected && h("div", h("h2", "Expected"), h("p.text", run.expected)),
      actions.render(),
      run.answer &&
        !actions.isOpen() &&
        form.render(
          askMore(batch),
          () => form.box("question", FOLLOW_UP),
          h("button.button", "Ask"),
        ),
      stats(run),
    ),
    card(
      "Transcript",
      run.pruned ? "Its log was pruned." : null,
      transcript(log.steps, run, batch),
    ),
  ];

  function drawn(data) {
    shown = data;
    if (draft.values.question !== undefined) draft.save();
    log.keepAtEnd(data.run);
  }

  return { load, render, drawn, isLive: ({ run }) => !hasEnded(run) };
}

export const earlierTurn = ({ role, text }) =>
  h("div.earlier", h("h2", SPEAKERS[role] ?? capitalized(role)), structured(text));

function relatives({ previous_run_id: previous, follow_ups: later }) {
  const link = (id, label) => h("a.link", { href: `#/runs/${id}` }, label);
  return [
    previous && link(previous, "← The question before"),
    ...later.map((id, at) => link(id, later.length > 1 ? `Follow-up ${at + 1} →` : "Follow-up →")),
  ];
}

function outcome(run, passages) {
  const { answer, sources, needs_review, edited, judge_reason } = run;
  const title = wholeAnswer(run) === null ? "What it had found" : "Answer";
  const replaced = run.edits.slice(0, edited ? -1 : undefined).filter((each) => each.answer);
  return h(
    "div.outcome",
    h("h2", edited ? `Answer, as edited${byWhom(run.edited_by)}` : title),
    structured(answer),
    needs_review.length > 0 && h("strong.doubt", whyDoubted(needs_review)),
    passages(run),
    replaced.map((each) => h("small.text", `An earlier edit${byWhom(each.by)}: ${each.answer}`)),
    sources.length > 0 && h("small.text", `Sources: ${sources.join("; ")}`),
    judge_reason && h("small.text", `The judge: ${judge_reason}`),
  );
}

function stats({ iterations, tokens, cost_usd, seconds, correct, judge_reason }) {
  return h(
    "dl.stats",
    stat("Iterations", number(iterations)),
    stat("Tokens", number(tokens)),
    stat("Cost", dollars(cost_usd)),
    stat("Working time", duration(seconds)),
    correct !== null &&
      stat(judge_reason ? "The judge says" : "Scored", correct ? "Correct" : "Wrong"),
  );
}
