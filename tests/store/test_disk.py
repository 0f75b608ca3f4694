"""What a person is told is taken, and what the provider is told to delete, is on the disk first."""

import asyncio
import os

import pytest

from askq.agent.steps import ToolCall, ToolStarted
from askq.jobs import approvals, review
from askq.local.embedded_redis import _servers
from askq.store.connection import health
from askq.store.parking.approvals import park
from askq.store.store import Store
from tests import stack
from tests.store.scripted import Bench


@pytest.fixture
def synced(monkeypatch):
    """What each file held when askq had it written out."""
    contents, fsync = [], os.fsync

    def recording(file):
        fsync(file)
        contents.append(os.pread(file.fileno(), 10**6, 0))

    monkeypatch.setattr(health.os, "fsync", recording)
    monkeypatch.delattr(health.fcntl, "F_FULLFSYNC", raising=False)
    return contents


async def test_a_submission_an_approval_a_call_made_once_and_an_edit_wait(store, redis, synced):
    bench = Bench(store, redis.client)
    await bench.submit(["The question"])
    assert b"The question" in b"".join(synced)
    [lease] = await bench.start(worker := await bench.worker())
    await park(lease, "", {"c": ToolCall(id="", name="refund", arguments="{}")})
    await approvals.decide(store, lease.run_id, "approved")
    assert b'"verdict":"approved"' in b"".join(synced)
    [lease] = await bench.start(worker)
    await lease.append(ToolStarted(position=0, name="refund"))
    assert b"tool_started" in b"".join(synced)
    await review.edit(store, lease.run_id, "My answer")
    assert b"My answer" in b"".join(synced)


async def test_those_who_wait_together_share_a_sync(store, synced):
    await store.on_disk()
    files = len(synced)
    await asyncio.gather(*(store.on_disk() for _ in range(50)))
    assert len(synced) == 3 * files  # The first's had begun before the others came.


async def test_a_redis_on_another_machine_is_asked(tmp_path, monkeypatch):
    monkeypatch.setattr(stack, "_find_server", lambda: [*_servers()][-1])  # One with WAITAOF.
    monkeypatch.setattr(health, "_flush", lambda _: -1)
    with stack.RedisServer(tmp_path) as redis:
        async with Store(redis.url) as store:
            for value in "ab":  # The second comes just after a sync, so the next is far off.
                redis.client.set("key", value)
                await store.on_disk()
                assert redis.client.execute_command("WAITAOF", 1, 0, 1)[0] == 1
        assert redis.client.info("commandstats")["cmdstat_waitaof"]["calls"] == 4
