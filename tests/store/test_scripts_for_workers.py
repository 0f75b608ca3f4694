"""What the scripts promise a worker: feeding, claiming, handing back, beats and sweeps."""

from types import SimpleNamespace

import pytest

from askq.agent.steps import End
from askq.store.gate.arguments import Fault
from askq.store.ids import run_id
from askq.store.membership import Membership
from askq.store.packing import pack_step
from tests.store.scripted import A_STEP


async def test_a_worker_is_fed_up_to_its_slots_and_its_depth(bench):
    batch, worker = await bench.submit(5), await bench.worker(slots=3)
    assert await bench.feed(worker, depth=2) == [run_id(batch, 1), run_id(batch, 2)]
    assert await bench.feed(worker, depth=2) == []
    assert await bench.feed(worker) == [run_id(batch, 3)]
    assert await bench.feed(worker) == []


async def test_a_worker_that_has_been_swept_is_fed_nothing(bench):
    """No sweeper would look for its runs."""
    await bench.submit(1)
    worker = await bench.worker()
    await bench.store.fleet.evict("a")
    assert await bench.feed(worker) == []


async def test_batches_share_a_worker_evenly_unless_one_is_passed_over(bench):
    first, second = await bench.submit(9), await bench.submit(9)
    await bench.feed(await bench.worker("a", slots=4))
    assert (bench.marks(first), bench.marks(second)) == ("rrqqqqqqq", "rrqqqqqqq")
    await bench.feed(await bench.worker("b", slots=2), passed_over=[first])
    assert (bench.marks(first), bench.marks(second)) == ("rrqqqqqqq", "rrrrqqqqq")


async def test_a_batch_that_gets_no_slot_keeps_its_turn(bench):
    busy = await bench.submit(9)
    await bench.feed(await bench.worker("a", slots=4))
    new = await bench.submit(9)
    await bench.feed(await bench.worker("b", slots=2))
    assert (bench.marks(busy), bench.marks(new)) == ("rrrrqqqqq", "rrqqqqqqq")


async def test_a_queued_row_is_found_however_far_it_is(bench):
    batch = await bench.submit(200, paused=True)
    await bench.batches.sample(batch, [150])
    assert await bench.feed(await bench.worker()) == [run_id(batch, 150)]


async def test_a_run_that_comes_back_goes_before_the_unstarted_and_none_is_skipped(bench):
    batch, worker = await bench.submit(4), await bench.worker(slots=3)
    first, _, third = await bench.start(worker)
    await first.release()
    await third.release()
    assert await bench.feed(worker) == [run_id(batch, 1), run_id(batch, 3)]


async def test_a_run_that_is_put_off_comes_after_the_last(bench):
    batch, worker = await bench.submit(100), await bench.worker(slots=99)
    *_, hold = await bench.start(worker)
    hold.leave("later")
    await hold.release()
    assert await bench.feed(await bench.worker("b")) == [run_id(batch, 100), hold.run_id]


@pytest.mark.parametrize(("columns", "first"), [(None, [5, 6, 1]), ([False, True], [6, 2, 4])])
async def test_a_dead_workers_runs_go_first_from_anywhere_in_the_batch(bench, columns, first):
    """As after an outage, when all the rows before them are woken."""
    batch, dead = await bench.submit(8), await bench.worker("dead", slots=7)
    *parked, _, _, cancelled = await bench.start(dead)
    for hold in parked:
        hold.leave("tool_failing")
        await hold.release()
    await bench.batches.resume(batch)
    await bench.store.fleet.evict("dead")
    await bench.batches.cancel(cancelled.run_id)
    worker = await bench.worker(slots=3)
    await worker.feed("<run>", 3, columns=columns and {batch: columns})
    assert bench.redis.rpop(worker.queue, 3) == [run_id(batch, row).encode() for row in first]
    await bench.batches.delete(batch)


async def test_rows_that_are_woken_together_go_before_the_unstarted_of_their_column(bench):
    batch, worker = await bench.submit(8), await bench.worker(slots=1)

    async def parked_next():
        await worker.feed("<run>", 1, columns={batch: [False, True]})
        hold = worker.hold(bench.redis.rpop(worker.queue).decode())
        await hold.claim("a")
        hold.leave("tool_failing")
        await hold.release()
        return hold.run_id

    assert [await parked_next() for _ in "12"] == [run_id(batch, 2), run_id(batch, 4)]
    await bench.batches.resume(batch)
    assert await parked_next() == run_id(batch, 2)


async def test_a_run_cancelled_and_retried_at_once_stays_with_its_worker(bench):
    batch, old = await bench.submit(1), await bench.worker("old")
    [lease] = await bench.start(old)
    await bench.batches.cancel(batch)
    await bench.batches.retry(batch)
    assert await bench.feed(await bench.worker("new")) == []
    await bench.end(lease)
    assert await bench.status(batch) == "finished"


async def test_a_run_is_claimed_once_and_only_where_it_was_sent(bench):
    await bench.submit(1)
    worker = await bench.worker()
    [run] = await bench.feed(worker)
    assert not await worker.hold(run).claim("another")
    assert await (lease := worker.hold(run)).claim("a")
    assert not await worker.hold(run).claim("a")
    assert await lease.claim("a"), "the script was sent twice"


async def test_a_run_that_was_paused_or_cancelled_on_its_way_is_not_claimed(bench):
    batch, worker = await bench.submit(2), await bench.worker()
    first, second = await bench.feed(worker)
    await bench.batches.cancel(first)
    assert not await worker.hold(first).claim("a")
    await bench.batches.pause(batch)
    assert not await worker.hold(second).claim("a")
    assert bench.marks(batch) == "cq"


async def test_only_its_holder_hands_a_run_back(bench):
    batch, worker = await bench.submit(1), await bench.worker()
    [lease] = await bench.start(worker)
    await worker.hold(lease.run_id).release()
    assert bench.marks(batch) == "r"
    assert not await lease.release()
    assert bench.marks(batch) == "q"


async def test_an_ending_that_is_sent_twice_is_taken_once_and_another_is_fenced(bench):
    batch = await bench.submit(1)
    [lease] = await bench.start(await bench.worker())
    texts = [pack_step(End(status="succeeded", answer=answer)) for answer in "aab"]
    replies = [await bench.append(lease, 0, text, "s") for text in texts]
    assert replies == ["", "", "fenced"]
    assert bench.redis.llen(f"askq:{batch}:ends") == 1


async def test_a_cancelled_run_that_is_handed_back_stays_cancelled(bench):
    batch = await bench.submit(1)
    [lease] = await bench.start(await bench.worker())
    await lease.append(A_STEP)
    await bench.batches.cancel(batch)
    assert await lease.release()
    assert (bench.marks(batch), await bench.interruptions(lease.run_id)) == ("c", ["cancelled"])


async def test_waiting_again_and_again_does_not_grow_the_log_but_every_death_is_in_it(bench):
    run, worker = run_id(await bench.submit(1), 1), await bench.worker()
    for steps in (0, 1, 0, 0):
        [lease] = await bench.start(worker)
        if steps:
            await lease.append(A_STEP)
        await lease.release()
    assert await bench.interruptions(run) == ["waiting"]
    await bench.start(worker)
    await bench.store.fleet.evict("a")
    assert await bench.interruptions(run) == ["waiting", "worker_lost"]


async def test_a_death_is_not_held_against_a_run_that_had_not_been_claimed(bench):
    batch = await bench.submit(1)
    [run] = await bench.feed(await bench.worker())
    await bench.store.fleet.evict("a")
    assert (bench.marks(batch), await bench.interruptions(run)) == ("q", [])


async def test_a_call_counts_as_spent_if_it_was_lost_and_not_if_it_was_refused(bench):
    batch = await bench.submit(1)
    [lease] = await bench.start(await bench.worker())
    bench.redis.hset(f"askq:{lease.run_id}", mapping={"ticket0": 10**9, "ticket1": 2 * 10**9})
    bench.redis.hset(f"askq:{batch}", "reserved", 3 * 10**9)
    for _ in range(2):
        names = {"ticket": "ticket0", "gate": "askq:gate:model"}
        await lease.script(
            "fail", fault=vars(Fault(**names, admitted_at=0, cost=None, action="end"))
        )
    await bench.store.fleet.evict("a")
    found = await bench.batches.get(batch)
    assert (found.cost_usd, found.lost_usd) == (2, 2)


async def test_a_beat_names_the_runs_to_keep_only_when_some_may_have_been_taken(bench):
    landing, deleted = await bench.submit(1), await bench.submit(1)
    worker = await bench.worker()
    leases = {lease.batch_id: lease for lease in await bench.start(worker)}
    await bench.batches.cancel(landing)
    assert await worker.beat() is None
    await bench.batches.delete(deleted)
    assert await worker.beat() == {leases[landing].run_id}
    assert await worker.beat() is None


async def test_a_worker_hands_back_only_claimed_runs_that_it_is_not_working_on(bench):
    batch, worker = await bench.submit(4), await bench.worker(slots=3)
    await bench.start(await bench.worker("b", slots=1))
    working, stray, _undelivered = map(worker.hold, await bench.feed(worker))
    for lease in (working, stray):
        await lease.claim("a")
    await worker.release_strays({working})
    assert bench.marks(batch) == "rrqr"


@pytest.mark.parametrize("claimant", ["a", "b"])
async def test_a_run_that_is_claimed_while_strays_are_sought_is_no_stray(bench, claimant):
    batch = await bench.submit(1)
    workers = {name: await bench.worker(name) for name in "ab"}
    [stray], leases = await bench.start(workers["a"]), set()

    async def claim_and_then_call(command, *arguments):
        if command == "HMGET":
            await stray.release()
            [lease] = await bench.start(workers[claimant])
            leases.update([lease] if claimant == "a" else [])
        return await bench.store.link.call(command, *arguments)

    link = SimpleNamespace(call=claim_and_then_call, script=bench.script)
    await Membership(workers["a"].worker, link, link).release_strays(leases)
    assert bench.marks(batch) == "r"


async def test_workers_hear_once_of_each_that_comes_or_goes(bench):
    worker = await bench.worker("a")
    await bench.worker("b")
    assert [each.name for each in await bench.store.fleet.workers()] == ["a", "b"]
    assert await worker.beat() is not None
    await bench.store.fleet.evict("b")
    assert await worker.beat() is not None
    await bench.store.fleet.evict("b")
    assert await worker.beat() is None


async def test_every_run_of_a_lapsed_worker_is_put_back_and_none_of_a_living_one(bench):
    batch, living = await bench.submit(302), await bench.worker("living", slots=1)
    await bench.start(living)
    await bench.feed(dead := await bench.worker("dead", slots=301))
    bench.lapse(dead)
    await living.beat()
    await living.sweep()
    assert bench.marks(batch) == "r" + "q" * 301
    assert [each.name for each in await bench.store.fleet.workers(lapsed_too=True)] == ["living"]


async def test_nobody_is_swept_for_a_silence_that_was_redis_s_own(bench):
    batch, first = await bench.submit(1), await bench.worker("first")
    await bench.start(slower := await bench.worker("slower"))
    bench.lapse(slower)
    bench.redis.hset("askq:fleet", "beat_at", bench.now_ms() - 10_000)
    await first.sweep()
    assert bench.marks(batch) == "r", "before anyone's beat"
    await first.beat()
    await first.sweep()
    assert bench.marks(batch) == "r", "within a lease of the first beat"


async def test_a_run_whose_message_is_overdue_is_put_back(bench):
    batch, worker = await bench.submit(2), await bench.worker()
    overdue, _ = await bench.feed(worker)
    bench.redis.zadd("askq:worker:a:held", {overdue: 0})
    await worker.sweep()
    assert bench.marks(batch) == "qr"


async def test_idle_workers_are_woken_for_new_work_and_not_for_each_run(bench):
    with bench.redis.pubsub() as listener:
        listener.subscribe("askq:work")
        assert listener.get_message(timeout=5)["type"] == "subscribe"
        await bench.submit(3)
        await bench.feed(await bench.worker(slots=1))
        bench.redis.publish("askq:work", "last")
        assert [listener.get_message(timeout=5)["data"] for _ in range(2)] == [b"", b"last"]
