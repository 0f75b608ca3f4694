"""Ends a worker process that hung tools have clogged. Its supervisor starts another."""

import asyncio
import logging
from collections.abc import Callable

from ..agent.tools import threads

log = logging.getLogger("askq.worker")

MAX_ABANDONED_THREADS = 100


async def watch(stop: Callable[[], None]) -> None:
    while not threads.wedged.is_set() and len(threads.abandoned) <= MAX_ABANDONED_THREADS:
        await asyncio.sleep(1)
    log.warning("Tool calls never returned. Replacing this process.")
    stop()
