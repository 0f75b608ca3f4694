"""Staying with a batch until it ends or pauses: its own worker, its progress, and Ctrl-C."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, nullcontext

from ..local.locks import locked
from ..local.own_worker import GRACE_S, Origin
from ..local.session import Session
from ..local.supervisor import Stop, stop_on_signals
from ..local.worker_processes import run_workers
from ..store.records import Batch
from ..store.store import Store
from .exit_codes import Exit
from .progress import progress
from .summary import unserved
from .terminal import count, tell


@asynccontextmanager
async def owning(here: Session, owner: str | None, patience_s: float) -> AsyncGenerator[bool]:
    """Whether this command may run the owner's worker. False if another command does."""
    async with locked(here.place.home, owner, patience_s) if owner else nullcontext(True) as held:
        if held and owner:  # So any worker of that owner died with its command.
            workers = await here.store.fleet.workers(lapsed_too=True)
            await here.store.fleet.evict(*(w.name for w in workers if w.owner == owner))
        yield held


@asynccontextmanager
async def own_worker(here: Session, origin: Origin | None, stop: Stop) -> AsyncGenerator[None]:
    async with asyncio.TaskGroup() as group:
        if origin:
            group.create_task(run_workers(here, origin.worker, stop))
        yield
        stop.asked.set()


async def attend(here: Session, batch_id: str, origin: Origin | None) -> tuple[Batch, Exit]:
    batches = here.store.batches
    if (batch := await batches.get(batch_id)).status != "running":
        return batch, exit_code(batch)
    if not origin and (warning := await unserved(here, batch)):
        tell(f"Warning: {warning}")
    with stop_on_signals() as stop:
        try:
            async with own_worker(here, origin, stop):
                await _watch(here.store, batch, stop)
        finally:
            await leave_paused(here.store, batch_id)
    batch = await batches.get(batch_id)
    return batch, Exit.INTERRUPTED if stop.signals and not batch.ended else exit_code(batch)


async def leave_paused(store: Store, batch_id: str) -> None:
    """A batch that nobody attends must spend nothing."""
    store.link.patience_s = 5  # We are leaving, whether or not Redis comes back.
    await store.batches.pause(batch_id)


async def _watch(store: Store, batch: Batch, stop: Stop) -> None:
    with progress(batch) as update:
        while not stop.signals and (batch.status == "running" or batch.counts["running"]):
            if batch.status != "running":  # Paused, and the last calls are landing.
                await asyncio.sleep(0.1)
            looking = asyncio.ensure_future(store.batches.wait(batch.id, 0.5))
            while not (stop.signals or looking.done()):
                await asyncio.wait([looking], timeout=0.1)
            if looking.cancel():
                break
            update(batch := looking.result())
    if stop.signals:
        await leave_paused(store, batch.id)
        if running := batch.counts["running"]:
            tell(f"Letting the calls of {count(running, 'run')} land. Ctrl-C again stops at once.")
        await landed(store, batch.id, stop)


async def landed(store: Store, batch_id: str, stop: Stop | None = None) -> bool:
    """Wait a while for a paused batch's runs to leave their workers."""
    deadline = time.monotonic() + GRACE_S
    while (await store.batches.get(batch_id)).counts["running"]:
        if time.monotonic() > deadline or (stop and stop.signals > 1):
            return False
        await asyncio.sleep(0.05)
    return True


def exit_code(batch: Batch) -> Exit:
    if not batch.ended:
        return Exit.PAUSED
    return Exit.OK if batch.counts["succeeded"] == batch.total else Exit.SOME_FAILED
