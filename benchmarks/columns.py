"""A grid of three columns, each made from the one before, against a plain batch of as many runs."""

from collections.abc import Iterator
from functools import partial

from tests.stack import Askq

from .report import Row, in_turn, ratios, report, spread
from .trial import Trial, measure, new_redis, new_user
from .work import Invalid, Work

ROWS, NAMES = 100_000, "abc"
CHAINED = ("a=A {question}", "b=B {a}", "c=C {b}")
APART = ("a=A {question}", "b=B {question}", "c=C {question}")


def _rows(askq: Askq, count: int) -> str:
    return askq.questions(f"Row {number}" for number in range(count))


def _asks(columns: tuple[str, ...]) -> list[str]:
    return [word for column in columns for word in ("--ask", column)]


def _plain(work: Work) -> tuple[Trial, int]:
    with new_user(work) as (askq, model):
        words = ["run", _rows(askq, work.count), "--concurrency", work.concurrency]
        trial = measure(work, model, lambda: askq.start(*words), [])
        if [row["answer"] for row in askq.rows()] != [
            f"Answer to: Row {n}" for n in range(work.count)
        ]:
            raise Invalid("The plain batch has a wrong answer.")
        return trial, 0


def _grid(work: Work) -> tuple[Trial, int]:
    """With the calls of a second run."""
    with new_user(work) as (askq, model):
        count = work.count // len(NAMES)
        words = ["run", _rows(askq, count), *_asks(CHAINED), "--concurrency", work.concurrency]
        trial = measure(work, model, lambda: askq.start(*words), [])
        right = (f"Answer to: C Answer to: B Answer to: A Row {n}" for n in range(count))
        if [row["c"] for row in askq.rows()] != [*right]:
            raise Invalid("The grid has a wrong answer.")
        calls = model.stats().calls
        askq(*words, timeout_s=3600)
        return trial, model.stats().calls - calls


def cpu(scale: float, rounds: int) -> Iterator[Row]:
    # One quick call for each run, so that nothing hides what a cell costs beside it.
    work = Work(len(NAMES) * round(ROWS * scale), latency_s=0.05)
    found = in_turn(rounds, {"plain": partial(_plain, work), "grid": partial(_grid, work)})
    plain, grid = ([trial for trial, _ in each] for each in found.values())
    plain_ms, grid_ms = ([trial.cpu_ms.total() for trial in each] for each in (plain, grid))
    yield Row(f"CPU ms for each of {work.count:,} plain runs", spread(plain_ms))
    yield Row("for each of as many cells, against that", ratios(grid_ms, plain_ms), "at most 1.30")
    plain_mb, grid_mb = ([t.whole_peak_mb["worker"] for t in each] for each in (plain, grid))
    yield Row("the worker's peak memory, against the plain one's", ratios(grid_mb, plain_mb), "1")
    yield Row("calls of a second run", spread((calls for _, calls in found["grid"]), ".0f"), "0")


def _stored(count: int, columns: tuple[str, ...]) -> tuple[int, int]:
    """Bytes and keys in Redis, with no worker to take a cell."""
    with new_redis() as redis, new_user(Work(), ASKQ_REDIS=redis.url) as (askq, _):
        before = redis.client.info("memory")["used_memory"]
        askq("submit", _rows(askq, count), *_asks(columns), timeout_s=600)
        return redis.client.info("memory")["used_memory"] - before, redis.client.dbsize()


def parked(scale: float, rounds: int) -> Iterator[Row]:
    count = round(ROWS * scale)
    found = in_turn(rounds, {each: partial(_stored, count, each) for each in (CHAINED, APART)})
    waiting, queued = ([size for size, _ in each] for each in found.values())
    figure = f"Redis memory with {2 * count:,} cells parked, against the same cells queued"
    yield Row(figure, ratios(waiting, queued), "1")
    yield Row("keys in Redis then", spread((keys for _, keys in found[CHAINED]), ".0f"), "a few")


if __name__ == "__main__":
    report(__doc__, [cpu, parked])
