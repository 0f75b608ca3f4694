"""What the scripts promise a fleet that is upgraded: features, and migrations."""

import json

from askq.agent.steps import Note, ToolResult, dump_step
from askq.store.connection.link import FORMAT
from askq.store.ids import run_id
from askq.store.migrations import upgrade


async def test_a_batch_goes_only_to_a_worker_that_knows_all_that_it_needs(bench):
    batch = await bench.submit(1)
    for _ in range(2):
        await bench.script("need", f"askq:{batch}", "one", "two")
    assert (await bench.batches.details(batch)).features == ["one", "two"]
    assert await bench.feed(await bench.worker("a", features=[])) == []
    assert await bench.feed(await bench.worker("b", features=["one"])) == []
    assert await bench.feed(await bench.worker("c", features=["one", "two"])) == [run_id(batch, 1)]


async def test_a_need_does_not_bring_a_deleted_batch_back(bench):
    await bench.script("need", "askq:batch_1", "one")
    assert not bench.redis.exists("askq:batch_1")


async def test_a_migration_waits_for_the_last_older_worker(bench):
    await bench.script("beat", "new", json.dumps({"format": 2}), 5000, 0)
    bench.redis.set("askq:format", 1)
    await bench.script("beat", "old", "{}", 5000, 0)
    assert (await bench.script("migrate", 2), bench.redis.get("askq:format")) == (0, b"1")
    await bench.store.fleet.evict("old")
    assert (await bench.script("migrate", 2), bench.redis.get("askq:format")) == (1, b"2")


async def test_migrations_go_in_order_and_a_step_counts_only_where_it_was_due(bench):
    first, second = sorted([f"askq:{await bench.submit(1)}".encode() for _ in range(2)])
    bench.redis.set("askq:format", 1)
    assert await bench.script("migrate", 3) == [2, first, 1]
    assert bench.redis.get("askq:format") == b"2", "before anything has changed"
    assert await bench.script("migrate", 3, 2, first, 1, 201) == [2, first, 201]
    for stale in ([], [1, first, 201, 0], [2, second, 201, 0], [2, first, 1, 0]):
        assert await bench.script("migrate", 3, *stale) == [2, first, 201]
    assert await bench.script("migrate", 3, 2, first, 201, 0) == [2, second, 1]
    assert await bench.script("migrate", 3, 2, second, 1, 0) == [3, first, 1]
    await bench.script("migrate", 3, 3, first, 1, 0)
    assert await bench.script("migrate", 3, 3, second, 1, 0) == 1
    assert await bench.script("migrate", 2) == 1
    assert bench.redis.get("askq:format") == b"3", "it never falls"


async def test_a_store_that_is_up_to_date_is_not_migrated_or_held_up_by_a_worker(bench):
    await bench.submit(1)
    await bench.script("beat", "old", "{}", 5000, 0)
    assert await bench.script("migrate", FORMAT) == 1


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
    assert await upgrade(bench.store.link)
    counts = [bench.redis.hget(f"askq:{run_id(batch, row)}", "tool_errors") for row in logs]
    assert counts == [None, None, None, b"0", b"2"]
    assert bench.redis.smembers(f"askq:{batch}:tool_errors") == {b"201"}
