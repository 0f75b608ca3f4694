"""Crossing between blocking code and the event loop, in both directions."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

IDLE_S = 30

abandoned: set[Future[Any]] = set()
"""Calls that were given up on and are still running. A thread cannot be stopped."""
wedged = threading.Event()
"""Set when such a call holds a loop that other tools need. Only a new process mends that."""

_jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
_idle = threading.Semaphore(0)


def _submit(function: Callable[[], T]) -> Future[T]:
    """Unlike ThreadPoolExecutor, never queues behind a hung call nor waits for one at exit."""
    future: Future[T] = Future()
    _jobs.put((future, function))
    if not _idle.acquire(blocking=False):
        threading.Thread(target=_work, name="askq-tool", daemon=True).start()
    return future


def _work() -> None:
    while True:
        try:
            future, function = _jobs.get(timeout=IDLE_S)
        except Empty:
            if _idle.acquire(blocking=False):
                return
            continue
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except StopIteration as error:  # An asyncio future cannot carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)
        del future, function
        _idle.release()


async def in_thread(function: Callable[[], T]) -> T:
    context = contextvars.copy_context()
    future = _submit(lambda: context.run(function))
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        abandoned.add(future)
        future.add_done_callback(abandoned.discard)
        raise


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Like asyncio.run, but also where a loop is already running, as in a notebook."""
    loop = asyncio.new_event_loop()
    runner = asyncio.Runner(loop_factory=lambda: loop)
    if not _in_a_loop():  # Tools can then use what belongs to this thread, as a connection does.
        with runner:
            return runner.run(coroutine)
    task = loop.create_task(coroutine)

    def run() -> T:
        with runner:
            return loop.run_until_complete(task)

    try:
        return _submit(run).result()
    except KeyboardInterrupt:
        with suppress(RuntimeError):  # It has just finished.
            loop.call_soon_threadsafe(task.cancel)
        raise


def _in_a_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False
