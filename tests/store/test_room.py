"""Logs are packed, pruned and handed on, and no answer or spend is lost by it."""

import json

import pytest

from askq.agent.steps import End, Reply, ToolResult
from askq.jobs.space import forecast_memory
from askq.store import space
from askq.store.ids import run_id
from askq.store.inheriting import Source
from tests.prose import pages
from tests.stack import until
from tests.store.scripted import A_STEP

RESULTS = [ToolResult(position=0, name="read", content=page) for page in pages(3)]
DONE = End(status="succeeded", answer="Done.", sources=["a.md"], elapsed_s=2)


def log_of(bench, run):
    return bench.redis.lrange(f"askq:{run}:log", 0, -1)


async def steps_of(bench, run):
    return (await bench.runs.steps(run)).items


async def answer(bench, batch, steps=(*RESULTS, DONE)):
    """Each unanswered row takes these steps. Returns their leases."""
    await bench.batches.resume(batch)
    leases = await bench.start(await bench.worker())
    for lease in leases:
        for step in steps:
            await lease.append(step, "s" if step.kind == "end" else "")
    return leases


async def pay(bench, batch, usd):
    """Each unanswered row costs this much."""
    for lease in await answer(bench, batch, [Reply(cost_usd=usd), DONE]):
        for key in (lease.run_id, batch):
            bench.redis.hincrby(f"askq:{key}", "cost", usd * 10**9)


async def edited(bench, questions, *earlier):
    batch = await bench.submit(questions, paused=True)
    for each in earlier * 2:
        await bench.store.inheriting.inherit(batch, Source(each))
    return batch


async def test_large_steps_are_packed(bench):
    await bench.submit(1)
    [lease] = await bench.start(worker := await bench.worker())
    small = [A_STEP, RESULTS[0].model_copy(update={"failed": True})]
    for step in small:
        await lease.append(step)
    assert [json.loads(text)["kind"] for text in log_of(bench, lease.run_id)] == ["note", "tool"]

    await lease.append(RESULTS[0])
    assert len(log_of(bench, lease.run_id)[-1]) < 10_000
    await lease.release()
    claim = await worker.hold(*await bench.feed(worker)).claim(worker.worker.name)
    assert claim.steps[:3] == (await steps_of(bench, lease.run_id))[:3] == [*small, RESULTS[0]]


async def test_a_large_row_and_a_large_answer_are_packed(bench):
    [text], batch = pages(1), await bench.submit(1)
    await answer(bench, batch, [End(status="succeeded", answer=text)])
    assert (await bench.runs.get(run_id(batch, 1))).answer == text
    batch = await bench.submit(["short", text])
    assert bench.redis.hstrlen(f"askq:{batch}:rows", 2) < 10_000
    assert (await bench.runs.get(run_id(batch, 2))).question == text


@pytest.mark.parametrize("start", range(6))
async def test_a_finished_log_is_bundled_and_reads_as_before(bench, start):
    [lease] = await answer(bench, await bench.submit(1))
    before, size = await bench.runs.steps(lease.run_id, start, 2), _size(bench, lease.run_id)
    for _ in range(2):
        await lease.put_away([*RESULTS, DONE], keep=True)
    assert _size(bench, lease.run_id) < size
    assert await bench.runs.steps(lease.run_id, start, 2) == before


def _size(bench, run):
    return sum(map(len, log_of(bench, run)))


@pytest.mark.parametrize("is_bundled", [False, True])
async def test_prune_keeps_answers_and_every_log_that_a_retry_needs(bench, is_bundled):
    batch = await bench.submit(4)
    done, doubtful, failed, running = leases = await bench.start(await bench.worker())
    for lease in leases:
        for step in RESULTS:
            await lease.append(step)
    for lease in (done, doubtful):
        await lease.append(DONE, "s")
    await bench.end(failed, "refused")
    bench.redis.hset(f"askq:{doubtful.run_id}", "tool_errors", 1)
    if is_bundled:
        await done.put_away([*RESULTS, DONE], keep=True)
    before = await bench.runs.get(done.run_id)

    assert [await bench.store.space.prune(batch) for _ in range(2)] == [1, 0]
    assert [len(log_of(bench, each.run_id)) for each in leases] == [1, 4, 4, 3]
    run, steps = await bench.runs.get(done.run_id), await bench.runs.steps(done.run_id)
    assert run == before.model_copy(update={"pruned": True})
    assert (steps.items, steps.pruned, steps.next) == ([DONE], 3, None)
    assert (await bench.runs.get(run.id)).answer == "Done."
    for seen, rest in [(0, [(3, DONE)]), (2, [(3, DONE)]), (4, [])]:
        assert [each async for each in bench.runs.follow(run.id, seen)] == [*rest, run]
    await running.release()


@pytest.mark.parametrize("deleted", [0, 1])
async def test_an_edit_moves_the_logs_and_either_batch_outlives_the_other(bench, deleted):
    old = await bench.submit(["kept"])
    await answer(bench, old)
    batches = [old, await edited(bench, ["kept"], old)]
    runs = [run_id(each, 1) for each in batches]
    assert [await steps_of(bench, run) for run in runs] == [[DONE], [*RESULTS, DONE]]
    assert (await bench.runs.steps(runs[0])).moved_to == runs[1]

    before = await bench.runs.get(other := runs[1 - deleted]), await steps_of(bench, other)
    await bench.batches.delete(batches[deleted])
    assert (await bench.runs.get(other), await steps_of(bench, other)) == before
    assert before[0].answer == "Done."


async def test_an_edit_carries_every_field_of_a_run_and_a_pruned_run_too(bench):
    old = await bench.submit(["doubtful", "pruned"])
    doubtful, _ = await answer(bench, old)
    bench.redis.hset(f"askq:{doubtful.run_id}", mapping={"tool_errors": 2, "later": "field"})
    await bench.store.space.prune(old)
    new = await edited(bench, ["pruned", "doubtful"], old)
    fields = bench.redis.hgetall(f"askq:{doubtful.run_id}")
    began_as = {b"first_id": doubtful.run_id.encode()}
    assert bench.redis.hgetall(f"askq:{run_id(new, 2)}") == fields | began_as
    assert bench.redis.smembers(f"askq:{new}:tool_errors") == {b"2"}
    assert len(log_of(bench, doubtful.run_id)) == len(log_of(bench, run_id(new, 2))) == 4
    runs = (await bench.runs.page(new)).items
    assert [(run.answer, run.pruned) for run in runs] == [("Done.", True), ("Done.", False)]


async def test_what_was_spent_on_rows_that_are_gone_counts_once(bench):
    async def spend(id):
        batch = await bench.batches.get(id)
        return batch.cost_usd, batch.removed_usd

    first = await bench.submit(["kept", "changed"])
    await pay(bench, first, 1)
    second = await edited(bench, ["kept", "anew"], first)
    assert await spend(second) == (2, 1)
    await pay(bench, second, 10)
    undone = await edited(bench, ["kept", "changed"], second, first)
    assert await spend(undone) == (12, 10)
    for each in (first, second):
        await bench.batches.delete(each)
    assert await spend(await edited(bench, ["other"], undone)) == (12, 12)


async def test_the_forecast_says_what_will_not_fit(bench):
    batch = await bench.submit(1000)
    runs = [await bench.runs.get(lease.run_id) for lease in await answer(bench, batch)]
    batch = await bench.batches.get(batch)
    assert not (await forecast_memory(bench.store, batch, runs)).lacking
    bench.redis.config_set("maxmemory", bench.redis.info()["used_memory"] + 10**7)
    try:
        assert (await forecast_memory(bench.store, batch, runs)).lacking.resource == "memory"
    finally:
        bench.redis.config_set("maxmemory", 0)


async def test_what_a_command_deletes_leaves_even_a_large_file(store, redis, tmp_path, monkeypatch):
    monkeypatch.setattr(space, "QUICKLY_REWRITTEN_BYTES", 0)
    monkeypatch.setattr(space, "WORTH_A_REWRITE", 1)
    redis.client.set("small", "private")
    async with store.space.giving_back(wait=True):
        redis.client.delete("small")
    until(lambda: not any(b"private" in file.read_bytes() for file in tmp_path.rglob("*.aof")), 5)
