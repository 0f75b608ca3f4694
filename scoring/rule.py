"""Whether an answer matches the expected one. docs/scores.md has examples."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..core.patterns import picked
from .fields import is_remark, named_for
from .matching import as_text, matches, meaning

LABEL_WORDS = 5
"""A longer field is prose, such as a reason, which no two answers word alike."""


class Pair(NamedTuple):
    """What is really compared. The answer is None if its pattern found nothing."""

    answer: str | None
    expected: str
    field: str | None = None


class Rule(NamedTuple):
    """With a pattern, each method may raise SlowPattern. None belongs on a shared event loop."""

    fields: Sequence[str] = ()
    """Those of a typed answer."""
    column: str = ""
    """The name of the expected column."""
    expected_pattern: str | None = None
    answer_pattern: str | None = None
    fitting_field: str = ""
    """The field whose type the expected answers have, once that has been worked out."""

    def grade(self, answer: str | None, expected: str | None, question: str = "") -> bool | None:
        """None if there is no answer, or nothing is expected."""
        if answer is None or not (pairs := self.pairs(answer, expected)):
            return None
        return all(got is not None and matches(got, wanted, question) for got, wanted, _ in pairs)

    def pairs(self, answer: str, expected: str | None) -> list[Pair]:
        """One for each field that is compared."""
        if not (expected := self.expected_part(expected)):
            return []
        if not self.fields:
            return [Pair(self.answer_part(answer), expected)]
        wanted, given = _object_in(expected) or {self.field: expected}, _object_in(answer)
        return [
            Pair(
                None if given is None else self.answer_part(as_text(given.get(name))),
                as_text(value),
                name,
            )
            for name, value in wanted.items()
        ]

    def meaning(self, answer: str, expected: str | None, question: str = "") -> object:
        """The same for two answers that say the same, in the part that would be compared."""
        if pairs := self.pairs(answer, expected):
            parts = [(got or "", wanted) for got, wanted, _ in pairs]
        elif self.fields and (given := _object_in(answer)):
            names = [name for name in self.fields if not is_remark(name)] or self.fields
            values = [as_text(given.get(name)) for name in names]
            short = [v for v in values if v.startswith("[") or len(v.split()) <= LABEL_WORDS]
            parts = [(value, value) for value in short or values]
        else:
            parts = [(part := self.answer_part(answer) or answer, part)]
        return tuple(meaning(got, like, question) for got, like in parts)

    def answer_part(self, answer: str) -> str | None:
        return picked("answer_pattern", self.answer_pattern, answer)

    def expected_part(self, expected: str | None) -> str | None:
        part = picked("expected_pattern", self.expected_pattern, expected or "")
        return (part or "").strip() or None

    @property
    def field(self) -> str:
        """The one that the expected column is compared with."""
        return named_for(self.column, self.fields) or self.fitting_field or self.fields[0]

    @property
    def without_patterns(self) -> "Rule":
        return self._replace(expected_pattern=None, answer_pattern=None)


def _object_in(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, TypeError, RecursionError):
        return {**json.loads(text)}
    return None
