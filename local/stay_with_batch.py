"""Staying with a batch, and running its own worker, until it ends, pauses or is interrupted."""

import asyncio
from collections.abc import Callable

from ..actions.steer import landed
from ..store.records import Batch
from ..store.store import Store
from .collect_waves import until_collected
from .keep_awake import kept_awake
from .own_worker import OwnWorker, running
from .session import Session
from .supervisor import Stop


async def stay_with(
    here: Session, batch: Batch, own: OwnWorker | None, stop: Stop, show: Callable[[Batch], None]
) -> Batch:
    """`show` is given the batch twice a second, and at once when a stop has paused it."""
    store = here.store
    try:
        with kept_awake():
            async with running(here, own, stop):
                await _watch(store, batch, stop, show)
                if own:
                    await until_collected(store, batch.id, give_up=lambda: stop.signals > 0)
                if stop.signals:
                    await leave_paused(store, batch.id)
                    show(await store.batches.get(batch.id))
                    await landed(store, batch.id, give_up=lambda: stop.signals > 1)
    finally:
        await leave_paused(store, batch.id)
    return await store.batches.get(batch.id)


async def leave_paused(store: Store, batch_id: str) -> None:
    """A batch that nobody attends must spend nothing."""
    store.link.patience_s = 5  # We are leaving, whether or not Redis comes back.
    await store.batches.pause(batch_id)


async def _watch(store: Store, batch: Batch, stop: Stop, show: Callable[[Batch], None]) -> None:
    while not stop.signals and (batch.status == "running" or batch.counts["running"]):
        if batch.status != "running":  # Paused, and the last calls are landing.
            await asyncio.sleep(0.1)
        looking = asyncio.ensure_future(store.batches.wait(batch.id, 0.5))
        while not (stop.signals or looking.done()):
            await asyncio.wait([looking], timeout=0.1)
        if not (looking.cancel() or stop.signals):
            show(batch := looking.result())
