"""How a batch is scored, and the scores of its runs. A run's mark says whether it is correct."""

from collections.abc import Sequence
from typing import NamedTuple

from ...agent.steps import Reopened, dump_step
from .. import marks
from ..connection.link import Argument, Link
from ..ids import batch_key
from ..questions import Question
from ..records import Run
from ..room.bundles import unbundle
from ..room.packing import pack

PASSING = 0.5
"""A score from 0 to 1 counts as correct from here on."""


class Scored(NamedTuple):
    row: int
    score: bool | float | None
    """A number is kept as the run's `score`."""
    judged: str = ""
    """Stands for what the judge saw, if it was a judge."""
    reason: str = ""

    @property
    def correct(self) -> bool | None:
        return None if self.score is None else self.score >= PASSING

    def arguments(self) -> list[Argument]:
        number = "" if self.score is None or isinstance(self.score, bool) else self.score
        reason = self.reason.encode(errors="replace")
        return [self.row, marks.ending(None, self.correct), number, self.judged, reason]


class Scores:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def describe(self, batch_id: str, column: str, scorer: str) -> None:
        notes = ["expected", column, "scorer", scorer]
        await self._link.script("steer", batch_key(batch_id), "rescore", 0, *notes)

    async def expect(self, batch_id: str, questions: dict[int, Question]) -> None:
        """Give these rows other expected answers."""
        rows = [x for row, question in questions.items() for x in (row, pack(question.dumps()))]
        await self._link.script("expect", batch_key(batch_id), *rows)

    async def set(self, batch_id: str, scores: Sequence[Scored]) -> None:
        flat = [argument for each in scores for argument in each.arguments()]
        await self._link.script("score", batch_key(batch_id), *flat)

    async def judged(self, runs: Sequence[Run]) -> list[str]:
        asked = [self._link.call("HGET", f"askq:{run.id}", "judged") for run in runs]
        return [(await each or b"").decode() for each in asked]

    async def send_to_judge(self, batch_id: str, runs: Sequence[Run]) -> int:
        """Queue these succeeded runs for the judge alone. Returns how many that was."""
        flat: list[Argument] = []
        for run in runs:
            await unbundle(self._link, run.id)
            step = Reopened(to_judge=run.answer, iteration=run.iterations, elapsed_s=run.seconds)
            flat += [run.row, dump_step(step)]
        return await self._link.script("reopen", batch_key(batch_id), "rejudge", *flat)
