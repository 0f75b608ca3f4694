"""The HTTP service's targets, with one worker beside it."""

import asyncio
import random
import statistics
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial

import aiohttp

from tests.api.serving import Service, serve
from tests.fleet_driver import Crew
from tests.model_server import ModelServer, say
from tests.stack import until

from .report import Row, ratios, repeated, report, spread
from .trial import new_redis, new_user
from .work import Work


@contextmanager
def new_service() -> Generator[tuple[Service, ModelServer, Crew]]:
    with (
        new_redis() as redis,
        new_user(Work(latency_s=0), ASKQ_REDIS=redis.url) as (askq, model),
        Crew(askq, redis) as crew,
        serve(askq) as service,
    ):
        crew.worker("--concurrency", 2000)
        service.wait(service.ask("A first question."))
        yield service, model, crew


def size(scale: float, rounds: int) -> Iterator[Row]:
    questions = Work(100_000).scaled(scale).questions()
    file = {"file": ("q.csv", "question\n" + "".join(f'"{q}"\n' for q in questions))}
    with new_service() as (service, _, _):
        ways = {
            "JSON": partial(service.submit, questions, agent="nobody"),
            "CSV": partial(
                service.call, "POST", "/api/batches", 202, files=file, data={"agent": "x"}
            ),
        }
        for name, submit in ways.items():
            seconds = spread(_timed(submit) for _ in range(rounds))
            yield Row(f"{len(questions):,} questions accepted as {name}, s", seconds, "under 5")
        paths = [
            f"/api/batches/{service.submit(questions[:n], agent='x')['id']}" for n in (100, None)
        ]
        found = [[_median_ms(partial(service.get, p), 300) for p in paths] for _ in range(rounds)]
    small, large = zip(*found, strict=True)
    yield Row("status of 100 rows, ms", spread(small))
    yield Row(f"status of {len(questions):,} rows against that", ratios(large, small), "about 1")


def waiters(scale: float, rounds: int) -> Iterator[Row]:
    count = round(1000 * scale)
    for over_s in (5, 0):
        found = repeated(rounds, over_s, partial(_told_ms, count, over_s))
        when = f"within {over_s} s" if over_s else "all at once"
        name = f"{count:,} clients, runs ending {when}: told after, 99th percentile, ms"
        yield Row(name, spread(found, ".0f"), "at most 250")


def _told_ms(count: int, over_s: float) -> float:
    """From the time that Redis recorded for the run's end."""

    async def wait(http: aiohttp.ClientSession, id: str) -> float:
        async with http.get(f"/api/runs/{id}?wait=120") as response:
            assert (await response.json())["status"] == "succeeded"
            return time.time()

    async def wait_for_all(ids: list[str]) -> list[float]:
        options = {"connector": aiohttp.TCPConnector(limit=0), "headers": service.http.headers}
        async with aiohttp.ClientSession(service.url, **options) as http:
            waits = asyncio.gather(*(wait(http, id) for id in ids))
            while len(await call("PUBSUB", "CHANNELS", "askq:run_*")) < count:
                await asyncio.sleep(0.1)
            model.configure(hold=False)
            return await waits

    with new_service() as (service, model, crew):
        questions, call = [f"Question {i}" for i in range(count)], crew.store.link.call
        for question in questions:
            model.script(question, say("Answer.", delay_s=random.uniform(0, over_s)))
        model.configure(hold=True)
        batch = crew.submit(questions)
        until(lambda: model.stats().in_flight == count)
        told_at = crew.do(wait_for_all([run.id for run in crew.runs(batch)]))
        ends = [end.split(b":") for end in crew.redis.client.lrange(f"askq:{batch}:ends", 0, -1)]
    delays = [told_at[int(row) - 1] * 1000 - int(at_ms) for at_ms, row in ends]
    return statistics.quantiles(delays, n=100)[-1]


def lone(_scale: float, rounds: int) -> Iterator[Row]:
    def after_a_rest() -> float:
        time.sleep(0.2)
        return 1000 * _timed(lambda: service.wait(service.ask("Why?")))

    with new_service() as (service, _, _):
        found = [[after_a_rest() for _ in range(20)] for _ in range(rounds)]
    name = "a lone question to a model that takes no time, from POST to answer, ms"
    yield Row(name, spread(map(statistics.median, found), ".0f"), "under 50")
    yield Row("the slowest of 20, ms", spread(map(max, found), ".0f"))


def _timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _median_ms(action: Callable[[], object], times: int) -> float:
    return 1000 * statistics.median(_timed(action) for _ in range(times))


if __name__ == "__main__":
    report(__doc__, [size, waiters, lone])
