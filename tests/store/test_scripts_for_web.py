"""A batch's errands: each is run once, in its site's turn, and its fee is kept under the cap."""

import asyncio

import pytest

from askq.agent.gate import Suspended
from askq.agent.steps import End
from askq.agent.web.errands import Errand, Setback
from askq.core.settings import Settings
from askq.jobs import estimate
from askq.store import marks
from askq.store.membership import Membership
from askq.store.parking import web
from askq.store.parking.web import FleetErrands
from askq.store.records import AgentInfo, Worker
from askq.workers.routing import Needs, Routing
from tests.agent.support import until


class Request:
    """Counts how often it is made. With no outcome, it waits for `reply`."""

    def __init__(self, outcome=None):
        self.outcome, self.made = outcome, 0
        self.reply = asyncio.get_running_loop().create_future()

    async def __call__(self):
        self.made += 1
        if isinstance(self.outcome, Setback):
            raise self.outcome
        return self.outcome or await self.reply


def once(hold, request, name="page", site="a", gap_s=0, fee_usd=0):
    return FleetErrands(hold).once(Errand(name, site, gap_s, fee_usd, bool(fee_usd)), request)


async def runs(bench, count, **settings):
    batch = await bench.submit(count, settings=Settings(**settings))
    return batch, await bench.start(await bench.worker())


async def leaves(hold, *errand, **more):
    with pytest.raises(Suspended):
        await once(hold, *errand, **more)
    await hold.release()
    return hold.halt


async def test_one_run_makes_the_request_and_pays_and_the_others_share_it(bench):
    batch, holds = await runs(bench, 3)
    request = Request()
    all_three = asyncio.gather(*(once(hold, request, fee_usd=0.008) for hold in holds))
    await until(lambda: request.made)
    assert bench.redis.hget(f"askq:{batch}", "reserved") == b"8000000"
    request.reply.set_result(b"zebras")
    assert (await all_three, request.made) == ([b"zebras"] * 3, 1)
    assert (await bench.batches.get(batch)).cost_usd == 0.008
    assert [(await bench.runs.get(hold.run_id)).search_usd for hold in holds] == [0.008, 0, 0]
    _, [stranger] = await runs(bench, 1)
    assert await once(stranger, Request(b"its own")) == b"its own"


async def test_a_lost_workers_request_is_taken_over_and_counts_as_paid(bench):
    batch = await bench.submit(2)
    dying, living = await bench.worker("a", slots=1), await bench.worker("b", slots=1)
    [first], [second] = await bench.start(dying), await bench.start(living)
    lost = asyncio.create_task(once(first, hung := Request(), fee_usd=0.001))
    await until(lambda: hung.made)
    lost.cancel()
    bench.lapse(dying)
    await living.sweep()
    assert await once(second, Request(b"found"), fee_usd=0.001) == b"found"
    told = await bench.batches.get(batch)
    assert (told.cost_usd, told.lost_usd) == (0.002, 0.001)


async def test_a_search_that_does_not_fit_under_the_cap_is_not_made(bench):
    batch, (first, second) = await runs(bench, 2, max_cost=0.01)
    with pytest.raises(Setback):
        await once(first, Request(Setback("It is down", "outage")), fee_usd=0.008)
    await once(first, Request(b"found"), fee_usd=0.008)
    assert await leaves(second, dear := Request(b"dear"), "other", fee_usd=0.008) == "paused"
    told = await bench.batches.get(batch)
    assert (told.reason, told.cost_usd, dear.made) == ("spend_cap", 0.008, 0)


async def test_runs_wait_for_a_slow_site_in_no_slot_and_wake_in_turn(bench):
    batch, holds = await runs(bench, 5)
    page = Request(b"text")
    await once(holds[0], page, "first", gap_s=60)
    for hold, name in zip(holds[1:4], ("second", "third", "second"), strict=True):
        assert await leaves(hold, page, name, gap_s=60) == "site"
    await once(holds[4], page, "elsewhere", site="b", gap_s=60)
    _, [of_another_batch] = await runs(bench, 1)
    assert await leaves(of_another_batch, page, "fourth") == "site"
    await bench.script("web.wake")
    assert (bench.marks(batch), page.made) == ("rvvvr", 2)

    parked = f"askq:{batch}:parked:v"
    second, third, same = bench.redis.zmscore(parked, [2, 3, 4])
    assert (third - second, same) == (60_000, second)
    bench.redis.zadd(parked, {2: 0})
    bench.redis.zadd("askq:site_turns", {f"askq:{batch}": 0})
    await bench.script("web.wake")
    assert bench.marks(batch) == "rqvvr"
    assert bench.redis.zscore("askq:site_turns", f"askq:{batch}") == same


async def test_runs_whose_turns_were_missed_do_not_all_come_back_at_once(bench):
    batch, (first, *others) = await runs(bench, 3)
    await once(first, page := Request(b"text"), gap_s=10)
    [site] = bench.redis.keys("askq:site:*")
    for hold in others:
        await leaves(hold, page, hold.run_id, gap_s=10)
    bench.redis.hincrby(site, "free_at", 40_000)  # As when other batches have taken them.
    bench.redis.zadd(parked := f"askq:{batch}:parked:v", {2: 0, 3: 0})
    bench.redis.zadd("askq:site_turns", {f"askq:{batch}": 0})
    await bench.script("web.wake")
    for hold in await bench.start(await bench.worker()):
        await leaves(hold, page, hold.run_id, gap_s=10)
    second, third = bench.redis.zmscore(parked, [2, 3])
    assert third - second == 10_000


async def test_a_run_that_was_stopped_makes_no_request(bench):
    batch, (fenced, cancelled, paused) = await runs(bench, 3)
    await fenced.release()
    await bench.start(await bench.worker())
    await bench.batches.cancel(cancelled.run_id)
    page = Request(b"text")
    assert [await leaves(hold, page) for hold in (fenced, cancelled)] == ["fenced", "cancelled"]
    await bench.batches.pause(batch)
    assert (await leaves(paused, page), page.made) == ("paused", 0)


async def test_no_row_is_begun_while_those_that_wait_could_use_up_the_cap(bench):
    batch = await bench.submit(9, settings=Settings(max_cost=3.5))
    worker, page = await bench.worker(slots=1), Request(b"text")
    [first] = await bench.start(worker)
    await once(first, page, "search", "service", fee_usd=1)
    await once(first, page, gap_s=60)
    await bench.end(first)
    while holds := await bench.start(worker):
        await leaves(holds[0], page, holds[0].run_id, gap_s=60)
    assert bench.marks(batch) == "svvvqqqqq"

    bench.redis.zadd(f"askq:{batch}:parked:v", {3: 0})
    bench.redis.zadd("askq:site_turns", {f"askq:{batch}": 0})
    await bench.script("web.wake")
    [woken] = await bench.start(worker)
    await bench.end(woken)
    await bench.start(worker)
    assert bench.marks(batch) == "svsvrqqqq"


@pytest.mark.parametrize(("cap", "fee", "waiting"), [(None, 1, 102), (9, 0, 102), (9, 1, 100)])
async def test_until_a_row_has_ended_a_hundred_may_wait_once_the_cap_is_in_use(
    bench, cap, fee, waiting
):
    batch = await bench.submit(103, settings=Settings(max_cost=cap))
    worker, page = await bench.worker(slots=2), Request(b"text")
    first, *holds = await bench.start(worker)
    await once(first, page, "search", "service", fee_usd=fee)
    await once(first, page, gap_s=60)
    while holds:
        await leaves(holds[0], page, holds[0].run_id, gap_s=60)
        holds = await bench.start(worker)
    assert bench.marks(batch).count("v") == waiting


async def test_a_run_whose_turn_has_come_goes_on_however_many_wait(bench):
    batch, (first, *others) = await runs(bench, 5, max_cost=2)
    await once(first, page := Request(b"text"), "search", "service", fee_usd=1)
    await once(first, page, gap_s=60)
    await bench.end(first)
    for hold in others:
        await leaves(hold, page, hold.run_id, gap_s=60)
    bench.redis.zadd(f"askq:{batch}:parked:v", {3: 0})
    bench.redis.zadd("askq:site_turns", {f"askq:{batch}": 0})
    await bench.script("web.wake")
    assert await bench.feed(await bench.worker()) == [others[1].run_id]


@pytest.mark.parametrize(("pages", "seconds"), [("a/1 a/2", 6000), ("a/1 a/1", 0), ("a/1 b/1", 0)])
async def test_the_forecast_knows_the_pace_of_a_site_that_rows_share(bench, pages, seconds):
    batch = await bench.submit(100, settings=Settings(model="model"))
    holds = await bench.start(await bench.worker(slots=2))
    await once(holds[0], Request(b"text"), gap_s=60)
    for hold, page in zip(holds, pages.split(), strict=True):
        end = End(status="succeeded", answer="40", sources=[f"https://www.{page}"])
        await hold.append(end, marks.ending(None, None))
    sample = [await bench.runs.get(hold.run_id) for hold in holds]
    forecast = await estimate.forecast(bench.store, await bench.batches.get(batch), sample)
    assert sum(forecast.seconds) / 2 == pytest.approx(seconds)
    assert (forecast.bottleneck == "site") == bool(seconds)


async def test_a_worker_that_cannot_search_leaves_the_web_to_one_that_can(bench):
    batch, routing = await bench.submit(1), Routing(await bench.worker("without"), {})
    needs = Needs(0, "default", Settings(web=True), [])
    assert await routing.takes(batch, needs) == [True]
    agent = AgentInfo(name="default", model="model", tools=[], search="Tavily")
    able = Worker(name="able", agents=[agent], concurrency=1, provider="")
    await Membership(able, bench.store.link, bench.store.link).beat()
    assert await routing.takes(batch, needs) == [False]
    assert await routing.takes(batch, needs._replace(settings=Settings())) == [True]


async def test_a_run_that_waits_to_search_keeps_new_rows_from_being_started(bench):
    _, [hold] = await runs(bench, 1)
    errands, found = FleetErrands(hold), Request(b"found")
    await errands.once(Errand("first", "service", 1.7), found)
    assert await errands.once(Errand("second", "service", 0, is_search=True), found) == b"found"


async def test_a_site_is_asked_for_one_page_at_a_time(bench):
    _, (first, second, third) = await runs(bench, 3)
    slow = asyncio.create_task(once(first, request := Request()))
    await until(lambda: request.made)
    behind = asyncio.create_task(once(second, other := Request(b"text"), "other"))
    await once(third, Request(b"text"), "elsewhere", site="b")
    assert not other.made
    request.reply.set_result(b"text")
    await asyncio.gather(slow, behind)


async def test_a_slow_request_keeps_no_other_run_in_its_slot(bench):
    _, (first, second) = await runs(bench, 2)
    slow = asyncio.create_task(once(first, request := Request()))
    await until(lambda: request.made)
    assert await leaves(second, request) == "site"
    request.reply.set_result(b"text")
    await slow


async def test_retry_after_holds_the_whole_site_and_a_very_long_one_is_not_waited_for(bench):
    _, (first, second, third) = await runs(bench, 3)
    busy = Request(Setback("busy", "passing", tries=3, rest_s=60))
    assert await leaves(first, busy) == "site"
    assert await leaves(second, busy, "other") == "site"
    closed = Request(Setback("busy", "passing", tries=3, rest_s=3600))
    with pytest.raises(Setback, match="left alone"):
        await once(third, closed, "third", site="b")
    assert (busy.made, closed.made) == (1, 1)


async def test_a_site_that_refuses_again_and_again_is_not_waited_for(bench):
    _, [hold] = await runs(bench, 1)
    for number, rest_s in enumerate([0.01] * 4 + [60]):
        with pytest.raises(Setback, match="busy"):
            await once(hold, Request(Setback("busy", "passing", rest_s=rest_s)), str(number))
    with pytest.raises(Setback, match="left alone"):
        await once(hold, Request(b"text"))


async def test_a_setback_is_shared_until_the_batch_is_started_again(bench):
    batch, holds = await runs(bench, 2)
    dead = Request(Setback("It cannot be reached", "unreachable", tries=2))
    for hold in holds:
        with pytest.raises(Setback, match="cannot be reached") as raised:
            await once(hold, dead)
    assert (dead.made, raised.value.kind, await bench.status(batch)) == (
        2,
        "unreachable",
        "running",
    )
    failed_at = bench.now_ms()
    await until(lambda: bench.now_ms() > failed_at)
    await bench.batches.pause(batch)
    await bench.batches.resume(batch)
    assert await once(holds[0], Request(b"mended")) == b"mended"


async def test_replies_are_bounded_and_go_with_their_batch(bench, monkeypatch):
    monkeypatch.setattr(web, "MOST_BYTES", 250)
    batch, [hold] = await runs(bench, 1)
    pages = {name: Request(bytes(100)) for name in "abc"}
    for name in "abacab":
        before = bench.now_ms()
        await until(lambda before=before: bench.now_ms() > before)
        await once(hold, pages[name], name)
    assert [page.made for page in pages.values()] == [1, 2, 1]
    await once(hold, pages["a"], "d", gap_s=60)
    await leaves(hold, pages["a"], "e")
    await bench.batches.cancel(batch)
    await bench.batches.delete(batch)
    assert bench.redis.keys("askq:batch_*") + bench.redis.keys("askq:site_turns") == []
    assert all(bench.redis.pttl(key) > 0 for key in bench.redis.keys("askq:site:*"))
