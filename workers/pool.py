"""A Celery pool whose tasks are coroutines on an event loop in another thread."""

# pyright: reportMissingTypeStubs=false

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from billiard.einfo import ExceptionInfo
from celery.concurrency.base import BasePool
from celery.exceptions import Retry, Terminated

from .attempts import Outcome

REPORT_S = 0.2
_UNFINISHED = Outcome("handed back")


class NoAnswer(Exception):
    """Celery sends its `repr` to Flower."""

    def __repr__(self) -> str:
        return str(self)


class TaskNumber(int):
    """Celery shows a task's process id, and gives it back to say which task to terminate."""

    run_id: str


class AsyncioPool(BasePool):
    """Celery calls these methods in its own thread, and hears of outcomes there too."""

    task_join_will_block = False  # Celery would forbid a tool to wait for a task of its own app.

    loop: asyncio.AbstractEventLoop
    attempt: Callable[[str], Coroutine[Any, Any, Outcome]]
    cancel: Callable[[str], Coroutine[Any, Any, None]]
    flush_events: Callable[[], None]

    def on_start(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._reports: deque[Callable[[], None]] = deque()

    def register_with_event_loop(self, loop: Any) -> None:
        # On a timer: waking Celery's thread for each task would cost more than the task's steps.
        loop.call_repeatedly(REPORT_S, self.report)

    def on_apply(self, *args: Any, **options: Any) -> None:
        _, (_, _, request, *_), _ = args
        number = TaskNumber(os.getpid())
        number.run_id = str(request["args"][0])
        options["accept_callback"](number, time.monotonic())
        self.loop.call_soon_threadsafe(self._spawn, self._run(number.run_id, options["callback"]))

    def terminate_job(self, pid: TaskNumber, signal: object = None) -> None:
        self.loop.call_soon_threadsafe(self._spawn, self.cancel(pid.run_id))

    def report(self) -> None:
        while self._reports:
            self._reports.popleft()()
        self.flush_events()

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> None:
        task = self.loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run(self, run_id: str, callback: Callable[[Any], None]) -> None:
        started, outcome = time.monotonic(), _UNFINISHED
        try:
            outcome = await self.attempt(run_id)
        finally:
            self._reports.append(partial(_report, callback, outcome, time.monotonic() - started))


def _report(callback: Callable[[Any], None], outcome: Outcome, seconds: float) -> None:
    try:
        match outcome.status:
            case "succeeded" | "left empty":
                result = (False, outcome.words, seconds)
            case "stopped" | "failed":
                raise NoAnswer(outcome.words)
            case "cancelled":
                raise Terminated(outcome.words)
            case "handed back" | "skipped":
                raise Retry(exc=NoAnswer(outcome.words))
    except Exception as error:
        info: Any = ExceptionInfo()
        info.exception = error  # In place of a wrapper for pickling, which Flower would show.
        result = (True, info, seconds)
    callback(result)
