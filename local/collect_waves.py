"""Seeing unwanted waves through: cancelled, recorded, their files deleted."""

import asyncio
from collections.abc import Callable

from ..core.errors import Refusal
from ..core.settings import Settings
from ..store.records import Batch
from ..store.store import Store
from .own_worker import OwnWorker, revived, running
from .session import Session
from .supervisor import Stop

PATIENCE_S = 20.0


async def collect_waves(here: Session, batch_id: str) -> Batch:
    """With its own worker, if it has no other. The batch shows the waves that are left."""
    store = here.store
    if not ((batch := await store.batches.get(batch_id)).ended and batch.waves):
        return batch
    here.tell("Cancelling at the provider, and collecting the replies that it has.")
    try:
        async with revived(here, batch, {}, Settings()) as own, running(here, own, Stop()):
            if own or await store.workers_for(batch):
                await until_collected(store, batch_id)
    except Refusal as refusal:
        here.tell(f"They cannot be collected. {refusal}")
    return await store.batches.get(batch_id)


async def see_off(here: Session, batch_id: str, own: OwnWorker | None) -> None:
    """The waves of a batch whose prompt has been given up, by the worker of the next one."""
    store = here.store
    if not (batch := await store.batches.get(batch_id)).waves:
        return
    here.tell(f"Cancelling the waves of {batch_id}, and keeping the replies that they have.")
    async with running(here, own, Stop()):
        if own or await store.workers_for(batch):
            await _until_gone(store, batch_id)


async def until_collected(store: Store, batch_id: str, give_up: Callable[[], bool] = bool) -> None:
    """Only those of a batch that has ended."""
    if (await store.batches.get(batch_id)).ended:
        await _until_gone(store, batch_id, give_up)


async def _until_gone(store: Store, batch_id: str, give_up: Callable[[], bool] = bool) -> None:
    clock = asyncio.get_running_loop().time
    deadline = clock() + PATIENCE_S
    while (batch := await store.batches.get(batch_id)).waves and batch.status != "running":
        if clock() > deadline or give_up():
            return
        await asyncio.sleep(0.1)
