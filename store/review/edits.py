"""A person's answers in the place of the model's, and asking a row again."""

from collections import defaultdict

from ...agent.steps import Reopened, dump_step
from .. import marks
from ..connection.link import Link
from ..details import Details
from ..errors import NotFound
from ..ids import batch_key
from ..questions import Question
from ..records import Run
from ..room import packing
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

    async def redo(self, run: Run, note: str) -> bool:
        """False if the run has not ended."""
        step = Reopened(afresh=True, note=note, iteration=run.iterations, elapsed_s=run.seconds)
        unbundled: list[bytes] = []
        while (done := await self._link.script("redo", run.id, dump_step(step), *unbundled)) < 0:
            log = await self._link.call("LRANGE", f"askq:{run.id}:log", 0, -2)
            lines = (line for entry in log for line in packing.unpack(entry).split(b"\n"))
            unbundled = [*map(packing.pack, lines)] if len(log) == 1 else []
        return bool(done)

    async def heirs(self, earlier_id: str, id: str) -> dict[int, Run]:
        """By row of the batch `id`, the edited run of the earlier one that is surely that row.

        A question may stand twice, as "If so, how?" does. The rest of its row must then tell.
        """
        if not await self.exist(earlier_id):
            return {}
        edited: dict[int, Run] = {}
        alike = defaultdict[tuple[bool, int], tuple[list[int], list[int]]](lambda: ([], []))
        for side, batch_id in enumerate((earlier_id, id)):
            async for page in self._runs.all(batch_id):
                for run, question in page:
                    alike[False, hash((question.text, *question.attachments))][side].append(run.row)
                    alike[True, hash((question.text, question.cells, *question.attachments))][
                        side
                    ].append(run.row)
                    if run.edited and not side:
                        edited[run.row] = run
        return {
            new: edited[old]
            for (is_whole_row, _), (before, now) in alike.items()
            if len(before) == len(now) and (is_whole_row or len(now) == 1)
            for old, new in zip(before, now, strict=True)
            if old in edited
        }
