"""A row of a batch, as it is submitted and stored."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from pydantic_core import from_json, to_json

from ..agent.judge import Case, filled
from ..agent.models.request import Attachment, Reading
from ..agent.state import AgentState, Turn
from ..agent.steps import Step
from ..core.answer_type import Choices
from ..core.cell_rules import CellRule, misfit
from ..core.columns import Column
from .packing import unpack

_FIRST_FIELDS = 4
"""Later ones are stored only if they are set."""


class Question(NamedTuple):
    text: str
    cells: str = ""
    """The row's other values, which only `sheets` reads."""
    expected: str | None = None
    history: Sequence[Turn] = ()
    choices: Choices = {}  # noqa: RUF012
    """What this row's cells take, for those fields of the typed answer that have a validation."""
    messages: Sequence[tuple[str, str]] = ()
    """For a row that is a conversation, each role and text before the question."""
    attachments: Sequence[Attachment] = ()
    rubric_cells: Mapping[str, str] = {}
    """The text of each column that the judge's rubric names."""
    is_skipped: bool = False
    """Its condition is false, so it is not asked."""
    recipe: str = ""
    """For a cell, its column's. Only a row's first cell has the row's `cells`."""
    parts: Sequence[str] = ()
    """For a cell that needs others: texts, and between each two the name of a value to put there.
    Its `text` is empty until those are known."""
    compared: Mapping[str, Any] = {}
    """For such a cell, the input's values that its condition names."""
    readings: Sequence[Reading] = ()
    """One for each attachment. They follow from those, so they are no part of what is asked."""

    def dumps(self) -> bytes:
        fields = [*self]
        while len(fields) > _FIRST_FIELDS and not fields[-1]:
            fields.pop()
        return to_json(fields)

    @classmethod
    def loads(cls, stored: bytes) -> Self:
        question = cls(*from_json(unpack(stored)))
        if not question.attachments:
            return question
        return question._replace(
            attachments=[*map(Attachment._make, question.attachments)],
            readings=[*map(Reading._make, question.readings)],
        )

    @property
    def digest(self) -> bytes:
        """The same for rows that ask the same."""
        asked = self._replace(cells="", expected=None, rubric_cells={}, parts=(), compared={})
        asked = asked._replace(readings=()) if self.readings else asked
        return hashlib.blake2b(asked.dumps(), digest_size=16).digest()

    def made_from(
        self, columns: Sequence[Column], place: int, answers: Sequence[str | None]
    ) -> Self | None:
        """For a cell, given the answers of those that it needs. None if it is not to be asked."""
        values = {**self.compared}
        for needed, answer in zip(columns[place].needs, answers, strict=True):
            if answer is None and {*columns[needed].names} & {*self.parts[1::2]}:
                return None
            values |= columns[needed].values_in(answer)
        text = columns[place].question(self.parts, values)
        return None if text is None else self._replace(text=text)

    def misfit(self, answer: str, fields: Collection[str] | None = None) -> str:
        """Why the row's cells would refuse a typed answer, or these of its fields."""
        rules = CellRule.each(self.choices)
        if fields is not None:
            rules = {n: rule for n, rule in rules.items() if n in fields or rule.parent in fields}
        with suppress(ValueError, TypeError):  # It may be an answer in plain words.
            return misfit(rules, {**from_json(answer)}) if rules else ""
        return ""

    def case(self, rubric: str, answer: str) -> Case:
        rubric = filled(rubric, self.rubric_cells, self.text, self.expected)
        return Case(rubric, self.text, self.expected, answer, self.messages, self.attachments)

    def state(self, system: str, steps: Iterable[Step]) -> AgentState:
        more: dict[str, Any] = {"messages": self.messages, "attachments": self.attachments}
        return AgentState(system, self.text, self.history, steps, readings=self.readings, **more)
