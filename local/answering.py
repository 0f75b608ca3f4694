"""A job on this machine, for `askq run` and `run(df)`: its batch, worker and answer file."""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from ..core.errors import Busy, Refusal
from ..core.settings import Settings
from ..core.words import the
from ..jobs import estimate, starting
from ..jobs.answer_file import write_answers
from ..jobs.forecast import Forecast
from ..jobs.plan import JobPlan, plan
from ..jobs.question_file import QuestionFile
from ..jobs.reuse.recipe import Recipe
from ..jobs.scores.rescore import rescore
from ..jobs.scores.scorer import Scorer
from ..jobs.submit import Submitted, submit
from ..sheets import Layout, check_output
from ..store.records import Batch, Run
from .locks import locked
from .own_worker import OwnWorker, keep_approvals, owning, recognise, refuse_to_drop_approvals
from .session import Session
from .stay_with_batch import see_off


def checked_out(source: Path | None, given: Path | None, layout: Layout, docs: Path | None) -> Path:
    """Where the answers go. Raises if that would fail, or if a later run would search them."""
    ending = f"answers{layout.suffix}"
    source = source.resolve() if source and source.is_dir() else source  # It may be ".".
    out = given or (source.with_suffix(f".{ending}") if source else Path(ending))
    check_output(out, source, layout)
    if source and docs and source.is_dir() and _overlap(source, docs.expanduser().resolve()):
        raise Refusal(
            f"{the.docs} names files that are rows too, so each row could be answered from"
            f" another's. Leave it out, and give {the.cite} alone:"
            " a row then searches and quotes its own file."
        )
    for path in (source, out):
        if path and docs and _is_document_of(docs, path):
            raise Refusal(
                f"{path} lies inside {docs}, so the model would search it as one of the documents."
                f" Keep the questions and the answers outside the folder that {the.docs} names."
            )
    return out


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _is_document_of(folder: Path, path: Path) -> bool:
    from ..documents.formats import READERS

    folder, path = folder.expanduser().resolve(), path.resolve()
    if not (path.is_relative_to(folder) and path.suffix.lower() in READERS):
        return False
    return not any(part.startswith(".") for part in path.relative_to(folder).parts)


async def planned(
    here: Session,
    file: QuestionFile,
    recipe: Recipe | None,
    out: Path | None,
    former_name: str = "",
) -> JobPlan:
    if out:
        await recognise(here, out)
    return await plan(file, here.store, recipe, out, former_name)


@asynccontextmanager
async def submitted(
    here: Session, plan: JobPlan, own: OwnWorker | None, scorer: Scorer | None
) -> AsyncGenerator[Submitted]:
    """The job's batch, not yet started, and held against other commands. `own` is to answer it."""
    store, owner = here.store, own and own.worker.owner
    async with AsyncExitStack() as held:

        async def take_over(id: str) -> None:
            its_owner = (await store.batches.details(id)).owner
            if not await held.enter_async_context(owning(here, its_owner, 2)):
                raise Busy(id)
            if own:
                await refuse_to_drop_approvals(store, id, own.worker)

        await held.enter_async_context(owning(here, owner, 0))
        if own and (last := await plan.last(of_recipe=not plan.out)):
            await refuse_to_drop_approvals(store, last.id, own.worker)
        # A turn in Redis lapses while a large workbook is read, and this lock does not.
        async with locked(here.home, "choosing", math.inf) if own else nullcontext():
            done = await submit(plan, start=False, owner=owner, scorer=scorer, take_over=take_over)
        if own:
            own.worker.owner = (await store.batches.details(done.batch.id)).owner
            own.out = plan.out and plan.out.absolute()
            await keep_approvals(store, done.batch.id, own.worker)
            await own.keep_with(here, done.batch.id)
        if done.replaced_id and done.is_replaced_stopped:
            await see_off(here, done.replaced_id, own)
        yield done


class Outcome(NamedTuple):
    batch: Batch
    sample: list[Run]
    forecast: Forecast | None
    """Once the whole sample has ended."""


async def see_through(
    here: Session,
    batch: Batch,
    own: OwnWorker | None,
    out: Path | None,
    sample: int | None,
    scorer: Scorer | None,
    attend: Callable[[], Awaitable[Batch]],
) -> Outcome:
    """`attend` stays with the batch, as its surface does, until it stops."""
    store = here.store
    rows = await starting.start(store, batch, sample)
    batch = await attend()
    try:
        if scorer:
            await rescore(store, batch.id, Settings(), scorer=scorer)
    finally:
        if out:
            await write_out(here, batch.id, out)
    runs = await starting.sampled_runs(store, batch, rows)
    if not (any(run.was_asked for run in runs) and all(run.ended for run in runs)):
        return Outcome(batch, runs, None)
    return Outcome(batch, runs, await estimate.forecast(store, batch, runs, own and own.capacity))


async def write_out(here: Session, batch_id: str, out: Path) -> None:
    for line in (await write_answers(here.store, batch_id, out)).in_words(out):
        here.tell(line)
