"""Takes a worker's runs straight from its queue, for a worker inside someone else's program.

Celery keeps its event loop, its signals and the order to stop once for the whole process. A second
worker would share them with the first, or with that program's own.
"""

import asyncio
import math
from collections.abc import Callable, Coroutine
from typing import Any

from ..store.connection.link import Link
from ..store.membership import Membership
from .attempts import Outcome
from .feeding import GREATEST_DEPTH

WAIT_S = 1


class Inbox:
    message = "<run>"

    def __init__(
        self,
        redis_url: str,
        member: Membership,
        attempt: Callable[[str], Coroutine[Any, Any, Outcome]],
        _cancel: object,
    ) -> None:
        self.ready = asyncio.Event()
        self._link = Link(redis_url, patience_s=math.inf, quiet=True)
        self._queue, self._attempt = member.queue, attempt
        self._attempts: set[asyncio.Task[Outcome]] = set()

    def start(self, on_exit: Callable[[], None]) -> None:
        self._taking = asyncio.create_task(self._take())
        self._taking.add_done_callback(lambda _: on_exit())
        self.ready.set()

    async def stop(self) -> None:
        for task in (self._taking, *self._attempts):
            task.cancel()
        await self._link.close()
        if self._taking.done() and not self._taking.cancelled():
            self._taking.result()

    async def _take(self) -> None:
        take = ("BLMPOP", WAIT_S, 1, self._queue, "RIGHT", "COUNT", GREATEST_DEPTH)
        while True:
            _, run_ids = await self._link.call(*take) or (None, list[bytes]())
            for run_id in run_ids:
                self._attempts.add(task := asyncio.create_task(self._attempt(run_id.decode())))
                task.add_done_callback(self._attempts.discard)
