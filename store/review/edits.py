"""A person's answers in the place of the model's, and asking a row again."""

from collections import defaultdict

from ...agent.steps import Reopened, dump_step
from .. import marks
from ..connection.link import Link
from ..details import Details, read_details
from ..errors import NotFound
from ..ids import batch_key
from ..questions import Question
from ..records import Run
from ..room.bundles import unbundle
from ..runs import Runs


class Edits:
    def __init__(self, link: Link, runs: Runs) -> None:
        self._link, self._runs = link, runs

    async def exist(self, batch_id: str) -> bool:
        """Or have existed."""
        return bool(await self._link.call("HEXISTS", batch_key(batch_id), "has_edits"))

    async def set(self, id: str, question: Question, answer: str, details: Details) -> None:
        """The run has then succeeded, whatever it was doing, and is scored by this answer."""
        mark = marks.ending(None, details.grade(question, answer))
        if not await self._link.script("edit", id, answer.encode(errors="replace"), mark):
            raise NotFound(id)

    async def redo(self, run: Run, note: str, request: str) -> bool:
        """False if the run has not ended. The same `request` again changes nothing."""
        step = Reopened(afresh=True, note=note, iteration=run.iterations, elapsed_s=run.seconds)
        while (done := await self._link.script("redo", run.id, dump_step(step), request)) < 0:
            await unbundle(self._link, run.id)
        return bool(done)

    async def heirs(self, earlier_id: str, id: str) -> dict[int, Run]:
        """By row of the batch `id`, the edited run of the earlier one that is surely that row.

        A question may stand twice, as "If so, how?" does. The rest of its row must then tell.
        """
        if not await self.exist(earlier_id):
            return {}
        edited: dict[int, Run] = {}
        repeats = [(await read_details(self._link, each)).repeat for each in (earlier_id, id)]
        alike = defaultdict[tuple[bool, int], tuple[list[int], list[int]]](lambda: ([], []))
        for side, batch_id in enumerate((earlier_id, id)):
            async for page in self._runs.all(batch_id):
                for run, question in page:
                    row, place = divmod(run.row - 1, repeats[side])
                    if run.edited and not side:
                        edited[row] = run
                    if not place:
                        asked = (
                            question.text,
                            *map(tuple, question.messages),
                            *question.attachments,
                        )
                        alike[False, hash(asked)][side].append(row)
                        alike[True, hash((question.cells, *asked))][side].append(row)
        return {
            new * repeats[1] + 1: edited[old]
            for (is_whole_row, _), (before, now) in alike.items()
            if len(before) == len(now) and (is_whole_row or len(now) == 1)
            for old, new in zip(before, now, strict=True)
            if old in edited
        }
