"""The worker that a command runs for its own batch, when there is no fleet."""

import asyncio
import os
import secrets
from collections.abc import AsyncGenerator, Mapping
from contextlib import asynccontextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from typing import Any

from ..actions.answer_file import last_written_to
from ..actions.carry_over.basis import Basis, go_on_with
from ..actions.errors import Refusal
from ..actions.forecast import Capacity
from ..actions.steer import LANDING_S
from ..agent.plan import Plan
from ..agent.settings import Settings
from ..agent.steps import Record
from ..store.records import Batch
from ..store.store import Store
from ..workers.config import WorkerConfig
from ..workers.served_agents import NO_AGENTS, Agents
from .locks import locked
from .preflight import check_own_worker
from .session import Session, Tell
from .supervisor import Stop
from .worker_processes import run_workers

_APPROVALS = "to approve"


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

    async def run(self, here: Session, stop: Stop) -> None:
        await run_workers(here, self.worker, stop)

    async def keep_with(self, here: Session, batch_id: str) -> None:
        await here.store.batches.set_origin(batch_id, self.model_dump_json(exclude_unset=True))


def new_own_worker(
    home: Path,
    options: Mapping[str, Any],
    agent: str,
    settings: Settings,
    tell: Tell,
    objects: Agents = NO_AGENTS,
) -> tuple[OwnWorker, Basis]:
    """With it, what its answers will be worked out from. `options` are a WorkerConfig's."""
    base = WorkerConfig(owner=secrets.token_hex(6), home=home.resolve(), grace=LANDING_S)
    config, plan = check_own_worker(base.model_copy(update=options), agent, settings, tell, objects)
    return OwnWorker(worker=config, folder=Path.cwd()), _basis(config, agent, plan)


def _basis(config: WorkerConfig, agent: str, plan: Plan) -> Basis:
    """A file is named from the home, so that a project's folder can be moved."""
    files = [path.expanduser().resolve() for path in (config.tools, config.mcp) if path]
    sources: list[object] = [config.tools and os.path.relpath(files[0], config.home)]
    if config.mcp:
        from ..agent.mcp.config import read_servers

        try:
            servers = read_servers(config.mcp).items()
        except ValueError as error:
            raise Refusal(error) from None
        sources.append({name: [s.command, s.args, s.cwd, s.url] for name, s in servers})
    return Basis.of_plan(agent, plan, sources, [path.read_bytes() for path in files])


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
            await refuse_to_drop_approvals(here.store, batch.id, config)
            own.worker, plan = check_own_worker(config, batch.agent, settings, here.tell)
            for note in await go_on_with(here.store, batch, _basis(own.worker, batch.agent, plan)):
                here.tell(note)
            await keep_approvals(here.store, batch.id, config)
            await own.keep_with(here, batch.id)
        yield own


async def keep_approvals(store: Store, batch_id: str, config: WorkerConfig) -> None:
    """Not in its origin, which a worker inside the user's process leaves empty."""
    if (now := {*config.tools_to_approve}) != await _approvals_of(store, batch_id):
        await store.files.put(batch_id, _APPROVALS, BytesIO(" ".join(now).encode()))


async def refuse_to_drop_approvals(store: Store, batch_id: str, config: WorkerConfig) -> None:
    """A forgotten option must let no call through. An empty --approve says that it is meant."""
    dropped = sorted(await _approvals_of(store, batch_id) - {*config.tools_to_approve})
    if dropped and "" not in config.approve:
        raise Refusal(
            f"In {batch_id}, each call of {' and '.join(dropped)} waited for a person's yes."
            f" Give --approve {','.join(dropped)} again, or --approve '' to go on without that."
        )


async def _approvals_of(store: Store, batch_id: str) -> set[str]:
    return {*(await store.files.get(batch_id, _APPROVALS) or b"").decode().split()}


async def out_of(here: Session, batch_id: str) -> Path | None:
    """The file that `askq run` made this batch for, unless a later batch has taken it over."""
    origin = "" if here.is_fleet else (await here.store.batches.details(batch_id)).origin
    out = OwnWorker.model_validate_json(origin).out if origin else None
    return out if out and await last_written_to(here.store, out) == batch_id else None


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
            group.create_task(own.run(here, stop))
        yield
        stop.asked.set()
