"""Parking a run for approval, listing its calls, and deciding once."""

import pytest

from askq.agent.steps import ToolCall
from askq.jobs import approvals, steer
from askq.store.errors import Conflict, NotFound
from askq.store.parking.approvals import park


async def asks(lease, *ids):
    await park(lease, "Q", {id: ToolCall(id="", name="pay", arguments='{"a":1}') for id in ids})


async def parked(bench, *ids, rows=1):
    batch, worker = await bench.submit(rows), await bench.worker(slots=rows)
    leases = await bench.start(worker)
    for lease in leases:
        await asks(lease, *ids)
    return batch, leases[0].run_id, worker


async def waiting(bench, id=""):
    return [each.call async for each in approvals.all_waiting(bench.store, id)]


async def standing(bench, batch):
    found = await bench.batches.get(batch)
    return found.status, found.reason


async def test_a_decision_is_made_once_and_may_be_sent_twice(bench):
    batch, run, _ = await parked(bench, "a")
    assert await standing(bench, batch) == ("paused", "approval")
    for _ in range(2):
        await approvals.decide(bench.store, run, "denied", note='No "way" 100%', request="r")
    for verdict, request in [("denied", "s"), ("approved", "r")]:
        with pytest.raises(Conflict, match="already denied"):
            await approvals.decide(bench.store, run, verdict, request=request)
    _, step = (await bench.runs.steps(run)).items
    assert (step.verdict, step.call, step.note) == ("denied", "a", 'No "way" 100%')
    assert (await standing(bench, batch), bench.marks(batch)) == (("running", None), "q")


async def test_of_several_calls_each_is_named_and_the_run_waits_for_all(bench):
    batch, run, _ = await parked(bench, "a", "b")
    for call, why in [("", "more than one call"), ("a b", "no waiting call")]:
        with pytest.raises(Conflict, match=rf"{why}.*a \(pay\), b \(pay\)"):
            await approvals.decide(bench.store, run, "approved", call)
    await approvals.decide(bench.store, run, "approved", "b")
    assert (await waiting(bench), bench.marks(batch)) == (["a"], "a")
    await approvals.decide(bench.store, run, "approved", "a")
    assert (await waiting(bench), bench.marks(batch)) == ([], "q")
    assert not bench.redis.exists("askq:approvals")


async def test_a_late_yes_does_not_reach_the_next_call(bench):
    _, run, worker = await parked(bench, "a")
    await approvals.decide(bench.store, run, "approved")
    await asks(*await bench.start(worker), "b")
    for call in ("", "a"):
        with pytest.raises(Conflict, match=r"already approved.*b \(pay\)"):
            await approvals.decide(bench.store, run, "approved", call)
    assert await waiting(bench, run) == ["b"]
    assert await bench.interruptions(run) == ["approval", "approval"]


async def test_a_decision_does_not_end_a_persons_pause(bench):
    batch, run, _ = await parked(bench, "a")
    await bench.batches.pause(batch)  # As a command does when it leaves.
    assert await standing(bench, batch) == ("paused", "approval")
    await steer.pause(bench.store, batch)
    await approvals.decide(bench.store, run, "approved")
    assert (await standing(bench, batch), bench.marks(batch)) == (("paused", "user"), "q")


async def test_a_cancelled_run_is_not_listed_decided_or_parked(bench):
    batch, run, worker = await parked(bench, "a")
    await bench.batches.cancel(run)
    assert (await waiting(bench), await bench.status(batch)) == ([], "cancelled")
    with pytest.raises(Conflict, match="status is cancelled"):
        await approvals.decide(bench.store, run, "approved")
    await bench.batches.retry(run)
    (lease,) = await bench.start(worker)
    await asks(worker.hold(run), "under another token")
    await bench.batches.cancel(run)
    await asks(lease, "b")
    assert await lease.release()
    assert await bench.interruptions(run) == ["approval"]
    await bench.batches.delete(batch)
    with pytest.raises(NotFound):
        await approvals.decide(bench.store, run, "approved")


async def test_pages_give_every_call_once_across_batches(bench):
    batches = [(await parked(bench, "a", rows=3))[0] for _ in range(2)]
    for id, expected in [("", 6), (batches[1], 3)]:
        seen, cursor = [], ""
        while cursor is not None:
            page = await approvals.waiting(bench.store, id, cursor, limit=2)
            assert len(page.items) <= 2
            seen, cursor = [*seen, *(each.run_id for each in page.items)], page.next
        assert len(seen) == len({*seen}) == expected
    assert await waiting(bench, seen[0]) == ["a"]


async def test_a_batch_that_is_being_deleted_is_neither_listed_nor_decided(bench):
    batch, run, _ = await parked(bench, "a")
    async with bench.half_deleted(batch):
        assert await waiting(bench) == []
        assert await bench.store.approvals.decide(run, "a", "approved") == "unknown"


async def test_a_page_of_very_long_calls_is_short(bench):
    await bench.submit(3)
    long = ToolCall(id="", name="pay", arguments=f'{{"a":"{"x" * 600_000}"}}')
    for lease in await bench.start(await bench.worker()):
        await park(lease, "Q", {"a": long})
    assert len((await approvals.waiting(bench.store)).items) == 2


async def test_with_no_webhook_a_call_that_waits_is_no_event(bench):
    batch, *_ = await parked(bench, "a")
    assert not bench.redis.hexists(f"askq:{batch}", "events")
