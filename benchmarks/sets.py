"""A set of documents at its limits, through the service: 100 MB in 10,000 files, and in 5."""

import io
import re
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import psutil

from askq.agent.final_answer import NOT_FOUND
from askq.core.document_sets import MOST_FILES, MOST_SET_BYTES
from askq.core.timing import TIMING
from tests.api.serving import serve
from tests.model_server import call
from tests.stack import RedisServer, until

from .documents import words
from .meter import Meter
from .report import Row, repeated, report, spread
from .trial import new_redis, new_user, worker
from .work import Invalid, Work

ROLES = {"command": "the service", "worker": "the worker", "redis": "Redis"}
QUESTIONS = 200
FILLED = 0.94
"""The passages' labels make up the rest."""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: Counter[str]
    peak_mb: dict[str, float]
    longest_call_s: float
    longest_beat_gap_s: float


def _files(count: int, size: int) -> dict[str, str]:
    """Each is a different stretch of the same text, which is quicker than writing them all."""
    text = "\n\n".join(words(80) for _ in range(4000))
    text *= 2 + size // len(text)
    starts = (number * 7919 % (len(text) - size) for number in range(count))
    return {f"part {n // 100}/{n}.txt": text[at : at + size] for n, at in enumerate(starts)}


def _zipped(files: dict[str, str]) -> dict[str, bytes]:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as z:
        for name, text in files.items():
            z.writestr(f"all/{name}", text)
    return {"all.zip": content.getvalue()}


@contextmanager
def _beats(redis: RedisServer) -> Generator[set[float]]:
    """When the worker's lease was seen to end."""
    ends, stopping = set[float](), threading.Event()

    def watch() -> None:
        while not stopping.wait(0.05):
            ends.update(
                ms / 1000 for _, ms in redis.client.zrange("askq:workers", 0, 0, withscores=True)
            )

    (thread := threading.Thread(target=watch)).start()
    try:
        yield ends
    finally:
        stopping.set()
        thread.join()


def _cost(redis: RedisServer, pids: list[int], step: Callable[[], object]) -> Cost:
    redis.client.slowlog_reset()
    with Meter(*pids) as meter, _beats(redis) as beats:
        start = time.time()
        step()
        end = time.time()
    return Cost(
        end - start,
        meter.cpu_s(start, end),
        meter.peak_mb(start, end),
        max((each["duration"] for each in redis.client.slowlog_get(10_000)), default=0) / 1e6,
        max((b - a for a, b in pairwise(sorted(beats))), default=TIMING.beat_s),
    )


def _trial(files: dict[str, Any]) -> dict[str, Cost]:
    with ExitStack() as stack:
        slow = {"slowlog-log-slower-than": "1000", "slowlog-max-len": "10000"}
        redis = stack.enter_context(new_redis(**slow))
        askq, model = stack.enter_context(new_user(Work(latency_s=0), ASKQ_REDIS=redis.url))
        model.script(re.compile("Question: "), call(NOT_FOUND, {"what_is_missing": "All"}))
        service = stack.enter_context(serve(askq, "--max-body-mb", 200))
        parent = psutil.Process(stack.enter_context(worker(askq, QUESTIONS)))
        pids = [each.pid for each in (service.command.process, redis.process, *parent.children())]
        key, questions = service.key("key"), [words(8) for _ in range(QUESTIONS)]
        key.http.timeout = 600

        def upload(files: dict[str, Any]) -> None:
            parts = [("file", each) for each in files.items()]
            if key.call("POST", "/api/documents", 201, files=parts, data={"name": "all"})[
                "skipped"
            ]:
                raise Invalid("A file was skipped.")

        def answer(questions: list[str]) -> None:
            path = f"/api/batches/{key.submit(questions, documents='all', cite=True)['id']}"
            until(lambda: key.get(path, wait=50)["status"] != "running", 600)
            if (batch := key.get(path))["counts"]["succeeded"] != len(questions):
                raise Invalid(f"Not all were answered: {batch}")

        steps = {
            "upload": partial(upload, files),
            "list its files": partial(key.get, "/api/documents/all"),
            "the first question, with the index": partial(answer, [words(8)]),
            f"{QUESTIONS} more, a search each": partial(answer, questions),
            "replace one file": partial(upload, {"part 0/0.txt": "Something else."}),
            f"the {QUESTIONS} again": partial(answer, questions),
            "delete": partial(key.call, "DELETE", "/api/documents/all", 204),
        }
        return {name: _cost(redis, pids, step) for name, step in steps.items()}


def _rows(files: dict[str, Any], rounds: int) -> Iterator[Row]:
    found = repeated(rounds, "a set", partial(_trial, files))
    for step, costs in ((step, [each[step] for each in found]) for step in found[0]):
        yield Row(f"{step}: s", spread(each.wall_s for each in costs))
        for role, name in ROLES.items():
            cpu = spread(each.cpu_s[role] for each in costs)
            peak = spread((each.peak_mb[role] for each in costs), ".0f")
            yield Row(f"  {name}'s CPU s, and peak MB", f"{cpu}, {peak}")
    lease = f"under the lease of {TIMING.lease_s:g}"
    calls = (max(cost.longest_call_s for cost in each.values()) for each in found)
    yield Row("longest s of one Redis call", spread(calls), lease)
    gaps = (max(cost.longest_beat_gap_s for cost in each.values()) for each in found)
    yield Row(f"longest s between two beats, due every {TIMING.beat_s:g}", spread(gaps), lease)


def many(scale: float, rounds: int) -> Iterator[Row]:
    """As the page sends a folder."""
    size = round(FILLED * MOST_SET_BYTES / MOST_FILES)
    return _rows(_files(round(MOST_FILES * scale), size), rounds)


def large(scale: float, rounds: int) -> Iterator[Row]:
    return _rows(_zipped(_files(5, round(FILLED * MOST_SET_BYTES / 5 * scale))), rounds)


if __name__ == "__main__":
    report(__doc__, [many, large])
