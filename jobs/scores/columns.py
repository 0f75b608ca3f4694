"""A score is of one column of a grid, or of a plain batch, and never mixes columns."""

from collections.abc import AsyncGenerator

from ...core.errors import Refusal
from ...core.words import the
from ...store.details import Details
from ...store.questions import Question
from ...store.records import Run
from ...store.store import Store
from ..repeats import unedited

Rows = list[tuple[Run, Question]]


def chosen(details: Details, batch_id: str, name: str | None) -> Details:
    """As the column with this name or field has them. With none, the only one that is scored."""
    if not details.columns:
        if name:
            raise Refusal(f"{batch_id} has no columns. Leave out {the.column}.")
        return details
    columns = details.each_column
    if name:
        found = [at for at, each in enumerate(details.columns) if name in (each.name, *each.names)]
    else:
        found = [each.place for each in columns if each.graded] or [*range(len(columns))]
    if len(found) == 1:
        return columns[found[0]]
    names = ", ".join(details.columns[at].name for at in found or range(len(columns)))
    lack = f'{batch_id} has no column "{name[:100]}".' if name else "A score is of one column."
    raise Refusal(f"{lack} Give {the.column} one of: {names}.")


async def runs_of(store: Store, batch_id: str, details: Details) -> AsyncGenerator[Rows]:
    """Those of one column, some at a time. Each question has its row's cells."""
    width, cells = len(details.columns) or 1, ""
    async for page in store.runs.all(batch_id):
        found = Rows()
        for run, question in page:
            place = (run.row - 1) % width
            cells = cells if place else question.cells
            if place == details.place:
                found.append((run, question._replace(cells=cells) if place else question))
        yield found


def as_scored(run: Run) -> Run | None:
    """None if it does not count. A cell that lacked an input counts as any failure does."""
    return run if run.reason == "input_missing" and not run.edited else unedited(run)
