"""`cheap`, from a job's plan to its answers, with a worker's own parts."""

import asyncio
import json
import re
from collections import Counter
from io import BytesIO
from random import Random

import pytest

from askq.agent import tool
from askq.agent.steps import End
from askq.core.cascade import Draft
from askq.core.errors import Refusal
from askq.core.job import Job
from askq.core.settings import Settings
from askq.jobs import steer
from askq.jobs.audit import marking
from askq.jobs.audit.records import Mark
from askq.jobs.estimate import forecast_from_sample
from askq.jobs.plan import plan
from askq.jobs.prompt_cost import prompt_cost
from askq.jobs.question_file import QuestionList, read_questions
from askq.jobs.submit import submit
from askq.store.cascade import Drafted, Drafts, lots_of
from askq.store.ids import run_id
from askq.workers import cut as cutting
from tests.model_server import call, error, say
from tests.sheets.forms import VENDOR

CHEAP, STRONG = "gpt-5.4-nano", "gpt-5.5"
OPTIONS = {"model": STRONG, "cheap": CHEAP, "agree": 0.8, "fields": "kind: a|b"}
ROWS = 24
"""Of these, four may disagree. The draw is random, so what is asserted holds for any."""


def answer(kind, **more):
    return call("final_answer", {"kind": kind} | more)


def teach(model, rows=range(ROWS), wrong=(), prefix=""):
    """The strong model says a. The cheap one is asked first, and is less sure in later rows."""
    for row in rows:
        draft = answer("b" if row in wrong else "a", confidence=100 - row)
        model.script(f"{prefix}row {row}", draft, answer("a"))


async def planned(rig, rows=range(ROWS), **options):
    lines = ["question,other", *(f"row {row},x" for row in rows)]
    job = Job.of(OPTIONS | options)
    file = read_questions(BytesIO("\n".join(lines).encode()), "rows.csv", job)
    return await plan(file, rig.store), file


async def run(rig, rows=range(ROWS), **options):
    submitted = await submit((await planned(rig, rows, **options))[0])
    return await rig.stopped(submitted.batch.id)


async def runs_of(rig, batch):
    return [run async for page in rig.store.runs.all(batch.id) for run, _ in page]


async def kept_in(rig, batch):
    return {run.row - 1 for run in await runs_of(rig, batch) if run.model == CHEAP}


def asked(rig, name):
    """The questions that one model has had, none of them twice."""
    bodies = [
        body for body in rig.model.requests() if body["model"] == name and "apt" not in str(body)
    ]
    questions = Counter(body["messages"][1]["content"] for body in bodies)
    assert {*questions.values()} <= {1}
    return {*questions}


@pytest.mark.parametrize("tier", ["standard", "batch"])
async def test_sure_answers_stay_cheap_and_the_rest_are_the_strong_models(rig, model, tier):
    teach(model, range(60), wrong=range(25, 60))
    batch = await run(rig, range(60), tier=tier, keep_logs="failed")

    kept, [cut] = await kept_in(rig, batch), batch.cascades
    assert (batch.status, cut.kept, cut.allowed) == ("finished", len(kept), 12)
    assert len(kept & {*range(25)}) == 25 - cut.agreed
    assert cut.sampled - cut.agreed < 2 or max(kept) < 58
    assert len(asked(rig, CHEAP)) == 60
    assert asked(rig, STRONG) == {f"row {row}" for row in range(60) if row not in kept}
    kinds = ["b" if row in kept and row >= 25 else "a" for row in range(60)]
    assert [json.loads(r.answer) for r in await runs_of(rig, batch)] == [{"kind": k} for k in kinds]
    assert all("confidence" not in str(x) for x in model.requests() if x["model"] == STRONG)
    assert len(rig.jobs()) <= 3 and bool(rig.jobs()) == (tier == "batch")
    assert "agreement, and not truth" in " ".join(batch.notes)


async def test_saving_is_against_the_strong_model_alone(rig, model):
    teach(model)
    batch = await run(rig)
    [cut] = batch.cascades
    for row in range(ROWS):
        model.script(f"row {row}", answer("a"))
    alone = await run(rig, cheap=None, fresh=True)
    assert cut.spared_usd - cut.cheap_usd == pytest.approx(alone.cost_usd - batch.cost_usd, 0.01)


async def test_loss_is_told_too(rig, model):
    teach(model, wrong=range(ROWS))
    batch = await run(rig, price=f"{CHEAP}=4,4 {STRONG}=9,9")
    assert "saved nothing, and cost about $0.0" in " ".join(batch.notes)


def test_saving_goes_by_the_sampled_rows_that_are_as_sure_as_the_kept_ones():
    """A strong model thinks longer about the rows that the cheap one doubts."""
    kept = [Drafted(1, "s", Draft("", 1, "a", 90, 10, 1), True)]
    sample = [Draft("", 2, "a", 95, 10, 1, True, 10**9), Draft("", 3, "a", 5, 10, 1, True, 10**10)]
    assert cutting.spared(kept, sample) == 1


async def test_promise_is_not_said_to_hold_while_rows_lack_their_answers(rig, model):
    teach(model)
    model.script("row 0", error(400, "maximum context length"), answer("a"))
    batch = await run(rig)
    assert batch.cascades[0].allowed == 4 and "once every row" not in " ".join(batch.notes)
    await rig.store.edits.redo(await rig.store.runs.get(run_id(batch.id, 1)), "", "once")
    await rig.batches.pause(batch.id)
    assert "once every row has its answer" in " ".join((await rig.batches.get(batch.id)).notes)


async def test_row_that_the_cheap_model_fails_counts_as_agreeing(rig, model):
    teach(model, range(20))
    model.script("row 0", error(400, "maximum context length"), answer("a"))
    assert (await run(rig, range(20))).cascades[0].allowed == 4


async def test_cheap_model_that_fails_every_row_is_said_to_have(rig, model):
    for row in range(20):
        model.script(f"row {row}", error(400, "maximum context length"), answer("a"))
    assert f"{CHEAP} gave no usable answer" in " ".join((await run(rig, range(20))).notes)


async def test_least_cost_is_the_cheap_models_and_the_samples(rig):
    async def cost(rows, only=(), **options):
        job, _ = await planned(rig, range(rows), price=f"{CHEAP}=1,0 {STRONG}=10,0", **options)
        batch = (await submit(job, start=False)).batch
        await rig.member.beat()  # With no live worker, another agent's prompt is counted.
        return (await prompt_cost(rig.store, batch, (), only)).usd

    alone = await cost(ROWS, cheap=None)
    assert await cost(ROWS) == pytest.approx((0.1 + 12 / ROWS) * alone)
    assert await cost(ROWS, range(1, ROWS + 1)) == pytest.approx(1.1 * alone)
    assert await cost(4) == pytest.approx(4 / ROWS * alone, 0.01)


async def test_without_cheap_only_a_persons_part_of_a_cheap_answer_is_kept(rig, model):
    for row in range(ROWS):
        model.script(f"row {row}", answer("a", n=1), answer("a", n=2))
    fields = "kind: a|b, n: int"
    first = await run(rig, fields=fields, confidence="n")
    partly, wholly, *_ = [each for each in await runs_of(rig, first) if each.model]
    await rig.store.edits.set(partly, '{"kind":"b","n":1}', ["kind"])
    await rig.store.edits.set(wholly, '{"kind":"b","n":3}')
    alone = await run(rig, fields=fields, cheap=None)
    answers = Counter(each.answer for each in await runs_of(rig, alone))
    assert answers == {'{"kind":"a","n":2}': 22, '{"kind":"b","n":2}': 1, '{"kind":"b","n":3}': 1}
    assert not alone.answered_by and len(asked(rig, STRONG)) == ROWS - 1


async def test_audit_is_of_the_final_answers_and_goes_when_a_cut_changes_them(rig, model):
    teach(model, wrong=range(ROWS))
    batch = await run(rig)
    await marking.draw(rig.store, batch.id)
    drawn = (await marking.drawn_rows(rig.store, batch.id)).items
    marks = [Mark(run_id=row.id, right=row.answer == '{"kind":"a"}') for row in drawn]
    await marking.mark(rig.store, batch.id, marks)
    [audit] = await marking.audits(rig.store, (await run(rig, range(ROWS)[::-1])).id)
    assert (audit.status, audit.right) == ("final", ROWS - batch.cascades[0].kept)
    [audit] = await marking.audits(rig.store, (await run(rig, cheap=None)).id)
    assert (audit.status == "outdated") == bool(batch.cascades[0].kept)


async def test_row_that_either_model_fails_counts_for_nothing(rig, model):
    for row in range(ROWS):
        model.script(f"row {row}", answer("a", confidence=50), say("No.", finish="content_filter"))
    model.script("row 0", error(400, "maximum context length"), answer("b"))
    batch = await run(rig)
    [cut], [first, *_] = batch.cascades, await runs_of(rig, batch)
    assert (first.answer, first.model) == ('{"kind":"b"}', None)
    assert cut.agreed == 0 and cut.kept + batch.unanswered == ROWS - 1
    assert cut.kept < ROWS - 1 - cut.sampled
    assert "once every row has its answer" in " ".join(batch.notes)

    for row in range(ROWS):
        model.script(f"row {row}", answer("a"))
    await rig.batches.retry(batch.id)
    assert (await rig.stopped(batch.id)).counts["succeeded"] == ROWS
    assert len(asked(rig, CHEAP)) == ROWS


async def check_ranked_from_the_last(rig, batch):
    """The first four rows are wrong, and the others must come before them."""
    [cut] = batch.cascades
    assert len(await kept_in(rig, batch) - {0, 1, 2, 3}) == ROWS - 4 - cut.agreed


async def test_logprobs_outrank_a_stated_confidence(rig, model):
    for row in range(ROWS):
        kind, logprobs = "b" if row < 4 else "a", {"b": -0.5, str(100 - row): -row}
        draft = call("final_answer", {"kind": kind, "confidence": 100 - row}, logprobs=logprobs)
        model.script(f"row {row}", draft, answer("a"))
    await check_ranked_from_the_last(rig, await run(rig))
    assert not [body for body in model.requests() if body["model"] == STRONG and "logprobs" in body]


async def test_named_confidence_ranks_and_is_not_compared(rig, model):
    for row in range(ROWS):
        model.script(f"row {row}", answer("b" if row < 4 else "a", sure=row), answer("a", sure=-1))
    batch = await run(rig, fields="kind: a|b, sure: float", confidence="sure")
    await check_ranked_from_the_last(rig, batch)
    assert batch.cascades[0].agreed and "confidence" not in str(model.requests())


async def test_confidence_that_is_named_later_ranks_the_drafts_so_far(rig, model):
    for row in range(ROWS):
        model.script(f"row {row}", answer("a", sure=row, confidence=9), answer("a", sure=-1))
    fields = "kind: a|b, sure: int"
    assert (await run(rig, fields=fields, max_cost=0.0015, max_output_tokens=50)).parked["cut"]
    batch = await run(rig, fields=fields, max_cost=1, confidence="sure")
    assert batch.cascades[0].kept and len(asked(rig, CHEAP)) == ROWS


async def test_no_answer_is_paid_for_twice_as_the_job_changes(rig, model):
    teach(model, range(40), wrong=range(34, 40))
    first = await run(rig, keep_logs="failed")
    calls = len(model.requests())
    assert (await run(rig)).id == first.id and len(model.requests()) == calls
    turned = await run(rig, range(ROWS)[::-1])
    assert turned.cascades == first.cascades and len(model.requests()) == calls

    assert (await run(rig, range(5, ROWS))).cascades[0].allowed == 3
    more = await run(rig, range(40))
    assert more.cascades[0].allowed == 8 and len(asked(rig, CHEAP)) == 40

    job, file = await planned(rig, range(40), agree=0.95)
    said = " ".join((await job.preview(file)).worded().reuse)
    assert f"--agree has changed, and no row will be asked. {more.cascades[0].kept} cheap" in said
    stricter = await run(rig, range(40), agree=0.95)
    assert stricter.cascades[0].allowed == 2
    assert await kept_in(rig, stricter) < await kept_in(rig, more)

    job, file = await planned(rig, range(40), cheap=None)
    assert (await job.preview(file)).left == stricter.cascades[0].kept
    alone = await run(rig, range(40), cheap=None)
    assert {(r.answer, r.model) for r in await runs_of(rig, alone)} == {('{"kind":"a"}', None)}
    assert len(asked(rig, STRONG)) == len(asked(rig, CHEAP)) == 40


async def test_sample_that_is_all_that_a_batch_has_to_lend_is_drawn_anew(rig, model):
    teach(model)
    lender = await run(rig, max_cost=0.015, max_output_tokens=50)
    assert lender.reason == "spend_cap" and lender.counts["succeeded"]
    job, _ = await planned(rig, range(ROWS // 2))
    borrower = await submit(job, start=False)
    assert await lots_of(rig.store.link, borrower.batch.id) == borrower.batch.id


async def test_job_that_gains_a_cheap_model_keeps_only_the_strong_ones_answers(rig, model):
    teach(model)
    job, _ = await planned(rig, cheap=None, fallback="gpt-5.4")
    await submit(job)
    own, other, *rest = await rig.bench.start(rig.member)
    await own.append(End(status="succeeded", answer="{}"), "s")
    await other.append(End(status="succeeded", answer="{}", role="fallback", model="gpt-5.4"), "s")
    for hold in rest:
        await hold.release()
    assert (await run(rig)).answered_by.keys() == {CHEAP}
    assert asked(rig, CHEAP) == {f"row {row}" for row in range(1, ROWS)}


async def test_another_cheap_model_drafts_only_what_the_strong_one_has_not_answered(rig, model):
    teach(model)
    kept = await kept_in(rig, await run(rig))
    teach(model, wrong=range(ROWS))
    batch = await run(rig, cheap="gpt-5.4-mini")
    assert asked(rig, "gpt-5.4-mini") == {f"row {row}" for row in kept}
    assert batch.cascades[0].agreed == 0 and CHEAP not in batch.answered_by


@pytest.mark.parametrize("action", ["escalate", "keep", "finish"])
async def test_cut_that_is_interrupted_is_taken_again_with_the_same_sample(
    rig, model, monkeypatch, action
):
    act, interrupted = getattr(Drafts, action), set()

    async def in_part(self, given):
        if given and len(interrupted) < 2 and len(given) not in interrupted:
            interrupted.add(len(given))
            await act(self, given[: len(given) // 2] if isinstance(given, list) else given)
            raise self._hold.leave("shutdown")
        await act(self, given)

    monkeypatch.setattr(Drafts, action, in_part)
    teach(model)
    batch = await run(rig)
    [cut] = batch.cascades
    assert interrupted and len(asked(rig, STRONG)) == cut.sampled == ROWS - cut.kept


async def test_nothing_uncertified_is_an_answer_at_the_cap_or_after_a_cancel(rig, model):
    teach(model)
    batch = await run(rig, max_cost=0.015, max_output_tokens=50)
    assert (batch.reason, batch.answered_by) == ("spend_cap", {}) and batch.cost_usd <= 0.015
    assert not [r for r in await runs_of(rig, batch) if r.answer and r.status != "succeeded"]
    await rig.batches.cancel(batch.id)
    await rig.batches.retry(batch.id)
    batch = await run(rig, max_cost=1)
    assert len(asked(rig, STRONG)) == batch.cascades[0].sampled and len(asked(rig, CHEAP)) == ROWS


async def test_sample_shows_final_answers_and_is_not_paid_for_again(rig, model):
    teach(model)
    batch = await run(rig, sample=4)
    assert (batch.counts["succeeded"], batch.answered_by, len(asked(rig, STRONG))) == (4, {}, 4)
    low, high = (await forecast_from_sample(rig.store, batch)).cost_usd
    batch = await run(rig)
    assert 0.6 * batch.cost_usd < low < batch.cost_usd < high
    assert len(asked(rig, STRONG)) == ROWS - batch.cascades[0].kept < 18


async def test_row_that_is_asked_again_goes_to_the_strong_model(rig, model):
    teach(model)
    batch = await run(rig)
    again = await rig.store.runs.get(run_id(batch.id, 1 + min(await kept_in(rig, batch))))
    await rig.store.edits.redo(again, "", "once")
    after = await rig.stopped(batch.id)
    assert again.question in asked(rig, STRONG)
    assert after.cascades[0].kept == batch.cascades[0].kept - 1


async def test_equal_questions_share_both_answers_and_each_counts(rig, model, monkeypatch):
    teach(model, wrong=[0])
    rows = [*[0] * 30, *range(10)]
    batch = await run(rig, rows, dedupe=True)
    assert {run.answer for run in await runs_of(rig, batch)} == {'{"kind":"a"}'}
    assert batch.cascades[0].allowed == 8 and len(asked(rig, CHEAP)) == 10

    teach(model, range(100, 120))
    rows, looks, decide = [*range(100, 120)] * 2, [], cutting.decide
    monkeypatch.setattr(cutting, "decide", lambda *given: looks.append(1) or decide(*given))
    batch = await run(rig, rows, dedupe=True)
    kept = await kept_in(rig, batch)
    assert batch.cascades[0].kept == len(kept) > 0 and {row + 20 for row in kept if row < 20} < kept
    assert len(looks) == 2, "one for the sample, and one for the cut"
    assert not (await run(rig, rows, dedupe=True, cheap=None)).answered_by
    assert {f"row {row}" for row in rows} <= asked(rig, STRONG)


async def test_judge_sees_only_final_answers_once(rig, model):
    teach(model, wrong=range(12, ROWS))
    options = {"judge": "Is it apt?", "keep_logs": "failed"}
    model.script(re.compile("apt"), '{"correct": true, "reason": "Yes."}')
    assert (await run(rig, **options)).graded == ROWS
    assert sum("apt" in str(body) for body in model.requests()) == ROWS
    before = len(asked(rig, STRONG))
    assert (await run(rig, agree=0.75, **options)).graded == ROWS
    more = len(asked(rig, STRONG)) - before
    assert sum("apt" in str(body) for body in model.requests()) <= ROWS + more


async def test_cells_are_made_only_from_final_answers(rig, model):
    columns = {
        "kind": {"ask": "{question}", "type": "a|b", "cheap": CHEAP},
        "more": {"ask": "More on {question}, {kind}", "model": "gpt-5.4-mini"},
        "last": {"ask": "{kind} {question}", "fields": "last: a|b", "cheap": CHEAP},
    }
    options = {"job": {"columns": columns}, "cheap": None, "fields": None}
    teach(model, wrong=range(12, ROWS))
    for text in (f"{kind} row {row}" for kind in "ab" for row in range(ROWS)):
        draft = call("final_answer", {"last": "a", "confidence": 1})
        model.script(text, draft, call("final_answer", {"last": "a"}))

    async def questions_of(batch):
        cells = await runs_of(rig, batch)
        assert batch.counts["succeeded"] == len(cells)
        assert [cut.kept for cut in batch.cascades] == [
            sum(cell.model == CHEAP for cell in cells[place::3]) for place in (0, 2)
        ]
        made = [f"More on {r.question}, {json.loads(r.answer)['kind']}" for r in cells[::3]]
        assert [cell.question for cell in cells[1::3]] == made
        return {*made}

    before = await questions_of(await run(rig, **options))
    assert asked(rig, "gpt-5.4-mini") == before
    after = await questions_of(batch := await run(rig, **options, agree=0.9))
    assert asked(rig, "gpt-5.4-mini") == before | after

    for row in range(0, ROWS, 3):
        await rig.store.edits.set(
            await rig.store.runs.get(run_id(batch.id, 3 * row + 1)), '{"kind":"b"}'
        )
    await steer.resume(rig.store, batch.id, Settings())
    await questions_of(await rig.stopped(batch.id))
    assert asked(rig, CHEAP) and asked(rig, STRONG)


@pytest.mark.parametrize(
    ("rows", "options"), [(4, {}), (ROWS, {"cheap": "gpt-5.4-mini", "price": "0.8,4.8"})]
)
async def test_where_it_cannot_pay_that_is_said_and_the_strong_model_answers(
    rig, model, rows, options
):
    for row in range(rows):
        model.script(f"row {row}", answer("a"))
    job, file = await planned(rig, range(rows), **options)
    assert "cannot pay" in " ".join((await job.preview(file)).reuse)
    assert (await run(rig, range(rows), **options)).status == "finished"
    assert len(asked(rig, STRONG)) == len(model.requests()) == rows


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"fields": None}, "needs a typed answer"),
        ({"fields": "kind: a|b, why"}, '"why" is not'),
        ({"fields": "share: float"}, '"share" is not'),
        ({"fields": "tags: list[a|b]"}, '"tags" is not'),
        ({"confidence": "kind"}, "must name a number"),
        ({"confidence": "sure"}, "must name a number"),
        ({"fields": "sure: int", "confidence": "sure"}, "no field to compare"),
        ({"cheap": STRONG}, "the same model"),
        ({"agree": 95}, "--agree"),
        ({"repeat": 3}, "cannot go with --repeat"),
        ({"cite": True}, "cannot go with --cite"),
        ({"fallback": "gpt-5.4"}, "cannot go with --fallback"),
    ],
)
async def test_what_cannot_keep_the_promise_is_refused(rig, options, said):
    with pytest.raises(Refusal, match=said):
        await planned(rig, range(3), **options)


@pytest.mark.parametrize("asking", [{"column": "B"}, {"ask": "kind={B}"}])
async def test_a_cells_dropdown_gives_a_field_its_choices(rig, model, asking):
    def read(into):
        options = OPTIONS | asking | {"fields": None, "sheet": "Security", "rows": "5-6"}
        return read_questions(BytesIO(VENDOR), "v.xlsx", Job.of(options | {"into": into}))

    model.script(re.compile("Security"), answer("Yes"))
    submitted = await submit(await plan(read("kind=C"), rig.store))
    assert (await rig.stopped(submitted.batch.id)).counts["succeeded"] == 2
    with pytest.raises(Refusal, match=r'"kind" is not|needs a typed answer'):
        await plan(read("kind=D"), rig.store)


async def test_list_is_refused_as_a_file_is(rig):
    job = Job(settings=Settings(cheap=CHEAP, fields="why"))
    with pytest.raises(Refusal, match='"why" is not'):
        await plan(QuestionList(job, ["Why?"], []), rig.store)


async def test_tool_that_must_act_once_is_refused(rig, model):
    @tool(once=True)
    def refund() -> str:
        """Gives the money back."""

    rig.agents["default"].tools = [refund]
    batch = await run(rig)
    assert "refund could act twice" in batch.message and not model.requests()


@pytest.mark.parametrize("seed", range(3))
async def test_steering_at_any_moment_leaves_no_row_behind(rig, model, seed):
    teach(model, range(12), wrong=range(8, 12))
    chance, rows = Random(seed), [*range(12), 1, 2, 9]
    job, _ = await planned(rig, rows, agree=0.7, dedupe=True, expected="other")
    id, batches = (await submit(job)).batch.id, rig.batches
    for _ in range(40):
        sent = await rig.bench.feed(rig.member, depth=3)
        row = run_id(id, chance.randint(1, len(rows)))
        match chance.randrange(14):
            case 0:
                await batches.pause(id)
            case 1 | 2:
                await batches.resume(id)
            case 3:
                await batches.cancel(chance.choice([row, row, id]))
            case 4 | 5:
                await batches.retry(id)
            case 6:
                await rig.store.edits.set(await rig.store.runs.get(row), '{"kind":"b"}')
        await asyncio.gather(*map(rig.attempts.attempt, sent))
    await batches.retry(id)
    await batches.resume(id)
    batch = await rig.stopped(id)
    assert batch.counts["succeeded"] == len(rows)
    models = [each for each in await runs_of(rig, batch) if not each.edited]
    assert sum(each.answer != '{"kind":"a"}' for each in models) <= 4
    calls = Counter(entry.question for entry in rig.billed())
    assert max(calls[f"row {row}"] for row in range(12) if rows.count(row) == 1) <= 2
