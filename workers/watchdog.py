"""Ends a worker process that a tool has wedged. Its supervisor starts another."""

import asyncio
import faulthandler
import logging
from collections.abc import Callable

from ..agent.tools import threads
from ..store.membership import LEASE_S

log = logging.getLogger("askq.worker")

STUCK_S = 2 * LEASE_S
MAX_ABANDONED_THREADS = 100


async def watch(stop: Callable[[], None]) -> None:
    is_stopping = False
    try:
        while True:
            # A C thread, which needs no GIL. Its traceback shows the tool that held it.
            faulthandler.dump_traceback_later(STUCK_S, exit=True)
            hung = threads.wedged.is_set() or len(threads.abandoned) > MAX_ABANDONED_THREADS
            if hung and not is_stopping:
                log.warning("Tool calls never returned. Replacing this process.")
                is_stopping = True
                stop()
            await asyncio.sleep(1)
    finally:
        faulthandler.cancel_dump_traceback_later()
