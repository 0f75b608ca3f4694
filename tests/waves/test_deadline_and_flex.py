import asyncio
import time
from datetime import datetime

import pytest

from askq.core.deadline import due_at
from askq.core.settings import Settings
from askq.store.inheriting import Source


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("07:00", 8),  # The clocks go forward that night.
        ("7:00", 8),
        ("23:30", 1.5),
        ("07:00Z", 10),
        ("8h", 8),
        ("1h 30m", 1.5),
        ("1.5d", 36),
        ("2027-03-28 07:00", 8),
        ("2027-03-28T07:00-05:00", 15),
    ],
)
@pytest.mark.usefixtures("in_berlin")
def test_a_deadline_is_on_the_users_clock(text, hours):
    now = datetime.fromisoformat("2027-03-27T22:00+01:00").timestamp()
    assert due_at(text, now) - now == hours * 3600


@pytest.mark.parametrize("text", ["7", "25:00", "tomorrow", " ", "-1h", "2027-13-01T07:00"])
def test_what_is_no_deadline_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="such as 07:00"):
        Settings(deadline=text)


async def test_a_deadline_moves_only_when_another_is_given(rig):
    id = await rig.submit(1, deadline="8h")
    first = (await rig.get(id)).deadline_at
    await rig.batches.configure(id, Settings(deadline="8h", max_cost=5))
    heir = await rig.submit(2, deadline="8h", paused=True)
    await rig.store.inheriting.inherit(heir, Source(id))
    assert (await rig.get(id)).deadline_at == (await rig.get(heir)).deadline_at == first
    await rig.batches.configure(id, Settings(deadline="9h"))
    assert (await rig.get(id)).deadline_at > first
    await rig.batches.configure(id, Settings(deadline="none"))
    assert (await rig.get(id)).deadline_at is None


async def test_waves_are_left_as_early_as_the_rate_limit_requires(rig, model):
    model.configure(batch_share=0.5)
    id = await rig.submit(6, deadline="10m")
    await rig.in_wave(id, answered=3)
    rig.member.limits = (4, 0)  # 18 calls then take most of the time that there is.
    await rig.look()
    rig.member.limits = (0, 0)
    batch = await rig.check_answered(id)
    assert (rig.jobs(), rig.tiers()["batch"]) == (["cancelled"], 3)
    assert "left the batch tier" in " ".join(batch.notes)


async def test_a_deadline_that_has_passed_sends_no_wave(rig):
    await rig.check_answered(await rig.submit(2, deadline="2020-01-01T07:00"))
    assert rig.jobs() == []


async def test_flex_is_half_the_price_and_its_wait_is_not_the_runs_time(rig, model):
    model.configure(latency_s=0.25)
    batch = await rig.check_answered(await rig.submit(2, tier="flex", timeout=0.2))
    assert rig.tiers() == {"flex": 6}
    assert batch.saved_by_tier_usd == pytest.approx(batch.cost_usd)


async def test_flex_that_is_not_confirmed_is_not_counted(rig, model):
    model.configure(tier="default")
    batch = await rig.check_answered(await rig.submit(1, tier="flex"))
    assert batch.saved_by_tier_usd == 0
    assert "did not confirm" in " ".join(batch.notes)


async def test_flex_waits_for_capacity_until_the_deadline_is_near(rig, model):
    model.configure(no_flex_capacity=True)
    id = await rig.submit(2, tier="flex", deadline="1s")
    working = asyncio.create_task(rig.work())
    while not working.done():
        await rig.look()
        await asyncio.wait([working], timeout=0.05)
    await rig.check_answered(id)
    assert model.stats().refused
    assert rig.tiers() == {"default": 6}


async def test_what_the_cache_saved_is_counted(rig, model):
    model.configure(cached_tokens=100)
    batch = await rig.stopped(await rig.submit(2, tier="standard"))
    assert batch.saved_by_cache_usd == pytest.approx(6 * 100 * (0.75 - 0.075) / 1e6)
