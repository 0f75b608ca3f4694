"""Rare states of the store that must not stop a worker, or undo what a person has set."""

import asyncio

import pytest

from askq.core.settings import Settings
from askq.store.connection.scripts import scripts
from askq.store.errors import Conflict
from askq.store.fleet import mixed_tools
from askq.store.records import AgentInfo, Worker


async def test_1200_expired_batches_are_swept(bench):
    for number in range(1200):
        await bench.script(
            "submit.draft", batch=f"askq:batch_{number:x}", fields=["agent", "default"]
        )
    bench.redis.zadd("askq:expiry", dict.fromkeys(bench.redis.zrange("askq:expiry", 0, -1), 0))
    await (await bench.worker()).sweep()
    assert bench.redis.keys("askq:batch_*") == []


async def test_redis_is_given_only_the_scripts_that_are_used_and_again_if_it_forgets(bench):
    def known():
        return [name for name, (id, _) in scripts().items() if bench.redis.script_exists(id)[0]]

    bench.store.link.patience_s = 30
    for _ in range(2):
        bench.redis.script_flush()
        assert await bench.script("read.clock")
        assert sorted(known()) == ["hello", "read"]


async def test_a_step_of_an_unknown_kind_fails_its_run_and_frees_the_slot(bench):
    await bench.submit(1)
    worker = await bench.worker()
    [id] = await bench.feed(worker)
    bench.redis.rpush(f"askq:{id}:log", '{"kind":"hologram"}')
    assert await worker.hold(id).claim("a") is None
    run = await bench.runs.get(id)
    assert (run.status, run.worker) == ("failed", None)
    assert "Upgrade askq" in run.error
    with pytest.raises(Conflict, match="Upgrade askq"):
        await bench.runs.steps(id)


async def test_two_changes_at_once_both_hold(bench):
    batch = await bench.submit(1, settings=Settings(max_cost=9))
    changes = (Settings(max_cost=1), Settings(timeout=5))
    await asyncio.gather(*(bench.batches.configure(batch, each) for each in changes))
    assert (await bench.batches.get(batch)).settings == {"max_cost": 1, "timeout": 5}
    assert bench.redis.hget(f"askq:{batch}", "cap") == b"1000000000"


@pytest.mark.parametrize(
    ("tools", "digest", "said"),
    [
        (["a"], "1", None),
        (["a"], "2", "code differs"),
        ([], "", "only one has a"),
    ],
)
def test_workers_with_different_tools_are_named(tools, digest, said):
    def worker(name, tools, digest):
        agent = AgentInfo(name="default", model="m", tools=tools, tools_digest=digest)
        return Worker(name=name, agents=[agent], concurrency=1, provider="")

    warning = mixed_tools("default", [worker("one", ["a"], "1"), worker("two", tools, digest)])
    assert said in warning if said else warning is None


@pytest.mark.parametrize("part", ["model", "prompt_digest", "documents_digest"])
def test_workers_that_differ_in_more_than_tools_are_named(part):
    def worker(name):
        agent = AgentInfo(**{"name": "default", "model": "m", "tools": [], part: name})
        return Worker(name=name, agents=[agent], concurrency=1, provider="")

    assert part.removesuffix("_digest") in mixed_tools("default", [worker("one"), worker("two")])
    assert not mixed_tools("default", [worker("one"), worker("one")])
