"""A job's columns. Each row has a cell in each, and a cell is a run.

A batch with three columns has the cells of its first row as runs 1 to 3, and so on. A plain batch
has no columns: its rows are its runs.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from graphlib import TopologicalSorter
from typing import Any, cast

from pydantic import Field
from pydantic_core import from_json, to_json

from .conditions import Condition
from .record import Record
from .settings import Settings

OF_THE_BATCH = ("max_cost", "tier", "deadline", "keep_logs", "dedupe", "repeat")
"""The settings that no column has for itself."""


class Column(Record):
    name: str
    ask: str
    """A template, which may name the input's columns and the values of the job's."""
    when: str | None = None
    settings: Settings = Field(default_factory=Settings)
    """Its own, over all of the job's but the limits and OF_THE_BATCH. `type` is a single field."""
    into: str | None = None
    expected: str | None = None
    """The input's column to score it against."""
    needs: list[int] = []  # noqa: RUF012
    """The places of the columns whose values `ask` or `when` names."""
    names_input: bool = False
    """`ask` names a column of the input, so there is something to ask if those values are empty."""
    recipe: str = ""
    """A digest of what its answers are worked out from, once the job has been planned."""

    @property
    def names(self) -> list[str]:
        """Of the values that it gives: the fields of a typed answer, or else its own."""
        typed = self.settings.answer_type()
        return typed.fields if typed else [self.name]

    def values_in(self, answer: str | None) -> dict[str, Any]:
        if self.settings.fields is None and self.settings.answer_schema is None:
            return {self.name: answer}
        with suppress(ValueError, TypeError):
            return {**from_json(answer or "")}
        return {}

    def question(self, parts: Sequence[str], values: Mapping[str, Any]) -> str | None:
        """`parts` are texts and names by turns. None if the condition is false, or if all the
        values that it asks about are empty."""
        if self.when and not _condition(self.when).holds(_OrNone(values)):
            return None
        texts = [_as_text(values.get(part)) if at % 2 else part for at, part in enumerate(parts)]
        is_empty = texts[1::2] and not "".join(texts[1::2]).strip() and not self.names_input
        return None if is_empty else "".join(texts)


def settings_of_each(columns: Sequence[Column], whole: Settings) -> list[Settings]:
    """Each column's, over its batch's. A plain batch has one."""
    return [whole.overlaid(column.settings) for column in columns] or [whole]


_condition = lru_cache(maxsize=256)(Condition)


class _OrNone(dict[str, Any]):
    """A model may leave out a field that is optional."""

    def __missing__(self, _: str) -> None:
        return None


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if type(value) is list and all(isinstance(each, str) for each in cast(list[Any], value)):
        return ", ".join(cast(list[str], value))
    return to_json(value).decode()


def in_order(columns: Sequence[Column]) -> list[int]:
    """Their places, each after those that it needs. Raises CycleError."""
    return [*TopologicalSorter({at: each.needs for at, each in enumerate(columns)}).static_order()]
