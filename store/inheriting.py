"""Carries the runs of an earlier batch over to the rows of a new one that ask the same."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple

from . import marks, unpriced
from .batches import Batches
from .connection.link import Link
from .ids import batch_key
from .records import Run
from .row_keys import RowKeys
from .runs import Runs

Vouch = Callable[[Sequence[Run]], Awaitable[Collection[int]]]
"""Gives the rows of those runs that may be kept."""


class Source(NamedTuple):
    """An earlier batch, and what may be had from it."""

    id: str
    only_lends: bool = False
    """Its answers are copied, and it goes its own way. Otherwise the new batch takes its place."""
    is_latest: bool = False
    """No other batch knows better which rows a person has cancelled."""
    vouch: Vouch | None = None


class Bequest(NamedTuple):
    question: bytes
    """Its digest."""
    row: int
    mark: str
    has_run: bool
    """Otherwise only the mark is handed on."""
    is_personal: bool
    """A person has had a say in it, so it goes to that very row, or to none."""


class Inheriting:
    def __init__(self, link: Link, batches: Batches, runs: Runs) -> None:
        self._link, self._batches, self._runs = link, batches, runs

    async def bequests(self, source: Source, repeat: int) -> list[Bequest]:
        """What it has for a batch that asks each row so often. This changes nothing."""
        id, vouch = source.id, source.vouch
        called_off, waves_sent = await self._link.call(
            "HMGET", batch_key(id), "called_off", "waves_sent"
        )
        cancelled = await self._batches.cancelled_singly(id)
        has_other_repeat = repeat != (await self._batches.details(id)).repeat

        def stays_cancelled(run: Run) -> bool:
            """Closing a batch cancels its rows too, and those go on."""
            if run.status != "cancelled" or source.only_lends:
                return False
            was_called_off = called_off == b"1" and run.iterations > 0
            return source.is_latest or was_called_off or run.row in cancelled

        def is_of_use(run: Run) -> bool:
            if source.only_lends and run.status != "succeeded":
                return False
            if vouch and run.edited and not run.model_status:
                return False  # It has no searches to be checked by.
            # An answer that was copied from an equal row is no vote of its own.
            is_copy = run.status in ("succeeded", "stopped", "failed") and not run.iterations
            return bool(_mark(run) or int(waves_sent or 0)) and not (is_copy and has_other_repeat)

        found: list[Bequest] = []
        async for page in self._runs.all(id):
            useful = [run for run, _ in page if is_of_use(run)]
            kept = {*(await vouch(useful) if vouch else (run.row for run in useful))}
            for run, question in page:
                if run.row in kept or stays_cancelled(run):
                    mark = marks.CANCELLED if stays_cancelled(run) else _mark(run) or marks.QUEUED
                    is_personal = run.edited or run.row in cancelled
                    found += [Bequest(question.digest, run.row, mark, run.row in kept, is_personal)]
        return found

    async def inherit(self, id: str, *sources: Source) -> None:
        """The new batch may not be running. Each row takes the first run that is offered to it.

        Unless a source only lends, it may not be running either. It keeps its answers, and is
        closed: from now on it spends nothing, and all that it spent counts toward the new cap.
        """
        for source in sources:
            await unpriced.measure(self._link, source.id)
            if not source.only_lends:
                await self._link.script(
                    "replace", batch=batch_key(id), earlier=batch_key(source.id)
                )
        for source in sources:
            await self._copy_runs(id, source)

    async def _copy_runs(self, id: str, source: Source) -> None:
        key, earlier = batch_key(id), batch_key(source.id)
        bequests = await self.bequests(source, (await self._batches.details(id)).repeat)
        anyones = defaultdict[bytes, list[Bequest]](list)
        for bequest in reversed(bequests):
            if not bequest.is_personal:
                anyones[bequest.question].append(bequest)
        personal = await self._placed([b for b in bequests if b.is_personal], source.id, id)
        async for page in self._runs.all(id):
            copies: list[tuple[int, int, str]] = []
            for run, question in page:
                own, digest = personal.get(run.row), question.digest
                if offered := [own] if own and own.question == digest else anyones.get(digest):
                    bequest = offered.pop()
                    copies += [(run.row, bequest.row if bequest.has_run else 0, bequest.mark)]
            heirs = await self._link.script("inherit", batch=key, earlier=earlier, copies=copies)
            if not source.only_lends:
                await self._link.script("shrink.hand_on", batch=earlier, heirs=heirs)

    async def _placed(self, bequests: list[Bequest], old_id: str, id: str) -> dict[int, Bequest]:
        """By the row of the new batch that each belongs to."""
        if not bequests:
            return {}
        old, new = [
            await RowKeys.of(self._runs, each, (await self._batches.details(each)).repeat)
            for each in (old_id, id)
        ]
        return {new.find(old.key(bequest.row)) or 0: bequest for bequest in bequests}


def _mark(run: Run) -> str:
    """Before it is scored. Empty if there is nothing to keep."""
    if run.ended and run.status != "cancelled":
        return marks.ending(run.reason, None)
    return marks.QUEUED if run.iterations else ""
