"""A kind of Wait is declared once, and the scripts and every surface know it from there."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from askq.core.reasons import REASONS, WAITS, Wait


def test_each_kind_has_a_mark_of_its_own():
    from askq.store.marks import MARKS

    assert len(MARKS) == len(WAITS) + len(REASONS) + len("qhrcsynk")


@pytest.mark.parametrize("woken_by", ["outside", "person", "rows"])
def test_a_new_kind_needs_only_its_declaration(bench, script_redis, woken_by):
    """In a process of its own, since the declarations are read as askq is imported."""
    command = [sys.executable, "-m", "tests.store.test_waits", script_redis.url, woken_by]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])


async def try_a_new_kind(url, woken_by):
    WAITS["tide"] = Wait("x", "the tide", woken_by, notice="The tide is out.")

    from redis import Redis

    from askq.api import bodies
    from askq.api.page_declarations import declarations
    from askq.store.store import Store
    from askq.workers.attempts import Outcome
    from tests.invariants import check_store
    from tests.store.scripted import Bench

    assert "tide" in bodies.REASONS
    assert '"tide": "Waits for the tide"' in declarations()
    assert Outcome("handed back", "tide").words.endswith("waits for the tide.")
    async with Store(url) as store:
        bench = Bench(store, Redis.from_url(url))
        id = await bench.submit(3)
        parked, cancelled, other = await bench.start(await bench.worker())
        for lease in (parked, cancelled):
            lease.leave("tide")
            await lease.release()
        batch, run = await store.batches.get(id), await store.runs.get(parked.run_id)
        assert (batch.parked, batch.message) == ({"tide": 2}, "The tide is out.")
        assert (run.status, run.reason) == ("queued", "tide")
        assert not bench.redis.keys("askq:*:parked:*"), "It takes no memory but its mark."
        assert await store.batches.cancel(cancelled.run_id) == 1

        await bench.end(other)
        assert (bench.marks(id), await bench.status(id)) == {
            "outside": ("xcs", "running"),
            "person": ("xcs", "paused"),
            "rows": ("qcs", "running"),
        }[woken_by]
        check_store(bench.redis)
        await store.batches.delete(id)


if __name__ == "__main__":
    asyncio.run(try_a_new_kind(*sys.argv[1:]))
