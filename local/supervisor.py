"""Keeps child processes running, and stops them when a signal says so."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager

from ..actions.errors import Refusal
from ..agent.tools.lifeline import Child

log = logging.getLogger("askq")


class Stop:
    """The first signal asks for an orderly stop. A second one insists."""

    def __init__(self) -> None:
        self.asked = asyncio.Event()
        self.signals = 0

    def signal(self) -> None:
        self.signals += 1
        self.asked.set()


@contextmanager
def stop_on_signals() -> Generator[Stop]:
    loop, stop = asyncio.get_running_loop(), Stop()
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signals.append(signal.SIGHUP)
    for number in signals:
        loop.add_signal_handler(number, stop.signal)
    try:
        yield stop
    finally:
        for number in signals:
            loop.remove_signal_handler(number)


async def keep_running(
    what: str,
    start: Callable[[], Child],
    stop: Stop,
    grace_s: float,
    after: Callable[[], Awaitable[None]] | None = None,
) -> None:
    """Returns once a stop was asked for and the child has ended. `after` follows each child.

    A child that exits with EX_CONFIG has said why it cannot work, and is not started again.
    """
    pause_s = 0.0
    while not stop.asked.is_set():
        child, started = start(), time.monotonic()
        try:
            await _until(lambda c=child: c.poll() is not None or stop.asked.is_set())
            child.terminate()
            await _until(lambda c=child: c.poll() is not None or stop.signals > 1, grace_s)
        finally:
            child.destroy()
        if child.returncode == os.EX_CONFIG:
            raise Refusal(f"The {what} cannot start.")
        if after:
            await after()
        if not stop.asked.is_set():
            log.warning("The %s ended with code %d. Starting another.", what, child.returncode)
            pause_s = min(pause_s + 0.2, 3) if time.monotonic() - started < 5 else 0
            await _until(stop.asked.is_set, pause_s)


async def _until(condition: Callable[[], bool], timeout_s: float = float("inf")) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
