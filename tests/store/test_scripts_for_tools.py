"""Telling a tool's outage from the errors of single rows."""

import pytest

from askq.agent import tool
from askq.agent.gate import Suspended
from askq.agent.models.failures import Failure
from askq.agent.tools.faults import Failed, assess
from askq.agent.tools.tool import ToolFault
from askq.store.parking.outside import FleetOutside, try_held_tools


def fault(kind, message, once=False):
    order = tool(name="order", once=once)(lambda id: id)
    return assess(
        order, "call", '{"id": "A17"}', ToolFault(f"order raised {kind}: {message}", kind)
    )


DOWN, VAGUE = fault("OSError", "connection refused"), fault("RuntimeError", "it failed")
MISSING = fault("LookupError", "no such order")


@pytest.mark.parametrize(
    ("kind", "message", "looks_like"),
    [
        ("KeyError", "'A17'", None),
        ("KeyError", "'data'", "input"),
        ("RuntimeError", "no order A17", "input"),
        ("RuntimeError", "no order A170", "either"),
        ("ValueError", "503 for /orders/A17", "outage"),
        ("OperationalError", "no such table", "outage"),
    ],
)
def test_what_one_error_looks_like(kind, message, looks_like):
    found = fault(kind, message)
    assert (found and found.looks_like) == looks_like


def test_an_error_that_names_a_word_of_a_query_looks_like_the_inputs():
    error = ToolFault("sql raised OperationalError: no such column: prize", "OperationalError")
    sql = tool(name="sql")(lambda query: query)
    assert assess(sql, "call", '{"query": "select prize from t"}', error).looks_like == "input"
    assert assess(sql, "call", '{"query": "select price from t"}', error).looks_like == "outage"


def mcp_error(message, *earlier, once=False):
    order = tool(name="order", once=once)(lambda id: id)
    return assess(order, "call", '{"id": "A17"}', ToolFault(message, "mcp_error"), earlier)


@pytest.mark.parametrize(
    ("message", "earlier", "looks_like"),
    [
        ("timeout must be under 500; too many ids", [], "correctable"),
        ("no order A17", [], None),
        ("Connection refused", [], "outage"),
        ("it failed", [Failed('{"id": "A17"}', "it failed")], "correctable"),
        ("it failed", [Failed('{"id": "a-17"}', "use capitals")], "correctable"),
        ("it failed", [Failed('{"id": "a-17"}', "it failed")], "input"),
    ],
)
def test_an_mcp_error_is_suspect_if_a_corrected_call_gets_it_too(message, earlier, looks_like):
    found = mcp_error(message, *earlier)
    assert (found and found.looks_like) == looks_like


async def fails(lease, fault):
    """Whether the model gets to see it."""
    try:
        await FleetOutside(lease, None, 0).tool_failed(fault)
    except Suspended:
        await lease.release()
        return False
    return True


async def all_fail(bench, worker, fault):
    bench.redis.zadd("askq:tool_tries", dict.fromkeys(bench.redis.zrange("askq:open", 0, -1), 0))
    await try_held_tools(bench.store.link)
    return [await fails(lease, fault) for lease in await bench.start(worker)]


async def works(bench, lease):
    later = bench.now_ms() + 1
    while bench.now_ms() < later:
        pass
    await lease.script("tools.worked", name="order", took_ms=0)


def it_has_lasted(bench, batch):
    bench.redis.hset(f"askq:{batch}", mapping={"started_at": 1, "tool:order:since": 1})


@pytest.mark.parametrize(
    ("error", "is_let_through"), [(DOWN, False), (VAGUE, False), (MISSING, True)]
)
async def test_a_resume_lets_through_only_errors_that_look_like_the_inputs(
    bench, error, is_let_through
):
    batch, worker = await bench.submit(4), await bench.worker()
    for _ in range(5):
        assert await all_fail(bench, worker, error) == [False] * 4
    held = await bench.batches.get(batch)
    assert (held.status, held.parked, held.counts["queued"]) == ("running", {"tool_failing": 4}, 4)
    assert held.message.startswith("Waiting for a tool. order raised")
    it_has_lasted(bench, batch)
    await all_fail(bench, worker, error)
    assert (await bench.batches.get(batch)).reason == "tool_failing"
    await bench.batches.resume(batch)
    assert [await fails(each, error) for each in await bench.start(worker)] == [is_let_through] * 4


@pytest.mark.parametrize(("error", "is_learned"), [(VAGUE, True), (DOWN, False)])
async def test_a_call_that_keeps_failing_while_others_work_is_the_inputs(bench, error, is_learned):
    batch, worker = await bench.submit(5), await bench.worker()
    bad, good, other, *_ = await bench.start(worker)
    assert not await fails(bad, error)
    await works(bench, good)
    assert bench.marks(batch) == "qrrrr"
    assert await all_fail(bench, worker, error) == [False]
    assert await all_fail(bench, worker, error) == [True]
    assert await fails(other, error) == is_learned


async def test_a_call_that_began_before_the_failures_proves_nothing(bench):
    batch, worker = await bench.submit(4), await bench.worker()
    bad, slow, *_ = await bench.start(worker)
    assert not await fails(bad, DOWN)
    await slow.script("tools.worked", name="order", took_ms=60_000)
    assert bench.marks(batch) == "trrr"
    for _ in range(4):
        assert await all_fail(bench, worker, DOWN) == [False]


async def test_a_lone_question_gets_its_error_after_three_tries(bench):
    await bench.submit(1)
    worker = await bench.worker()
    assert [await all_fail(bench, worker, DOWN) for _ in range(3)] == [[False], [False], [True]]


async def last_row_paused(bench, error):
    batch, worker = await bench.submit(1), await bench.worker()
    (lease,) = await bench.start(worker)
    await works(bench, lease)
    assert not await fails(lease, error)
    for _ in range(4):
        assert await all_fail(bench, worker, error) == [False]
    it_has_lasted(bench, batch)
    await all_fail(bench, worker, error)
    assert (await bench.batches.get(batch)).reason == "tool_failing"
    return batch, worker


async def resume_in_vain(bench, batch, worker, error):
    await bench.batches.resume(batch)
    assert await all_fail(bench, worker, error) == [False]
    key, began = f"askq:{batch}", bench.now_ms() - 20_000
    bench.redis.hset(
        key, mapping={"started_at": began, "tool_paused_at": began, "tool:order:ok_at": 1}
    )
    bench.redis.hset(f"askq:{batch.replace('batch', 'run')}_1", "fault:call", "[2, 9, 1]")
    return await all_fail(bench, worker, error)


async def test_the_last_row_waits_for_a_tool_that_has_worked_but_not_for_ever(bench):
    assert await resume_in_vain(bench, *await last_row_paused(bench, VAGUE), VAGUE) == [True]


async def test_the_last_row_fails_if_its_tool_is_plainly_down_after_a_resume(bench):
    batch, worker = await last_row_paused(bench, DOWN)
    with pytest.raises(Failure, match="tool_down"):
        await resume_in_vain(bench, batch, worker, DOWN)


async def test_the_last_rows_error_is_shown_if_it_looks_like_the_inputs(bench):
    await bench.submit(1)
    (lease,) = await bench.start(worker := await bench.worker())
    await works(bench, lease)
    assert not await fails(lease, MISSING)
    assert [await all_fail(bench, worker, MISSING) for _ in range(2)] == [[False], [True]]


async def test_errors_that_no_model_corrects_pause_a_long_batch_once(bench):
    batch, worker = await bench.submit(300), await bench.worker(slots=120)
    error, leases = mcp_error("it failed"), await bench.start(worker)
    assert [await fails(lease, error) for lease in leases * 2] == [True] * 240
    assert (await bench.batches.get(batch)).status == "running"
    for lease in leases[1:]:
        await lease.release()
    assert await fails(leases[0], error)
    assert (await bench.batches.get(batch)).reason == "tool_failing"
    await bench.batches.resume(batch)
    assert await fails(leases[0], error)
    assert (await bench.batches.get(batch)).status == "running"


async def test_a_once_tool_is_never_called_again_but_its_outage_pauses_the_batch(bench):
    batch, worker = await bench.submit(9), await bench.worker(slots=3)
    assert await all_fail(bench, worker, fault("OSError", "no connection", once=True)) == [True] * 3
    assert (await bench.batches.get(batch)).reason == "tool_failing"


async def test_parked_runs_can_be_cancelled_retried_and_deleted(bench):
    batch, worker = await bench.submit(300), await bench.worker(slots=300)
    leases = await bench.start(worker)
    for lease in leases[1:]:
        await fails(lease, DOWN)
    assert await bench.batches.cancel(leases[1].run_id) == 1
    await works(bench, leases[0])
    assert bench.marks(batch) == "rc" + "q" * 298
    await all_fail(bench, worker, DOWN)
    assert await bench.batches.cancel(batch) == 299
    assert await bench.batches.retry(batch) == 300
    await all_fail(bench, worker, DOWN)
    await bench.batches.delete(batch)
