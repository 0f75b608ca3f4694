"""One contender doing one piece of work against a new model server, checked and measured."""

import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.model_server import Entry, ModelServer
from tests.stack import Askq, Command, RedisServer, until

from .meter import Meter, cpu_time
from .work import Invalid, Work

ROOT = Path(__file__).parents[1]


class Trial(NamedTuple):
    """Unless a field says otherwise, it covers the first model call to the last."""

    wall_s: float
    cpu_ms: Counter[str]
    """For each question, by role: worker, command, redis, keeper."""
    peak_mb: dict[str, float]
    """By role, and for "all"."""
    server_share: float
    """The model server's use of one core."""
    peak_in_flight: int
    extra_calls: int
    """Requests beyond those that the work needs."""
    to_first_call_s: float
    whole_s: float
    """From the command's start to its exit."""
    whole_peak_mb: dict[str, float]
    ledger: list[Entry]


@contextmanager
def new_folder() -> Generator[Path]:
    with tempfile.TemporaryDirectory(prefix="askq-bench-") as folder:
        yield Path(folder)


@contextmanager
def new_redis(**settings: str) -> Generator[RedisServer]:
    with new_folder() as folder, RedisServer(folder, **settings) as redis:
        yield redis


@contextmanager
def new_user(work: Work, **env: str) -> Generator[tuple[Askq, ModelServer]]:
    """An empty folder, and a model server that its commands are pointed at."""
    with (
        new_folder() as folder,
        ModelServer(latency_s=work.latency_s) as model,
        Askq(folder, **model.env, no_proxy="127.0.0.1", **env) as askq,
    ):
        yield askq, model


@contextmanager
def worker(askq: Askq, concurrency: int) -> Generator[int]:
    """Yields the process id of an `askq worker` that is ready."""
    command = askq.start("worker", "--concurrency", concurrency)
    until(lambda: "Ready for" in command.output)
    yield command.process.pid
    command.process.terminate()
    command.wait()


def run_askq(work: Work, redis: RedisServer | None = None, workers: int = 1) -> Trial:
    """`askq run` with its own Redis and worker or, given a Redis, beside `askq worker`s."""
    with ExitStack() as stack:
        askq, model = stack.enter_context(new_user(work))
        words, beside = ["run", askq.questions(work.questions()), "--fresh"], []
        if work.loops:
            words += ["--max-iterations", work.calls_each, "--token-budget", 10**9]
        if redis:
            askq.env["ASKQ_REDIS"] = redis.url
            beside = [stack.enter_context(worker(askq, work.concurrency)) for _ in range(workers)]
            beside.append(redis.process.pid)
        else:
            words += ["--concurrency", work.concurrency]
        trial = measure(work, model, lambda: askq.start(*words), beside)
        work.check([row["answer"] for row in askq.rows()])
        return trial


def run_contender(name: str, work: Work, python: str | Path = sys.executable) -> Trial:
    """A module of contenders/. Celery's is given a Redis, which counts as its own."""
    with ExitStack() as stack:
        env, beside = {"PYTHONPATH": str(ROOT), "CONCURRENCY": str(work.concurrency)}, []
        if name == "celery":
            redis = stack.enter_context(new_redis())
            env["REDIS_URL"], beside = redis.url, [redis.process.pid]
        user, model = stack.enter_context(new_user(work, **env))
        user.write("questions.json", json.dumps(work.questions()))
        words, log = [python, "-m", f"benchmarks.contenders.{name}"], user.folder / "log"
        trial = measure(work, model, lambda: Command(words, user.folder, user.env, log), beside)
        work.check(json.loads((user.folder / "answers.json").read_text()))
        return trial


def measure(
    work: Work, model: ModelServer, start: Callable[[], Command], beside: list[int]
) -> Trial:
    started, command = time.time(), start()
    try:
        with Meter(command.process.pid, *beside) as meter:
            # The server is idle before the first call and after the last, so two readings do.
            server_s = cpu_time(server := psutil.Process(model.pid))
            code, ended = command.process.wait(), time.time()
            server_s = cpu_time(server) - server_s
    finally:
        _end(command)
    stats = model.stats()
    if code or not stats.calls:
        raise Invalid(
            f"It made {stats.calls} calls and exited with {code}:\n{command.output[-3000:]}"
        )
    first, last = stats.first_call_at, stats.last_call_at
    return Trial(
        wall_s=last - first,
        cpu_ms=Counter({k: s * 1000 / work.count for k, s in meter.cpu_s(first, last).items()}),
        peak_mb=meter.peak_mb(first, last),
        server_share=server_s / (last - first),
        peak_in_flight=stats.peak_in_flight,
        extra_calls=stats.calls + stats.refused - work.count * work.calls_each,
        to_first_call_s=first - started,
        whole_s=ended - started,
        whole_peak_mb=meter.peak_mb(started, ended),
        ledger=model.ledger(),
    )


def _end(command: Command) -> None:
    if command.process.poll() is None:
        for process in command.descendants():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        command.kill()
