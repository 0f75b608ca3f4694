"""The runs of one batch that wait at the gate in one worker. Only the first few ask Redis."""

import asyncio
import heapq
import itertools
import random
from collections.abc import Awaitable, Callable

LOOK_AGAIN_S = 0.5
"""Even in a long wait, so that a pause, or a provider's return, is soon noticed."""


class WaitingRuns:
    def __init__(self) -> None:
        self._waiting: list[tuple[bool, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._timer: asyncio.TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    async def get_through(
        self, knock: Callable[[], Awaitable[float]], *, is_new_run: bool, patience_s: float
    ) -> bool:
        """`knock` returns how long to wait, or 0. False if the wait outlasted the patience."""
        loop = asyncio.get_running_loop()
        place, give_up_at = (is_new_run, next(self._arrivals)), loop.time() + patience_s
        try:
            if self._waiting:
                await self._stand(place, give_up_at)
            while wait_s := await knock():
                # The jitter gives the batches and workers that share a gate an even chance.
                self._wake_one_in(min(wait_s, LOOK_AGAIN_S) + random.uniform(0, 0.008))
                await self._stand(place, give_up_at)
        except TimeoutError:
            self._wake_one_in(0)
            return False
        except BaseException:
            self.wake(2)
            raise
        self.wake(2)  # Two for each that passes, so that an open gate soon empties the line.
        return True

    def wake(self, count: int) -> None:
        while count and self._waiting:
            *_, turn = heapq.heappop(self._waiting)
            if not turn.done():
                turn.set_result(None)
                count -= 1

    async def _stand(self, place: tuple[bool, int], give_up_at: float) -> None:
        entry = (*place, asyncio.get_running_loop().create_future())
        heapq.heappush(self._waiting, entry)
        try:
            async with asyncio.timeout_at(give_up_at):
                await entry[2]
        finally:
            if entry[2].cancelled() and entry in self._waiting:
                self._waiting.remove(entry)
                heapq.heapify(self._waiting)

    def _wake_one_in(self, delay_s: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(delay_s, self.wake, 1)
