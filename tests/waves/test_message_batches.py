"""Anthropic's batches cannot be found by a name, and still no call is paid for twice."""

import asyncio
import itertools
from contextlib import suppress

import aiohttp
import pytest

from askq.agent import Agent, calculate
from askq.agent.models import provider
from askq.store.waves.tending import Fenced, Tending
from askq.workers.waves.tender import Tender
from tests.invariants import check_store
from tests.model_server import drop, refusal, standard_question
from tests.waves.rig import Rig
from tests.waves.test_paying_once import Death, Reaper


@pytest.fixture
async def rig(bench, model, timing, monkeypatch):
    timing(wave_poll_s=0, slowest_wave_poll_s=0, wave_list_lag_s=0.02, wave_setback_s=0.001)
    for name, value in model.claude_env.items():
        monkeypatch.setenv(name, value)
    provider.known.clear()
    agent = Agent("anthropic:claude-haiku-4-5", tools=[calculate])
    async with agent.plan().model.provider.connected():
        yield Rig(bench, model, await bench.worker(slots=1000), {"default": agent})
    provider.known.clear()


async def start_anothers_batch(model, count):
    """As another program does, on the same key."""
    url, key = model.claude_env.values()
    asked = {"model": "m", "max_tokens": 10**6, "messages": [{"role": "user", "content": "Theirs"}]}
    body = {"requests": [{"custom_id": f"their-{i}", "params": asked} for i in range(count)]}
    headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    async with aiohttp.request(
        "POST", f"{url}/v1/messages/batches", json=body, headers=headers
    ) as response:
        return (await response.json())["id"]


def has_asked(model, request, times):
    async def check():
        return model.message_batches().requests.count(request) >= times

    return check


async def test_each_turn_is_one_batch_at_half_price_which_is_then_deleted(rig, model):
    await rig.check_answered(await rig.submit(6, max_cost=1))
    assert rig.tiers() == {"default": 1, "batch": 17}
    assert (len(model.message_batches().jobs), model.message_batches().left) == (3, [])


@pytest.mark.parametrize("hits", [0.5, 1])
async def test_a_wave_caches_the_system_prompt_and_no_conversation(rig, model, hits):
    model.configure(batch_cache_hits=hits)
    await rig.check_answered(await rig.submit(20, system="Be exact. " * 600))
    assert len({sum(entry.cache) for entry in rig.billed()} - {0}) == 1
    assert sum(e.billed_input for e in rig.billed()) < sum(e.input_tokens for e in rig.billed())


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_death_at_any_moment_pays_nothing_twice(rig, model, monkeypatch, is_cancelled):
    reaper, doubts = Reaper(monkeypatch), 0
    for moment in itertools.count():
        model.reset()
        theirs = await start_anothers_batch(model, 2)
        id = await rig.submit(["a", "b", "c"], max_cost=1)
        await rig.work()
        if is_cancelled:
            model.configure(batch_share=0.5)
            await rig.in_wave(id)
            await rig.batches.cancel(id)
        reaper.arm()
        with suppress(Death):
            await rig.stopped(id)
        if reaper.is_armed:  # A death while the body is sent is in a task of the HTTP client's.
            break
        check_store(rig.bench.redis)
        if is_in_doubt := (await rig.stopped(id)).status == "paused":
            doubts += 1
            await rig.batches.cancel(id)
            await rig.stopped(id)
        model.configure(batch_share=1)
        await rig.batches.retry(id)
        batch = await rig.stopped(id)
        assert sorted(entry.question for entry in rig.billed()) == ["a", "b", "c"], moment
        bill = sum(entry.cost_usd for entry in rig.billed())
        assert batch.known_usd == pytest.approx(bill)
        assert bool(batch.lost_usd) == is_in_doubt
        assert (batch.counts["succeeded"], model.message_batches().left) == (3, [theirs]), moment
        await rig.batches.delete(id)
    requests = ["post v15" if is_cancelled else "post v13", "get v14", "get v15", "delete v14"]
    assert {f"{when} {each}" for when in ("before", "after") for each in requests} <= reaper.places
    assert doubts == (not is_cancelled), "Only a death just before the last bytes leaves a doubt."


@pytest.mark.parametrize("reply", [drop(after=True), refusal(529, after=True)])
async def test_a_lost_batch_is_told_from_others_of_its_size_once_it_has_ended(rig, model, reply):
    model.configure(batch_faults={"create": reply}, batch_share=0)
    id = await rig.submit(["a", "b", "c"])
    await rig.until(has_asked(model, "create", 1))
    model.configure(batch_faults={})
    theirs = await start_anothers_batch(model, 2)
    await asyncio.sleep(0.1)  # As long as a batch that is not listed is waited for.
    await rig.until(has_asked(model, "list", 5))
    assert "shows only when that ends" in (await rig.get(id)).message
    model.configure(batch_share=1)
    assert (await rig.stopped(id)).counts["succeeded"] == len(rig.billed()) == 3
    assert (len(model.message_batches().jobs), model.message_batches().left) == (2, [theirs])


async def test_a_batch_that_may_be_anothers_is_neither_cancelled_nor_taken(rig, model):
    model.configure(batch_share=0)
    theirs = await start_anothers_batch(model, 2)
    model.configure(batch_faults={"create": refusal(500)})
    id = await rig.submit(["a", "b", "c"])
    await rig.until(has_asked(model, "create", 2))
    await rig.batches.cancel(id)
    await rig.until(has_asked(model, "list", 5))
    model.configure(batch_share=1, batch_faults={})
    await rig.stopped(id)
    await rig.batches.retry(id)
    assert (await rig.stopped(id)).counts["succeeded"] == len(rig.billed()) == 3
    assert "cancel" not in model.message_batches().requests
    assert model.message_batches().left == [theirs]


async def test_a_lost_batch_is_waited_for_while_the_list_lags(rig, model, timing):
    timing(wave_list_lag_s=60)
    model.configure(batch_faults={"create": drop(after=True)}, list_lag_s=60)
    id = await rig.submit(3)
    await rig.until(has_asked(model, "list", 5))
    model.configure(list_lag_s=0)
    await rig.check_answered(id)


async def test_a_batch_that_got_no_reply_and_is_not_listed_is_never_sent_again_unasked(rig, model):
    """As when it is listed late, has been deleted, or is another workspace's."""
    model.configure(batch_faults={"create": drop(after=True)}, list_lag_s=600)
    batch = await rig.stopped(id := await rig.submit(3, max_cost=1))
    assert (batch.status, len(model.message_batches().jobs)) == ("paused", 1)
    assert "may have been started" in batch.message
    model.configure(batch_faults={}, list_lag_s=0)
    await rig.batches.resume(id)
    await rig.check_answered(id)


async def test_a_worker_that_wakes_after_its_wave_was_given_up_can_start_nothing(
    rig, model, monkeypatch
):
    id, commit = await rig.submit(3), Tending.commit

    async def sleep_after(tending, *arguments):
        monkeypatch.setattr(Tending, "commit", commit)
        assert await commit(tending, *arguments)
        await rig.stopped(id)
        return True

    monkeypatch.setattr(Tending, "commit", sleep_after)
    await rig.work()
    (tending,) = await rig.take()
    with pytest.raises(Fenced):
        await Tender(rig.store.link, rig.member, rig.agents, tending).look()
    assert len(model.message_batches().jobs) == 3
    await rig.check_answered(id)


async def test_calls_that_expired_go_in_the_next_wave(rig, model):
    model.configure(batch_share=0.5, batch_expires=True)
    await rig.check_answered(await rig.submit(5))
    assert rig.tiers()["default"] == 1


async def test_low_credit_which_shows_only_line_by_line_pauses_the_batch(rig, model):
    id = await rig.submit(4)
    await rig.work()
    model.configure(fail=refusal(400, "Your credit balance is too low."))
    assert (await rig.stopped(id)).reason == "quota"
    model.configure(fail=None)
    await rig.batches.resume(id)
    await rig.check_answered(id)


async def test_one_bad_line_fails_only_its_row(rig, model):
    model.script("long", refusal(400, "prompt is too long: 9 tokens > 8 maximum"))
    model.script("busy", refusal(529), "Now.")
    batch = await rig.stopped(await rig.submit([standard_question(0), "long", "busy"]))
    assert (batch.counts["succeeded"], batch.counts["failed"]) == (2, 1)
    assert rig.tiers()["default"] == 1
