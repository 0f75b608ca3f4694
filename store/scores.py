"""How a batch is scored, and the scores of its runs. A run's mark says whether it is correct."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..agent.judge import Verdict
from ..agent.steps import Reopened, dump_step
from ..core.columns import Column
from ..core.field_types import fields_of
from ..core.patterns import SlowPattern
from ..core.settings import Settings
from ..scoring.fields import fitting
from . import cells, marks
from .connection.link import Link
from .connection.scripts import Value
from .details import SLOW_PATTERN, Details, read_details
from .ids import batch_key
from .packing import pack
from .questions import Question
from .records import Run
from .runs import unbundle

PASSING = 0.5
"""A score from 0 to 1 counts as correct from here on."""
SAMPLE = 200
"""So many expected answers tell which field they are of."""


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

    def stored(self) -> Value:
        number = "" if self.score is None or isinstance(self.score, bool) else str(self.score)
        fields = {"score": number, "judged": self.judged, "judge_reason": self.reason}
        given = {name: value for name, value in fields.items() if value}
        return {"row": self.row, "mark": marks.ending(None, self.correct), "fields": given}


class Scores:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def describe(self, batch_id: str, details: Details) -> None:
        """Keep how it is scored. A plain batch has its patterns and its judge as settings."""
        await self._link.call("HDEL", batch_key(batch_id), SLOW_PATTERN)
        own = {"field": details.rule.fitting_field, "scorer": details.scorer}
        fields: dict[str, Value] = {details.stored_as(name): text for name, text in own.items()}
        if details.columns:
            fields["columns"] = cells.dumped(_columns_as_scored(details))
        else:
            fields["expected"] = details.rule.column
        await self._do("steer.rescore", batch_id, fields=fields)

    async def refuse(self, batch_id: str, slow: SlowPattern) -> None:
        """Its runs go on, and are not scored."""
        await self._do("steer.rescore", batch_id, fields={SLOW_PATTERN: slow.message})

    async def ready(self, batch_id: str) -> Details:
        """Its details, once the field to compare has been chosen, in each column."""
        details, chosen = await read_details(self._link, batch_id), dict[str, str]()
        for each in details.each_column if details.graded and not details.slow_pattern else ():
            if each.graded and not each.rule.fitting_field:
                try:
                    each = await self.with_field(batch_id, each, lambda question: question)
                except SlowPattern as slow:
                    await self.refuse(batch_id, slow)
                    return details._replace(slow_pattern=slow.message)
                if field := each.rule.fitting_field:
                    chosen[each.stored_as("field")] = field
        if not chosen:
            return details
        await self._do("steer.annotate", batch_id, fields=chosen)
        return await read_details(self._link, batch_id)

    async def with_field(
        self, batch_id: str, details: Details, read: Callable[[Question], Question]
    ) -> Details:
        """With the field whose type the first expected answers have. Raises SlowPattern."""
        if len(fields := fields_of(details.schema).values()) < 2:
            return details
        key, rule, expected = f"{batch_key(batch_id)}:rows", details.rule, list[str]()

        def parts(firsts: list[bytes], own: list[bytes]) -> list[str]:
            pairs = zip(map(Question.loads, firsts), map(Question.loads, own), strict=True)
            wanted = (read(each._replace(cells=first.cells)).expected for first, each in pairs)
            return [*filter(None, map(rule.expected_part, wanted))]

        rows = range(1, await self._link.call("HLEN", key) + 1, details.width)
        while rows and len(expected) < SAMPLE:
            firsts = await self._link.call("HMGET", key, *rows[:SAMPLE])
            own = await self._link.call("HMGET", key, *(n + details.place for n in rows[:SAMPLE]))
            if all(firsts + own):  # Unless the batch has been deleted.
                expected += await asyncio.to_thread(parts, firsts, own)
            rows = rows[SAMPLE:]
        field = await asyncio.to_thread(fitting, fields, expected)
        return details._replace(rule=rule._replace(fitting_field=field))

    async def expect(self, batch_id: str, questions: dict[int, Question]) -> None:
        """Give these rows other expected answers, or other cells for the rubric."""
        rows = {row: pack(question.dumps()) for row, question in questions.items()}
        await self._do("score.expect", batch_id, rows=rows)

    async def set(self, batch_id: str, scores: Sequence[Scored]) -> None:
        await self._do("score.set", batch_id, scores=[each.stored() for each in scores])

    async def judged(self, runs: Sequence[Run]) -> list[str]:
        asked = [self._link.call("HGET", f"askq:{run.id}", "judged") for run in runs]
        return [(await each or b"").decode() for each in asked]

    async def verdict_on(self, run_id: str, case_key: str) -> Verdict | None:
        """If that run has one, on this very case."""
        fields = ("judged", "score", "judge_reason")
        judged, score, reason = await self._link.call("HMGET", f"askq:{run_id}", *fields)
        if judged != case_key.encode() or score is None:
            return None
        return Verdict(correct=float(score) >= PASSING, reason=(reason or b"").decode())

    async def send_to_judge(self, batch_id: str, runs: Sequence[Run]) -> int:
        """Queue these succeeded runs for the judge alone. Returns how many that was."""
        steps: dict[int, bytes] = {}
        for run in runs:
            await unbundle(self._link, run.id)
            step = Reopened(to_judge=run.answer, iteration=run.iterations, elapsed_s=run.seconds)
            steps[run.row] = dump_step(step)
        return await self._do("reopen.rejudge", batch_id, steps=steps)

    async def _do(self, script: str, batch_id: str, **arguments: Value) -> int:
        return await self._link.script(script, batch=batch_key(batch_id), **arguments)


def _columns_as_scored(details: Details) -> list[Column]:
    columns, rule = [*details.columns], details.rule
    ways = {"expected_pattern": rule.expected_pattern, "answer_pattern": rule.answer_pattern}
    ways |= {"judge": details.judge, "judge_model": details.judge_model}
    given = columns[details.place].settings.given() | ways
    cleared = {name for name in ways if not given[name]}
    settings = Settings.model_validate({n: v for n, v in given.items() if n not in cleared})
    changes = {"settings": settings, "expected": rule.column or None}
    columns[details.place] = columns[details.place].model_copy(update=changes)
    return columns
