"""The user's own function for scoring, and the scores that it or the batch's rule gives."""

import asyncio
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ...agent.tools.masking import mask
from ...core.errors import Refusal
from ...sheets import Row
from ...sheets.cells import value_of
from ...store.details import Details
from ...store.questions import Question
from ...store.records import Run
from ...store.scores import Scored
from ..export import fields_in, layout_of


class Scorer(NamedTuple):
    function: Callable[[Any, str | None, dict[str, Any]], object]
    name: str


def scorer_from(given: str | Callable[..., Any]) -> Scorer:
    """A function, or FILE:FUNCTION."""
    # It imports the whole agent, which would slow the start of every command.
    from ...agent.tools.loading import LoadError, load_file

    function: Any = given
    if isinstance(given, str):
        file, _, wanted = given.rpartition(":")
        if not file:
            raise Refusal(f"A scorer is named as FILE:FUNCTION, such as {given}:scorer.")
        try:
            function = getattr(load_file(Path(file)), wanted, None)
        except LoadError as error:
            raise Refusal(error) from None
    name: str = given if isinstance(given, str) else getattr(given, "__name__", "The scorer")
    try:
        inspect.signature(function).bind("answer", "expected", "row")
    except TypeError:
        raise Refusal(f"{name} must be a function like scorer(answer, expected, row).") from None
    return Scorer(function, name)


class Scoring:
    def __init__(self, details: Details, scorer: Scorer | None) -> None:
        self._details, self._scorer, self.layout = details, scorer, layout_of(details)
        self._known: dict[tuple[int, int], bool | float | None] = {}
        """A scorer or a pattern may be slow, or cost money, so it sees each row's answer once."""

    async def of(self, answered: Iterable[tuple[Run, Question]]) -> list[Scored]:
        """Raises SlowPattern, or Refusal for a scorer that fails."""

        def scored() -> list[Scored]:
            return [Scored(run.row, self._remembered(run, asked)) for run, asked in answered]

        # A scorer may use signals, or what its module has opened. No service runs one.
        return scored() if self._scorer else await asyncio.to_thread(scored)

    def _remembered(self, run: Run, question: Question) -> bool | float | None:
        if (key := (run.row, hash(run.answer))) not in self._known:
            self._known[key] = self._score(run, question)
        return self._known[key]

    def _score(self, run: Run, question: Question) -> bool | float | None:
        if not self._details.is_scored(question):
            return None
        if self._scorer:
            return self._by(self._scorer, run, question)
        return self._details.grade(question, run.answer)

    def _by(self, scorer: Scorer, run: Run, question: Question) -> float:
        rule, layout = self._details.rule, self.layout
        answer = fields_in(run.answer) if rule.fields else rule.answer_part(run.answer or "")
        if answer is None:
            return 0.0
        cells = map(value_of, layout.unpack(Row(question.text, question.cells)))
        row = dict(zip(layout.columns, cells, strict=False))
        number = (run.row - 1) // (len(self._details.columns) or 1) + 1
        return _call(scorer, number, answer, rule.expected_part(question.expected), row)


def _call(scorer: Scorer, row: int, *arguments: Any) -> float:
    try:
        score: Any = scorer.function(*arguments)
        score = score.item() if hasattr(score, "item") else score  # numpy's bool is no number.
    except Exception as error:
        problem = f"raised {type(error).__name__}: {mask(str(error))}"
    else:
        if isinstance(score, int | float) and 0 <= score <= 1:
            return float(score)
        problem = f"returned {str(score)[:100]}, and not true, false or a number from 0 to 1"
    raise Refusal(
        f"For row {row}, {scorer.name} {problem}. The answers are kept: mend it, and score again."
    )
