"""Each of askq's performance targets beside what it measures. CPU per question is in peers.py."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from redis import Redis

from askq.core.timing import TIMING
from askq.store.packing import unpack
from askq.store.store import Store
from tests.prose import pages
from tests.stack import Askq, RedisServer

from .report import Row, in_turn, ratios, repeated, report, spread
from .trial import Trial, new_redis, new_user, run_askq, run_contender, worker
from .work import Invalid, Work


def wall(scale: float, rounds: int) -> Iterator[Row]:
    work = Work(5000, latency_s=2).scaled(scale)
    measures = {"askq": partial(run_askq, work), "floor": partial(run_contender, "floor", work)}
    ours, floor = ([t.wall_s for t in each] for each in in_turn(rounds, measures).values())
    yield Row(f"askq, s: {work}", spread(ours, ".1f"))
    yield Row("bare aiohttp, s", spread(floor, ".1f"))
    yield Row("askq against bare aiohttp", ratios(ours, floor), "at most 1.10")


def wide(scale: float, rounds: int) -> Iterator[Row]:
    # Calls are slow enough for the last run to start before the first one ends.
    work = Work(5000, 5000, latency_s=15).scaled(scale)
    found = repeated(rounds, work, partial(_watching_leases, work))
    trials, margins_s, recoveries = zip(*found, strict=True)
    in_flight = spread((t.peak_in_flight for t in trials), ",.0f")
    yield Row(f"most calls in flight: {work}", in_flight, f"{work.count:,}")
    yield Row(
        "worker's peak RSS, MB", spread((t.peak_mb["worker"] for t in trials), ".0f"), "under 500"
    )
    yield Row(f"least left of a {TIMING.lease_s} s lease, s", spread(margins_s), "above 0")
    yield Row("runs recovered", spread(recoveries, ".0f"), "0")


def _watching_leases(work: Work) -> tuple[Trial, float, int]:
    with new_redis() as redis, ThreadPoolExecutor() as threads:
        running, margins_s = threads.submit(run_askq, work, redis), list[float]()
        while not running.done():
            ends = redis.client.pipeline().zrange("askq:workers", 0, -1, withscores=True)
            leases, (seconds, microseconds) = ends.time().execute()
            margins_s += [end_ms / 1000 - seconds - microseconds / 1e6 for _, end_ms in leases]
            time.sleep(0.05)
        return running.result(), min(margins_s), asyncio.run(_recoveries(redis))


async def _recoveries(redis: RedisServer) -> int:
    async with Store(redis.url) as store:
        return (await store.fleet.totals()).recoveries


def long(scale: float, rounds: int) -> Iterator[Row]:
    # Calls are so quick that askq sets the pace: waiting would hide a cost that grows.
    works = [Work(count, latency_s=0.05).scaled(scale) for count in (10_000, 100_000)]
    found = in_turn(rounds, {work: partial(run_askq, work) for work in works})
    figures: list[tuple[str, Callable[[Work, Trial], float], str]] = [
        ("ms per question, whole command", lambda w, t: t.whole_s * 1000 / w.count, "at most 1.20"),
        ("CPU ms per question", lambda _, t: t.cpu_ms.total(), ""),
        ("worker's peak RSS, MB", lambda _, t: t.whole_peak_mb["worker"], "flat"),
        ("command's peak RSS, MB", lambda _, t: t.whole_peak_mb["command"], "flat"),
    ]
    for name, figure, target in figures:
        sizes = {f"{w.count:,} questions": [figure(w, t) for t in found[w]] for w in works}
        yield from _growth(name, sizes, ".1f", target)


def steps(scale: float, rounds: int) -> Iterator[Row]:
    works = [Work(200, latency_s=0, loops=loops).scaled(scale) for loops in (10, 100)]
    found = in_turn(rounds, {work: partial(_footprint, work) for work in works})
    for name in Footprint._fields:
        sizes = {
            f"{w.loops} loops": [getattr(f, name) / w.calls_each for f in found[w]] for w in works
        }
        yield from _growth(f"Redis bytes {name} per iteration", sizes, ".0f", "flat")


def bytes_(scale: float, rounds: int) -> Iterator[Row]:
    work = Work(latency_s=0).scaled(scale)
    found = repeated(rounds, work, partial(_footprint, work))
    held = spread((each.held for each in found), ",.0f")
    yield Row(f"Redis bytes held per finished run, of {work.count:,}", held, "under 3,000")


def prose(scale: float, rounds: int) -> Iterator[Row]:
    work = Work(100, latency_s=0).scaled(scale)
    found = in_turn(rounds, {packs: partial(_held_kb, work, packs) for packs in (True, False)})
    yield Row("Redis KB per run with ten 20 KB results of prose", spread(found[True], ".0f"))
    yield Row("the same steps as plain JSON, KB", spread(found[False], ".0f"))
    yield Row("against plain JSON", ratios(found[True], found[False]), "at most 0.33")


def _held_kb(work: Work, packs: bool) -> float:
    with new_redis() as redis, new_user(work, ASKQ_REDIS=redis.url) as (askq, _):
        # In the place of the built-in tool, which a loop calls with "0 + 1", "1 + 1" and so on.
        tool = f"def calculate(expression: str) -> str:\n    'Read.'\n    return {pages(10)!r}"
        askq.write("tools.py", f"{tool}[int(expression[0])]")
        askq.start("worker", "--tools", "tools.py")
        askq("run", askq.questions(1, "first.csv"))
        before = _bytes_so_far(redis.client)[0]
        questions = askq.questions(["Loop 10 times."] * work.count)
        askq("run", questions, "--max-iterations", 11, "--token-budget", 10**9)
        for row in askq.rows():
            key = f"askq:{row['run_id']}:log"
            steps = b"\n".join(map(unpack, redis.client.lrange(key, 0, -1)))
            if len(steps) < 200_000:
                raise Invalid(f"{key} does not hold ten whole results.")
            if not packs:
                redis.client.pipeline().delete(key).rpush(key, *steps.split(b"\n")).execute()
        return (_bytes_so_far(redis.client)[0] - before) / work.count / 1000


class Footprint(NamedTuple):
    """Bytes for each run."""

    held: float
    received: float


def _footprint(work: Work) -> Footprint:
    with new_redis() as redis:
        # Redis allocates for each script and each kind of command when it first meets it.
        run_askq(replace(work, count=1), redis)
        before = _bytes_so_far(redis.client)
        run_askq(work, redis)
        after = _bytes_so_far(redis.client)
    return Footprint(*((a - b) / work.count for a, b in zip(after, before, strict=True)))


def _bytes_so_far(redis: Redis) -> tuple[int, int]:
    info = redis.info()
    buffers = info["mem_clients_normal"] + info["mem_aof_buffer"]
    return info["used_memory"] - buffers, info["total_net_input_bytes"]


def _growth(name: str, sizes: dict[str, list[float]], form: str, target: str) -> Iterator[Row]:
    for size, figures in sizes.items():
        yield Row(f"{name}: {size}", spread(figures, form))
    small, large = sizes.values()
    yield Row(f"{name}: ratio", ratios(large, small), target)


def start(scale: float, rounds: int) -> Iterator[Row]:
    work = Work(latency_s=0).scaled(scale)
    with new_user(work) as (askq, _):
        askq("run", askq.questions(1))
        yield Row("`askq --help`, s", _timed(rounds, askq, "--help"), "at most 0.3")
        yield Row(
            "`askq status`, starting its Redis, s", _timed(rounds, askq, "status"), "at most 0.6"
        )
        with worker(askq, 1):
            up = _timed(rounds, askq, "status")
        yield Row("`askq status`, its Redis up, s", up, "at most 0.6")
    trials = repeated(rounds, work, partial(run_askq, work))
    waits = spread(trial.to_first_call_s for trial in trials)
    yield Row(f"`askq run` of {work.count:,} questions to its first call, s", waits, "at most 3")


def _timed(rounds: int, askq: Askq, command: str) -> str:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        askq(command)
        times.append(time.perf_counter() - started)
    return spread(times)


def job(scale: float, rounds: int) -> Iterator[Row]:
    work = Work().scaled(scale)
    trials = repeated(rounds, work, partial(run_askq, work))
    yield Row(f"whole command, s: {work}", spread((t.whole_s for t in trials), ".1f"), "under 30")
    memory = spread((t.whole_peak_mb["all"] for t in trials), ".0f")
    yield Row("peak RSS of all processes, MB", memory, "under 400")


if __name__ == "__main__":
    report(__doc__, [wall, wide, long, steps, bytes_, prose, start, job])
