"""Event loops whose clock stands still while the process is suspended.

So no deadline passes while a reply waits unread, and a suspension is no part of a run's time.
"""

import asyncio
from collections.abc import Callable
from contextvars import Context
from typing import TYPE_CHECKING, Any

TICK_S = 0.1
SUSPENDED_S = 1.0
"""A loop that has not looked at its clock for this long was not running."""

if TYPE_CHECKING:
    _Loop = asyncio.BaseEventLoop
else:
    _Loop = object


class AwakeClock(_Loop):
    """It is enough for asyncio's own loop, whose timers all go by `time`."""

    def __init__(self) -> None:
        super().__init__()
        self._seen_at, self._skipped_s = super().time(), 0.0
        self.call_soon(self._tick)

    def time(self) -> float:
        now = super().time()
        if now - self._seen_at > SUSPENDED_S:
            self._skipped_s += now - self._seen_at - TICK_S
        self._seen_at = now
        return now - self._skipped_s

    def _tick(self) -> None:
        self.call_at(self.time() + TICK_S, self._tick)


class AwakeLoop(AwakeClock, asyncio.SelectorEventLoop):
    pass


def awake_uvloop() -> asyncio.AbstractEventLoop:
    """Its deadlines wait out a suspension. A plain sleep may end early, which harms nobody."""
    import uvloop

    return type("AwakeUvloop", (AwakeClock, uvloop.Loop), {"call_at": _deadline})()


def _deadline(
    loop: AwakeClock, when: float, callback: Callable[..., object], *args: Any, context: Any = None
) -> "_Deadline":
    return _Deadline(loop, when, callback, args, context)


class _Deadline:
    """uvloop's timers go by the system's clock, so one that goes off early is set again."""

    __slots__ = ("_args", "_callback", "_loop", "_timer", "_when")

    def __init__(
        self,
        loop: AwakeClock,
        when: float,
        callback: Callable[..., object],
        args: tuple[Any, ...],
        context: Context | None,
    ) -> None:
        self._loop, self._when, self._callback, self._args = loop, when, callback, args
        self._timer = loop.call_later(when - loop.time(), self._go_off, context=context)

    def _go_off(self) -> None:
        if (left_s := self._when - self._loop.time()) > TICK_S:
            self._timer = self._loop.call_later(left_s, self._go_off)
        else:
            self._callback(*self._args)

    def when(self) -> float:
        return self._when

    def cancel(self) -> None:
        self._timer.cancel()

    def cancelled(self) -> bool:
        return self._timer.cancelled()
