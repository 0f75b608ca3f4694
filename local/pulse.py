"""Finds a child whose event loop is stuck, as when a tool holds the GIL.

Its parent is the judge. A timer of the child's own could not tell being stuck from being suspended.
"""

import asyncio
import faulthandler
import os
import signal
from contextlib import suppress

from ..agent.tools.lifeline import Child

STUCK_S = 10
PULSE_S = 0.5


async def send_pulse(fd: int) -> None:
    """The child's side."""
    os.set_inheritable(fd, False)
    # A handler in C, which needs no GIL. Its traceback shows the tool that held it.
    faulthandler.register(signal.SIGUSR2)
    while True:
        with suppress(OSError):  # A suspended parent lets the pipe fill.
            os.write(fd, b".")
        await asyncio.sleep(PULSE_S)


class Pulse:
    """The parent's side, for one child after another. Each is given `fd`."""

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
        while silent_s is None or silent_s < STUCK_S:
            await asyncio.sleep(PULSE_S)  # Counted in ticks, since the parent may be suspended too.
            if child.returncode is not None:
                return
            is_suspended = _is_suspended(child, is_suspended)
            if self._has_beaten():
                silent_s = 0
            elif silent_s is not None and not is_suspended:
                silent_s += PULSE_S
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
