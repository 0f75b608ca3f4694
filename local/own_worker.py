"""The worker that a command runs for its own batch, when there is no fleet."""

import asyncio
import os
import secrets
from collections.abc import AsyncGenerator, Mapping
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any

from ..actions.estimate import Capacity
from ..actions.steer import LANDING_S
from ..agent.settings import Settings
from ..agent.steps import Record
from ..store.records import Batch
from ..workers.config import WorkerConfig
from .locks import locked
from .preflight import check_own_worker
from .session import Session, Tell
from .supervisor import Stop
from .worker_processes import run_workers


class OwnWorker(Record):
    """It is stored with the batch, so that `resume` and `retry` can start it again."""

    worker: WorkerConfig
    folder: Path
    """The working folder, to which the worker's files are relative."""
    out: Path | None = None

    @property
    def capacity(self) -> Capacity:
        config = self.worker
        return Capacity(config.concurrency * config.processes, config.rpm or 0, config.tpm or 0)

    async def keep_with(self, here: Session, batch_id: str) -> None:
        await here.store.batches.set_origin(batch_id, self.model_dump_json(exclude_unset=True))


def new_own_worker(
    home: Path, options: Mapping[str, Any], agent: str, settings: Settings, tell: Tell
) -> tuple[OwnWorker, list[object]]:
    """With it, all that makes its answers unlike another's. `options` are a WorkerConfig's."""
    base = WorkerConfig(owner=secrets.token_hex(6), home=home.resolve(), grace=LANDING_S)
    config, plan = check_own_worker(base.model_copy(update=options), agent, settings, tell)
    recipe: list[object] = [agent, plan.settings.model, plan.system]
    recipe.append(plan.answer_type and plan.answer_type.schema)
    return OwnWorker(worker=config, folder=Path.cwd()), recipe


@asynccontextmanager
async def revived(
    here: Session, batch: Batch, options: Mapping[str, Any], changes: Settings
) -> AsyncGenerator[OwnWorker | None]:
    """The batch's own worker, with new options. None if it has none, or another command runs it."""
    details = await here.store.batches.details(batch.id)
    if not details.origin or here.is_fleet:  # Files to load are never taken from a shared Redis.
        yield None
        return
    # A command that has just seen its batch stop is about to let go of it.
    patience_s = 0 if batch.status == "running" or batch.counts["running"] else 5
    async with owning(here, details.owner, patience_s) as held:
        own = OwnWorker.model_validate_json(details.origin) if held else None
        if own:
            options = {k: v.absolute() if isinstance(v, Path) else v for k, v in options.items()}
            os.chdir(own.folder)
            settings = Settings.model_validate(batch.settings).overlaid(changes)
            config = own.worker.model_copy(update=options)
            own.worker, _ = check_own_worker(config, batch.agent, settings, here.tell)
            await own.keep_with(here, batch.id)
        yield own


@asynccontextmanager
async def owning(here: Session, owner: str | None, patience_s: float) -> AsyncGenerator[bool]:
    """Whether this command may run the owner's worker. False if another command does."""
    async with locked(here.home, owner, patience_s) if owner else nullcontext(True) as held:
        if held and owner:  # So any worker of that owner died with its command.
            workers = await here.store.fleet.workers(lapsed_too=True)
            await here.store.fleet.evict(*(w.name for w in workers if w.owner == owner))
        yield held


@asynccontextmanager
async def running(here: Session, own: OwnWorker | None, stop: Stop) -> AsyncGenerator[None]:
    async with asyncio.TaskGroup() as group:
        if own:
            group.create_task(run_workers(here, own.worker, stop))
        yield
        stop.asked.set()
