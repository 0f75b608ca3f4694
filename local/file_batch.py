"""The batch of a file, found or made, and held against other commands on this machine."""

from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from ..actions.errors import Busy
from ..actions.reuse import Choice, find_or_submit
from ..sheets import Sheet
from ..store.submitting import Submission
from .locks import locked
from .own_worker import OwnWorker, owning
from .session import Session


@asynccontextmanager
async def batch_for(
    here: Session,
    sheet: Sheet,
    submission: Submission,
    own: OwnWorker | None,
    recipe: list[object],
    out: Path,
    *,
    fresh: bool,
) -> AsyncGenerator[Choice]:
    """`own` becomes that batch's worker."""
    batches, owner = here.store.batches, own and own.worker.owner
    async with AsyncExitStack() as stack:

        async def take_over(id: str) -> None:
            if not await stack.enter_async_context(
                owning(here, (await batches.details(id)).owner, 2)
            ):
                raise Busy(id)

        await stack.enter_async_context(owning(here, owner, 0))
        # Or two commands started together would each make a batch.
        async with locked(here.home, "choosing", 600) if own else nullcontext():
            submission = replace(submission, owner=owner)
            choice = await find_or_submit(
                here.store, sheet, submission, recipe, out, fresh=fresh, take_over=take_over
            )
        if own:
            own.worker.owner = (await batches.details(choice.batch.id)).owner
            own.out = out.absolute()
            await own.keep_with(here, choice.batch.id)
        yield choice
