"""`askq pause`, `resume`, `retry`, `cancel` and `delete`."""

import os
from contextlib import AsyncExitStack
from pathlib import Path

from ..actions.reuse import out_name
from ..agent.settings import Settings
from ..local.own_worker import Origin
from ..local.preflight import check_own_worker
from ..local.session import Session, session
from ..store.ids import locate
from ..store.records import Batch
from . import option_values
from .exit_codes import Exit, Refusal
from .follow_batch import attend, owning
from .options import Limits, Place, Work
from .output import write_answers
from .summary import summary
from .terminal import count, show, tell


async def pause(id: str, place: Place) -> None:
    async with session(place) as here:
        await here.store.batches.pause(_whole(id, "paused"))
        show(await summary(here, await here.store.batches.get(id)))


async def cancel(id: str, place: Place) -> None:
    async with session(place) as here:
        cancelled = await here.store.batches.cancel(id)
        show(f"Cancelled {count(cancelled, 'run')}." if cancelled else f"{id} has already ended.")


async def delete(id: str, place: Place) -> None:
    async with session(place) as here:
        await here.store.batches.delete(id)
        show(f"Deleted {id}.")


async def go_on(
    id: str, reasons: list[str] | None, limits: Limits, work: Work, place: Place
) -> Exit | None:
    """Retry the runs with these reasons or, with None, resume.

    A batch that `askq run` or `ask` started has no other worker, so this command answers it.
    """
    changes = option_values.settings(limits)
    batch_id = _whole(id, "resumed") if reasons is None else locate(id)[0]
    async with session(place) as here, AsyncExitStack() as stack:
        batches = here.store.batches
        batch, origin = await batches.get(batch_id), None
        details = await batches.details(batch_id)
        # A command that has just seen its batch stop is about to let go of it.
        patience_s = 0 if batch.status == "running" or batch.counts["running"] else 5
        if (
            details.origin
            and not place.redis  # Files to load are never taken from a shared Redis.
            and await stack.enter_async_context(owning(here, details.owner, patience_s))
        ):
            origin = _revived(Origin.model_validate_json(details.origin), batch, changes, work)
            await batches.set_origin(batch_id, origin.dumps())
        else:
            option_values.refuse_worker_options(work)

        await batches.configure(batch_id, changes)
        if reasons is None:
            await batches.resume(batch_id)
        elif retried := await batches.retry(id, _split(reasons)):
            show(f"Retrying {count(retried, 'run')}, each from its last step.")
        else:
            show("There is nothing to retry.")
            return None
        if origin:
            return await _answer(here, batch_id, origin)
        show(await summary(here, await batches.get(batch_id)))
        return None


def _whole(id: str, verb: str) -> str:
    batch_id, row = locate(id)
    if row:
        raise Refusal(f"Only a whole batch can be {verb}. This run's batch is {batch_id}.")
    return id


def _split(reasons: list[str]) -> list[str]:
    return ",".join(reasons).lower().replace("-", "_").replace(",", " ").split()


def _revived(origin: Origin, batch: Batch, changes: Settings, work: Work) -> Origin:
    for name, value in vars(work).items():
        if isinstance(value, Path):
            setattr(work, name, value.absolute())
    os.chdir(origin.folder)
    settings = Settings.model_validate(batch.settings | changes.given())
    config, _ = check_own_worker(
        option_values.worker_config(work, origin.worker), batch.agent, settings
    )
    return origin.model_copy(update={"worker": config})


async def _answer(here: Session, batch_id: str, origin: Origin) -> Exit:
    batch, code = await attend(here, batch_id, origin)
    show(await summary(here, batch))
    if origin.out and await here.store.batches.named(out_name(origin.out)) == batch_id:
        await write_answers(here, batch_id, origin.out)
        show(f"Wrote {origin.out}.")
    else:
        tell(f"For the answers: {here.command(f'results {batch_id}')}")
    return code
