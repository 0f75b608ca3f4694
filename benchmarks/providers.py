"""Providers that are hard to pace: askq with default options, beside the openai SDK's defaults.

The SDK gets the same questions and server, as many at once, and makes the same three calls.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import fmean
from typing import NamedTuple

import openai

from askq.agent import calculate
from askq.core.setting_list import SettingList
from askq.jobs.estimate import forecast
from askq.jobs.starting import sampled_runs, start
from askq.workers.config import DEFAULT_CONCURRENCY
from tests.fleet_driver import Crew
from tests.model_server import ModelServer, error, standard_answer, standard_question
from tests.stack import until

from .report import Row, repeated, report, spread
from .trial import new_redis, new_user
from .work import Work


class Result(NamedTuple):
    seconds: float
    """From the server's first request to its last."""
    lost: int
    repeated: int
    bill_usd: float
    known_usd: float = 0
    lost_usd: float = 0


@contextmanager
def _fleet(**server):
    with (
        new_redis() as redis,
        new_user(Work(), ASKQ_REDIS=redis.url) as (askq, model),
        Crew(askq, redis) as crew,
    ):
        crew.worker()
        model.configure(**server)
        yield crew, model


def _result(model: ModelServer, lost: int, *counted: float) -> Result:
    stats, ledger = model.stats(), model.ledger()
    calls = Counter((e.question, e.turn) for e in ledger if e.status == 200)
    again = sum(times - 1 for (question, _), times in calls.items() if question != "Say OK.")
    bill = (0.75 * stats.input_tokens + 4.5 * stats.output_tokens) / 1e6
    return Result(stats.last_call_at - stats.first_call_at, lost, again, bill, *counted)


def by_askq(size: int, server: dict, meanwhile: Callable = id, **settings) -> Result:
    with _fleet(**server) as (crew, model):
        batch = crew.submit(size, price=(0.75, 4.5), **settings)
        meanwhile(model)
        batch = crew.wait(batch, 3600)
        return _result(model, size - batch.counts["succeeded"], batch.known_usd, batch.lost_usd)


def by_sdk(size: int, server: dict, meanwhile: Callable = id, **options) -> Result:
    async def answer(client, slots, number):
        messages = [
            {"role": "system", "content": SettingList.system},
            {"role": "user", "content": standard_question(number)},
        ]
        async with slots:
            for result in (number + 17, (number + 17) * 3, None):
                reply = await client.chat.completions.create(
                    model="m", messages=messages, tools=[calculate.to_openai_schema()], **options
                )
                messages.append(said := reply.choices[0].message)
                for call in said.tool_calls or ():
                    messages.append(
                        {"role": "tool", "tool_call_id": call.id, "content": str(result)}
                    )
        return said.content == standard_answer(number)

    async def answer_all():
        slots = asyncio.Semaphore(DEFAULT_CONCURRENCY)
        async with openai.AsyncOpenAI(base_url=model.url, api_key=model.config.key) as client:
            runs = (answer(client, slots, number) for number in range(size))
            return await asyncio.gather(*runs, return_exceptions=True)

    with ModelServer(**server) as model, ThreadPoolExecutor() as threads:
        threads.submit(meanwhile, model)
        return _result(model, size - asyncio.run(answer_all()).count(True))


CLIENTS = {"askq": by_askq, "SDK": by_sdk}


def _harm(results: list[Result]) -> str:
    lost, again = (spread((each[n] for each in results), ".0f") for n in (1, 2))
    return f"{lost} questions lost, {again} calls repeated"


def _against(rounds: int, name: str, plain: Callable, hard: Callable) -> str:
    pairs = repeated(rounds, name, lambda: (plain(), hard()))
    speed = spread((a.seconds / b.seconds for a, b in pairs), ".0%")
    return f"{speed} of its speed, {_harm([b for _, b in pairs])}"


def noise(scale: float, rounds: int) -> Iterator[Row]:
    for name, client in CLIENTS.items():
        plain, noisy = (
            partial(client, round(600 * scale), {"latency_s": 1, "refuse_rate": share})
            for share in (0, 0.1)
        )
        yield Row(f"10% refused: {name}", _against(rounds, name, plain, noisy), "80%")


def queue(scale: float, rounds: int) -> Iterator[Row]:
    size, server = round(200 * scale), {"slots": 4, "latency_s": 1}
    for name, client in CLIENTS.items():
        found = repeated(rounds, name, partial(client, size, server))
        busy = spread((3 * (size - each.lost) / 4 / each.seconds for each in found), ".0%")
        yield Row(f"4 at a time, 1 s each: {name}", f"{busy} busy, {_harm(found)}", "90%, 0, 0")


def capped(scale: float, rounds: int) -> Iterator[Row]:
    """The SDK's way to bound a call's cost is a fixed output limit."""
    size, server = round(500 * scale), {"tpm": 600_000, "latency_s": 0.5}
    for name, bound in {"askq": {"max_cost": 5}, "SDK": {"max_tokens": 4096}}.items():
        plain = partial(CLIENTS[name], size, server)
        yield Row(f"a cap: {name}", _against(rounds, name, plain, partial(plain, **bound)))

    found = repeated(rounds, "forecast", partial(_forecast_over_time, size, server))
    yield Row("the forecast from 20 rows, over the time taken", spread(found, ".0%"), "70 to 130%")


def _forecast_over_time(size: int, server: dict) -> float:
    with _fleet(hold=True, **server) as (crew, model):
        batch, store = crew.batch(crew.submit(size, max_cost=5)), crew.store
        rows = crew.do(start(store, batch, 20))
        model.configure(hold=False)
        batch = crew.wait(batch.id)
        said = crew.do(forecast(store, batch, crew.do(sampled_runs(store, batch, rows))))
        started = time.monotonic()
        crew.do(store.batches.resume(batch.id))
        crew.wait(batch.id, 3600)
        return fmean(said.seconds) * (1 - batch.done / size) / (time.monotonic() - started)


def unlimited(scale: float, rounds: int) -> Iterator[Row]:
    size, server = round(600 * scale), {"latency_s": 0.3, "jitter_s": 19.7}
    for name, client in CLIENTS.items():
        found = repeated(rounds, name, partial(client, size, server))
        yield Row(f"0.3 to 20 s a call: {name}, s", spread((each.seconds for each in found), ".0f"))


def stated(scale: float, rounds: int) -> Iterator[Row]:
    size, server = round(1000 * scale), {"rpm": 6000, "latency_s": 0.5}
    for name, client in CLIENTS.items():
        found = repeated(rounds, name, partial(client, size, server))
        used = spread((3 * (size - each.lost) / each.seconds / 100 for each in found), ".0%")
        yield Row(f"6,000 requests a minute: {name}", f"{used} used, {_harm(found)}")


def slow(_scale: float, _rounds: int) -> Iterator[Row]:
    def answer_slowly(model):
        until(lambda: model.stats().calls >= 2)
        time.sleep(130)
        model.configure(hold=False)

    for name, client in CLIENTS.items():
        found = client(1, {"hold": True, "hold_from_turn": 2}, answer_slowly)
        yield Row(f"an answer that takes 130 s: {name}", _harm([found]), "0, 0")


def silence(scale: float, rounds: int) -> Iterator[Row]:
    size = round(400 * scale)

    def go_silent(model):
        until(lambda: model.stats().calls > size)
        model.configure(hold=True)
        time.sleep(10)
        model.configure(hold=False)

    for name, more in {"askq": {"max_cost": 5}, "SDK": {}}.items():
        measure = partial(CLIENTS[name], size, {"latency_s": 0.5}, go_silent, timeout=8, **more)
        found = repeated(rounds, name, measure)
        bill, known, lost = (spread(each[n] for each in found) for n in (3, 4, 5))
        counted = f", counted as ${known} and at worst ${lost} more" if more else ""
        yield Row(f"silent for 10 s, timeout 8: {name}", f"{_harm(found)}, ${bill}{counted}")


def long_wait(_scale: float, _rounds: int) -> Iterator[Row]:
    server = {"fail": error(429, "Slow down.") | {"headers": {"retry-after": "3600"}}}
    with _fleet(**server) as (crew, model):
        id = crew.submit(100)
        left_s = until(lambda: crew.batch(id).waiting_until).timestamp() - time.time()
        model.configure(fail=None)
        started = time.monotonic()
        crew.do(crew.store.batches.resume(id))
        until(lambda: model.stats().calls)
        resumed_s = time.monotonic() - started
    said = f"its end is shown, {left_s:.0f} s away; a call {resumed_s:.1f} s after resume"
    yield Row("Retry-After of an hour: askq", said)
    yield Row("Retry-After of an hour: SDK, 100 questions", _harm([by_sdk(100, server)]))


if __name__ == "__main__":
    report(__doc__, [noise, queue, capped, unlimited, stated, slow, silence, long_wait])
