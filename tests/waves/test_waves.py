"""The batch tier, when the provider does what it may."""

import pytest

from askq.agent import Agent, calculate
from askq.agent.models.openai_batches import OpenAiBatches
from askq.core.settings import Settings
from askq.jobs import estimate, starting
from askq.store.questions import Question
from askq.store.submitting import Submission
from tests.model_server import error, raw, say, standard_question


async def test_three_rounds_take_three_waves_at_half_the_price(rig):
    batch = await rig.check_answered(await rig.submit(12))
    assert rig.jobs() == ["completed"] * 3
    assert rig.tiers() == {"default": 1, "batch": 35}
    halves = sum(entry.cost_usd for entry in rig.billed() if entry.tier == "batch")
    assert batch.saved_by_tier_usd == pytest.approx(halves)


async def test_a_server_without_the_routes_is_named_before_anything_is_spent(rig, model):
    model.configure(batch_api=False)
    batch = await rig.stopped(id := await rig.submit(3))
    assert (batch.reason, model.ledger()) == ("bad_request", [])
    assert "has no Batch API" in batch.message
    await rig.batches.configure(id, Settings(tier="standard"))
    await rig.batches.resume(id)
    await rig.check_answered(id)


async def test_wrong_settings_are_found_before_any_wave(rig, model):
    model.configure(models=["another"])
    batch = await rig.stopped(await rig.submit(3))
    assert "does not exist" in batch.message
    assert rig.jobs() == []


async def test_waves_take_the_form_that_the_first_call_found(rig, model):
    model.configure(tools_need_responses=True)
    id = await rig.submit(3)
    await rig.work()
    rig.agents["default"].plan().model.provider.dialects.clear()  # Another worker gathers.
    await rig.check_answered(id)
    assert [job["endpoint"] for job in model.batches().jobs] == ["/v1/responses"] * 3
    assert rig.tiers()["default"] == 1


async def test_azures_routes_are_used(rig, model, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", model.url.removesuffix("/v1"))
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
    monkeypatch.setenv("OPENAI_API_TYPE", "azure")
    rig.agents["default"] = agent = Agent(tools=[calculate], api_key=model.config.key)
    async with agent.plan().model.provider.connected():
        batch = await rig.stopped(await rig.submit(2))
    assert (batch.counts["succeeded"], rig.tiers()["batch"]) == (2, 5)


async def test_a_tier_with_no_listed_price_counts_in_full(rig):
    batch = await rig.stopped(await rig.submit(["a", "b"], model="grok-3", max_cost=1))
    full = sum(entry.input_tokens * 3 + entry.output_tokens * 15 for entry in rig.billed()) / 1e6
    assert rig.tiers()["batch"] == 1
    assert (batch.cost_usd, batch.saved_by_tier_usd) == (pytest.approx(full), 0)
    assert "no rate for the batch tier" in " ".join(batch.notes)


async def test_a_tight_cap_makes_more_waves_and_no_call_twice(rig, model):
    id = await rig.submit([*map(str, range(60))], max_cost=0.22)
    assert (await rig.stopped(id)).counts["succeeded"] == len(rig.billed()) == 60
    assert [job["request_counts"]["total"] for job in model.batches().jobs] == [23, 23, 13]


async def test_what_a_low_limit_of_format_2_cut_off_in_a_wave_is_asked_again(rig, model):
    usage = {"prompt_tokens": 9, "completion_tokens": 256}
    called_whole = {"choices": [{"message": {"content": "Cut"}, "finish_reason": "stop"}]}
    model.script("Cut", say("Cut", finish="length"), say("Whole."))
    model.script("Called whole", raw(called_whole | {"usage": usage}), say("Whole."))
    model.script("Long", say("Cut", finish="length"), say("Cut again", finish="length"))
    model.script("Short", say("Whole."))
    model.configure(batch_share=0)
    await rig.in_wave(id := await rig.submit(["Pilot", "Cut", "Called whole", "Long", "Short"]))
    for tending in await rig.take():
        [wave] = (await tending.look()).waves
        await tending.save(wave.model_copy(update={"reply_limits": {0: 256}}))
    model.configure(batch_share=1)
    await rig.stopped(id)
    outcomes = [run.reason or run.answer for run in (await rig.store.runs.page(id)).items[1:]]
    assert outcomes == ["Whole.", "Whole.", "truncated", "Whole."]
    assert [job["request_counts"]["total"] for job in model.batches().jobs] == [4, 3]


@pytest.mark.parametrize(("limit", "value"), [("most_lines", 4), ("most_bytes", 4000)])
async def test_a_wave_stays_under_the_limits_of_a_file(rig, model, monkeypatch, limit, value):
    monkeypatch.setattr(OpenAiBatches, limit, value)
    await rig.check_answered(await rig.submit(10))
    assert 1 < max(job["request_counts"]["total"] for job in model.batches().jobs) < 10


async def test_a_full_queue_teaches_its_size(rig, model):
    model.configure(enqueued_tokens=1200)
    await rig.check_answered(await rig.submit(10))
    assert rig.jobs()[0] == "failed"
    assert rig.jobs().count("failed") < rig.jobs().count("completed")
    assert rig.tiers()["default"] == 1


async def test_an_expired_wave_keeps_what_it_finished(rig, model):
    model.configure(batch_share=0.5, batch_expires=True)
    await rig.check_answered(await rig.submit(6))
    assert "expired" in rig.jobs()
    assert rig.tiers()["default"] == 1


async def test_failed_lines_are_sorted_as_failed_calls_are(rig, model):
    model.script("Flaky", error(500), say("At last."))
    model.script("Long", error(400, "maximum context length exceeded"))
    model.script("Broken", error(500), error(500), error(500), say("By an ordinary call."))
    id = await rig.submit(["First", "Flaky", "Long", "Broken", "Ünï\u2028code"])
    await rig.stopped(id)
    runs = (await rig.store.runs.page(id)).items
    assert [run.answer or run.reason for run in runs[1:]] == [
        "At last.",
        "context_overflow",
        "By an ordinary call.",
        "Answer to: Ünï\u2028code",
    ]
    assert {e.question: e.tier for e in rig.billed()}["Flaky"] == "batch"


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"batch_models": []}, "not supported by the Batch API"),
        ({"fail": error(400, "Not in a batch.")}, "Not in a batch."),
        (
            {"batch_faults": {"create": error(400, "Billing hard limit has been reached")}},
            "Billing",
        ),
        ({"batch_faults": {"upload": error(403, "No files here.")}}, "No files here."),
    ],
)
async def test_a_refused_wave_pauses_and_never_falls_back_to_the_full_price(
    rig, model, fault, said
):
    id = await rig.submit(10)
    await rig.work()
    model.configure(**fault)
    assert said in (await rig.stopped(id)).message
    model.configure(batch_models=None, fail=None, batch_faults={})
    await rig.batches.resume(id)
    await rig.check_answered(id)
    assert rig.tiers()["default"] == 1


async def test_replies_that_were_counted_but_not_given_are_not_asked_again_unasked(
    rig, model, timing
):
    timing(wave_file_lag_s=0.05)
    model.configure(batch_faults={"content": raw("")})
    batch = await rig.stopped(await rig.submit(3, max_cost=1))
    assert "has not given all the replies" in batch.message
    assert batch.lost_usd > 0
    assert rig.jobs() == ["completed"]


async def test_the_cap_holds_at_the_tiers_price_and_started_runs_go_first(rig, model):
    id = await rig.submit(30, max_cost=0.004, max_output_tokens=10)
    batch = await rig.stopped(id)
    assert batch.reason == "spend_cap"
    assert 0.003 < sum(entry.cost_usd for entry in rig.billed()) <= 0.004
    assert batch.counts["succeeded"] >= 5
    await rig.batches.configure(id, Settings(max_cost=1))
    await rig.batches.resume(id)
    await rig.check_answered(id)


@pytest.mark.parametrize(("rows", "waves", "ordinary"), [(5, 2, 1), (110, 1, 2)])
async def test_a_straggler_skips_its_wave_only_in_a_large_batch(rig, rows, waves, ordinary):
    await rig.stopped(await rig.submit([*map(str, range(rows)), "Loop 1 times"]))
    assert (len(rig.jobs()), rig.tiers()["default"]) == (waves, ordinary)


async def test_a_sample_does_not_wait_for_waves(rig):
    id = await rig.submit(6, paused=True)
    await rig.batches.sample(id, [2, 5])
    assert (await rig.stopped(id)).counts["succeeded"] == 2
    assert rig.jobs() == []
    await rig.batches.resume(id)
    await rig.check_answered(id)
    assert rig.tiers() == {"default": 6, "batch": 12}


async def test_a_sample_holds_back_the_rows_that_waited_for_a_wave(rig):
    id = await rig.submit([*"abcdef"])
    await rig.work()
    await rig.batches.pause(id)
    await rig.batches.sample(id, [3, 5])
    await rig.stopped(id)
    assert len(rig.billed()) <= 3  # With the first call.


async def test_a_large_reply_is_packed_and_a_critique_is_an_ordinary_call(rig, model):
    model.script(standard_question(1), say("Long. " * 2000))
    id = await rig.submit(["First", standard_question(1)], critique=7)
    await rig.stopped(id)
    assert (await rig.store.runs.page(id)).items[1].answer.count("Long.") == 2000
    assert rig.tiers() == {"default": 3, "batch": 1}


async def test_a_rows_own_choices_go_in_its_line(rig, model):
    rows = [Question("First"), Question("Second", choices={"kind": ["north", "south"]})]
    settings = Settings(tier="batch", fields="kind: text")
    await rig.stopped((await rig.store.submit(rows, Submission(settings=settings))).id)
    asked = [str(body) for body in model.requests() if "Second" in str(body)]
    assert asked
    assert all("south" in body for body in asked)


@pytest.mark.parametrize(("name", "share"), [("gpt-5.4-mini", 0.5), ("grok-3", None)])
async def test_a_sample_forecasts_each_tier_that_has_a_price(rig, model, monkeypatch, name, share):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    id = await rig.submit(4, paused=True, tier="standard", model=name)
    rows = await starting.start(rig.store, await rig.get(id), 2)
    runs = await starting.sampled_runs(rig.store, batch := await rig.stopped(id), rows)
    forecast = await estimate.forecast(rig.store, batch, runs)
    costs = forecast.tier_costs_usd
    assert costs["standard"] == pytest.approx(forecast.cost_usd)
    cheaper = share and pytest.approx([share * usd for usd in costs["standard"]])
    assert costs["flex"] == cheaper
    assert costs["batch"] == cheaper
