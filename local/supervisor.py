"""Keeps child processes running, replaces those that are stuck, and stops them on a signal."""

import asyncio
import faulthandler
import logging
import os
import signal
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager, suppress

from ..agent.tools.lifeline import Child
from ..core.errors import Refusal
from ..core.timing import TIMING

log = logging.getLogger("askq")


class Stop:
    """The first signal asks for an orderly stop. A second one insists."""

    def __init__(self) -> None:
        self.asked = asyncio.Event()
        self.signals = 0

    def signal(self) -> None:
        self.signals += 1
        self.asked.set()

    def hang_up(self) -> None:
        """It never insists: closing a terminal sends several."""
        if not self.signals:
            self.signal()


@contextmanager
def stop_on_signals() -> Generator[Stop]:
    loop, stop = asyncio.get_running_loop(), Stop()
    handlers = {signal.SIGINT: stop.signal, signal.SIGTERM: stop.signal}
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        handlers[signal.SIGHUP] = stop.hang_up

    def pass_on(number: int, _frame: object) -> None:
        loop.call_soon_threadsafe(handlers[signal.Signals(number)])

    earlier = {number: signal.signal(number, pass_on) for number in handlers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


async def send_pulse(fd: int) -> None:
    """The child's side of a Pulse."""
    os.set_inheritable(fd, False)
    # A handler in C, which needs no GIL. Its traceback shows the tool that held it.
    faulthandler.register(signal.SIGUSR2)
    while True:
        with suppress(OSError):  # A suspended parent lets the pipe fill.
            os.write(fd, b".")
        await asyncio.sleep(TIMING.beat_s)


class Pulse:
    """Finds a child whose event loop is stuck, as when a tool holds the GIL. Each is given `fd`.

    The parent is the judge. The child's own timer could not tell being stuck from being suspended.
    """

    def __init__(self) -> None:
        self._heard, self.fd = os.pipe()
        os.set_blocking(self._heard, False)
        os.set_blocking(self.fd, False)

    def close(self) -> None:
        os.close(self._heard)
        os.close(self.fd)

    async def kill_if_stuck(self, child: Child) -> None:
        """Before its first pulse it is loading its files, however long that takes."""
        self._has_beaten()  # The last child's.
        silent_s, is_suspended = None, False
        while silent_s is None or silent_s < TIMING.stuck_s:
            # Counted in ticks, since the parent may be suspended too.
            await asyncio.sleep(TIMING.beat_s)
            if child.returncode is not None:
                return
            is_suspended = _is_suspended(child, is_suspended)
            if self._has_beaten():
                silent_s = 0
            elif silent_s is not None and not is_suspended:
                silent_s += TIMING.beat_s
        child.send_signal(signal.SIGUSR2)
        await asyncio.sleep(0.1)
        child.kill()

    def _has_beaten(self) -> bool:
        with suppress(BlockingIOError):
            return bool(os.read(self._heard, 65536))
        return False


def _is_suspended(child: Child, was_suspended: bool) -> bool:
    changed, status = os.waitpid(child.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
    if changed and not (os.WIFSTOPPED(status) or os.WIFCONTINUED(status)):
        child.returncode = os.waitstatus_to_exitcode(status)  # Popen can no longer learn it.
    return os.WIFSTOPPED(status) if changed else was_suspended


async def keep_running(
    what: str,
    start: Callable[[], Child],
    stop: Stop,
    grace_s: float,
    after: Callable[[], Awaitable[None]] | None = None,
    pulse: Pulse | None = None,
) -> None:
    """Returns once a stop was asked for and the child has ended. `after` follows each child.

    A child that exits with EX_CONFIG has said why it cannot work, and is not started again.
    """
    pause_s, clock = 0.0, asyncio.get_running_loop().time
    while not stop.asked.is_set():
        child, started = start(), clock()
        watching = pulse and asyncio.create_task(pulse.kill_if_stuck(child))
        try:
            await _until(lambda c=child: c.poll() is not None or stop.asked.is_set())
            child.terminate()
            await _until(lambda c=child: c.poll() is not None or stop.signals > 1, grace_s)
        finally:
            if watching:
                watching.cancel()
            child.destroy()
        if child.returncode == os.EX_CONFIG:
            raise Refusal(f"The {what} cannot start.")
        if after:
            await after()
        if not stop.asked.is_set():
            log.warning("The %s ended with code %d. Starting another.", what, child.returncode)
            pause_s = min(pause_s + 0.2, 3) if clock() - started < 5 else 0
            await _until(stop.asked.is_set, pause_s)


async def _until(condition: Callable[[], bool], timeout_s: float = float("inf")) -> None:
    clock = asyncio.get_running_loop().time
    deadline = clock() + timeout_s
    while not condition() and clock() < deadline:
        await asyncio.sleep(0.05)
