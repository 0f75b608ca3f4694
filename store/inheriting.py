"""Carries the runs of an earlier batch over to the rows of a new one that ask the same."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence

from . import marks
from .batches import Batches
from .connection.link import Argument, Link
from .ids import batch_key, run_id
from .records import Run
from .review.edits import Edits
from .runs import Runs

Vouch = Callable[[Sequence[Run]], Awaitable[Collection[int]]]
"""Gives the rows of those runs that may be kept."""


async def inherit(
    link: Link, batches: Batches, runs: Runs, id: str, earlier_id: str, vouch: Vouch | None
) -> None:
    """Neither batch may be running. Rows that the new one has already started are left alone.

    The earlier batch keeps its answers, and the logs that a retry could need. The others move.
    """
    details, before = await batches.details(id), await batches.details(earlier_id)
    details = details._replace(rule=details.rule._replace(fields=before.fields))
    has_waves = await link.script("adopt_waves", batch_key(id), batch_key(earlier_id))
    started: defaultdict[bytes, list[tuple[int, str]]] = defaultdict(list)
    edited = await Edits(link, runs).heirs(earlier_id, id)
    async for page in runs.all(earlier_id):
        found = [
            (run, question)
            for run, question in page
            if not run.edited and (_mark(run) or has_waves)
            # An answer that was copied from an equal row is no vote of its own.
            if run.iterations or not run.ended or details.repeat == before.repeat
        ]
        kept = await vouch([run for run, _ in found]) if vouch else None
        for run, question in found:
            if kept is None or run.row in kept:
                started[question.digest].append((run.row, _mark(run) or marks.QUEUED))
    for rows in started.values():
        rows.reverse()

    async for page in runs.all(id):
        copies: list[Argument] = []
        for run, question in page:
            old = edited.get(run.row)  # It has not ended if it waits for the judge.
            own = old and [(old.row, marks.UNGRADED if old.ended else marks.QUEUED)]
            if rows := own or started.get(question.digest):
                row, mark = rows.pop()
                if mark == marks.UNGRADED and question.expected:
                    answer = (await runs.get(run_id(earlier_id, row))).answer
                    mark = marks.ending(None, details.grade(question, answer))
                copies += [run.row, row, mark]
        heirs = await link.script("inherit", batch_key(id), batch_key(earlier_id), *copies)
        await link.script("shrink", batch_key(earlier_id), "hand_on", *heirs)


def _mark(run: Run) -> str:
    """Before it is scored. Empty if there is nothing to keep."""
    if run.ended and run.status != "cancelled":
        return marks.ending(run.reason, None)
    return marks.QUEUED if run.iterations else ""
