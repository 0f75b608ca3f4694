"""The figures behind the promises: rate limits, the cap, outages and steering, on three workers."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial

from tests.fleet_driver import Crew
from tests.model_server import ModelServer, error
from tests.stack import until

from .report import Row, repeated, report, spread
from .trial import new_redis, new_user
from .work import Work

LIMITS = {"rpm": (6000, lambda call: 1), "tpm": (1_500_000, lambda call: call.charged_tokens)}
WINDOW_S = 40


@contextmanager
def new_crew(*options: object) -> Generator[tuple[Crew, ModelServer]]:
    with (
        new_redis() as redis,
        new_user(Work(), ASKQ_REDIS=redis.url) as (askq, model),
        Crew(askq, redis) as crew,
    ):
        crew.workers(3, *options)
        yield crew, model


def limits(scale: float, rounds: int) -> Iterator[Row]:
    for unit, (limit, _) in LIMITS.items():
        for source in ("configured", "headers", "429s alone"):
            name = f"{limit:,} {unit}, {source}"
            measure = partial(_under_limit, unit, source, WINDOW_S * scale)
            used, refused = zip(*repeated(rounds, name, measure), strict=True)
            least, most = ("80%", "5%") if source == "429s alone" else ("90%", "2%")
            yield Row(f"{name}: used", spread(used, ".1%"), f"at least {least}")
            yield Row(f"{name}: refused", spread(refused, ".1%"), f"at most {most}")


def _under_limit(unit: str, source: str, window_s: float) -> tuple[float, float]:
    """From the very first call, so that learning the limit counts."""
    limit, charge = LIMITS[unit]
    with new_crew(*[f"--{unit}", limit] * (source == "configured")) as (crew, model):
        model.configure(**{unit: limit}, limit_headers=source == "headers")
        crew.submit(10_000)
        end = until(lambda: model.stats().first_call_at) + window_s
        time.sleep(end - time.time())
        calls = [call for call in model.ledger() if call.started < end]
    accepted = [call for call in calls if call.status == 200]
    return sum(map(charge, accepted)) / (limit * window_s / 60), 1 - len(accepted) / len(calls)


def cap(scale: float, rounds: int) -> Iterator[Row]:
    for kills in (0, 3):
        found = repeated(rounds, f"{kills} kills", partial(_capped, kills, 20 * scale))
        shares, in_flight = zip(*found, strict=True)
        target = "at most 100%" if kills else "90% to 100%"
        yield Row(
            f"the server's bill against the cap, {kills} kills", spread(shares, ".2%"), target
        )
        yield Row("most calls in flight", spread(in_flight, ".0f"), "at least 500")


def _capped(kills: int, cap_usd: float) -> tuple[float, int]:
    with new_crew() as (crew, model):
        model.configure(latency_s=2, output_tokens=20)
        batch = crew.submit(10_000, max_cost=cap_usd, price=(1, 100), max_output_tokens=40)
        for number, worker in enumerate(crew.askq.started[:kills], 1):
            until(lambda n=number: crew.batch(batch).cost_usd > cap_usd * n / 5)
            worker.workers()[0].kill()
        assert crew.wait(batch, 300).reason == "spend_cap"
        stats = model.stats()
    return (stats.input_tokens + 100 * stats.output_tokens) / 1e6 / cap_usd, stats.peak_in_flight


def outage(scale: float, _rounds: int) -> Iterator[Row]:
    """Half of it is 503s, and half refused connections."""
    with new_crew() as (crew, model):
        batch, half_s = crew.submit(3000), 300 * scale
        until(lambda: crew.batch(batch).done > 500)
        model.configure(fail=error(503))
        time.sleep(half_s)
        model.stop_listening()
        time.sleep(half_s)
        refused, calls = model.stats().refused, model.stats().calls
        model.configure(fail=None)
        model.listen()
        back_s = _seconds_until(lambda: model.stats().calls > calls + 100)
        ended = crew.wait(batch)
    failed = ended.total - ended.counts["succeeded"]
    yield Row(f"questions of 3,000 failed by an outage of {2 * half_s:g} s", str(failed), "0")
    yield Row(f"requests in its first {half_s:g} s", str(refused))
    yield Row("from its end to the 100th call, s", f"{back_s:.1f}")


def steering(scale: float, rounds: int) -> Iterator[Row]:
    size = round(1_000_000 * scale)
    found = repeated(rounds, size, partial(_steered, size))
    for action in found[0]:
        yield Row(
            f"{action}, {size:,} rows, s", spread(f[action] for f in found), "a second or two"
        )


def _steered(size: int) -> dict[str, float]:
    """From the order to its effect on the model server, whose calls take 0.5 s."""
    with new_crew("--concurrency", 50) as (crew, model):
        batch, seconds = crew.submit(size), {}
        until(lambda: model.stats().in_flight > 100)
        for action, is_busy in {"pause": 0, "resume": 1, "cancel": 0, "retry": 1}.items():

            def has_acted(busy: int = is_busy) -> bool:
                return bool(model.stats().in_flight) == busy and (
                    busy or not any(w.running for w in crew.do(crew.store.fleet.workers()))
                )

            started = time.monotonic()
            crew.do(getattr(crew.store.batches, action)(batch))
            until(has_acted)
            seconds[action] = time.monotonic() - started
            until(lambda busy=is_busy: not busy or model.stats().in_flight > 100)
    return seconds


def _seconds_until(condition) -> float:
    started = time.monotonic()
    until(condition)
    return time.monotonic() - started


if __name__ == "__main__":
    report(__doc__, [limits, cap, outage, steering])
