"""What the migrations promise."""

import pytest

from askq.agent.steps import Decision, Interruption, Note, ToolResult, dump_step
from askq.store import migrations, packing
from askq.store.connection.link import FORMAT
from askq.store.ids import run_id


async def test_a_migration_is_refused_while_an_older_worker_lives(bench, timing):
    timing(lease_s=0)
    await bench.worker("new", format=FORMAT)
    await bench.worker("old", format=FORMAT - 1)
    bench.redis.set("askq:format", FORMAT - 1)
    with pytest.raises(migrations.OlderWorker):
        await migrations.upgrade(bench.store.link)
    assert await migrations.is_due(bench.store.link)
    bench.redis.zadd("askq:workers", {"old": 0})
    await migrations.upgrade(bench.store.link)
    assert not await migrations.is_due(bench.store.link)


async def test_decisions_get_their_own_kind_in_their_place_even_in_a_bundle(bench):
    batch = await bench.submit(2001, paused=True)
    old = b'{"kind":"interruption","cause":"denied","worker":"","call":"a","note":"No"}'
    long = dump_step(Note(cause="critique", content="word " * 1000))
    left = dump_step(Interruption(cause="approval", worker="w"))
    logs = {1: [left, old, packing.pack(long)], 2001: [packing.pack(b"\n".join([left, old, long]))]}
    for row, entries in logs.items():
        bench.redis.rpush(f"askq:{run_id(batch, row)}:log", *entries)
        bench.redis.hset(f"askq:{run_id(batch, row)}", "first_asked", "a")
    bench.redis.set("askq:format", 2)
    await migrations.upgrade(bench.store.link)
    new = dump_step(Decision(verdict="denied", call="a", note="No"))
    for row, entries in logs.items():
        log = bench.redis.lrange(f"askq:{run_id(batch, row)}:log", 0, -1)
        assert (len(log), packing.lines_in(log)) == (len(entries), [left, new, long])


async def test_migrations_go_in_order_and_a_step_counts_only_where_it_was_due(bench):
    first, second = sorted([f"askq:{await bench.submit(1)}".encode() for _ in range(2)])

    def next_step(format, *step):
        taken, next_row = step[:3], step[3] if step else 0
        return bench.script("migrate.next_step", format=format, taken=taken, next_row=next_row)

    bench.redis.set("askq:format", 1)
    assert await next_step(3) == [2, first, 1]
    assert bench.redis.get("askq:format") == b"2", "before anything has changed"
    assert await next_step(3, 2, first, 1, 201) == [2, first, 201]
    for stale in ([], [1, first, 201, 0], [2, second, 201, 0], [2, first, 1, 0]):
        assert await next_step(3, *stale) == [2, first, 201]
    assert await next_step(3, 2, first, 201, 0) == [2, second, 1]
    assert await next_step(3, 2, second, 1, 0) == [3, first, 1]
    await next_step(3, 3, first, 1, 0)
    assert await next_step(3, 3, second, 1, 0) == 1
    assert await next_step(2) == 1
    assert bench.redis.get("askq:format") == b"3", "it never falls"


async def test_a_store_that_is_up_to_date_is_not_migrated_or_held_up_by_a_worker(bench):
    await bench.submit(1)
    await bench.worker("old", format=1)
    await migrations.upgrade(bench.store.link)
    assert not bench.redis.exists("askq:migration")


async def test_the_tool_errors_of_older_runs_are_counted_and_nothing_else_is(bench):
    def result(name="search", content="", failed=True):
        return dump_step(ToolResult(position=0, name=name, content=content, failed=failed))

    batch = await bench.submit(201, paused=True)
    logs = {
        1: [result(failed=False), result("final_answer")],
        2: [dump_step(Note(cause="critique", content=""))[:-1] + b',"failed":true}'],
        3: [result(failed=False)[:-1] + b',"later_field":{"failed":true}}'],
        4: [result()],
        201: [result(), result()],
    }
    for row, steps in logs.items():
        bench.redis.rpush(f"askq:{run_id(batch, row)}:log", *steps)
    bench.redis.hset(f"askq:{run_id(batch, 4)}", "tool_errors", 0)  # A newer worker has counted.
    bench.redis.set("askq:format", 1)
    await migrations.upgrade(bench.store.link)
    counts = [bench.redis.hget(f"askq:{run_id(batch, row)}", "tool_errors") for row in logs]
    assert counts == [None, None, None, b"0", b"2"]
    assert bench.redis.smembers(f"askq:{batch}:tool_errors") == {b"201"}
