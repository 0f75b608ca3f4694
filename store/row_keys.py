"""Telling which row of one batch is which of another, for what a person has said about a row."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from pydantic_core import to_json

from ..core.columns import Column, in_order
from .details import Details
from .questions import Question
from .runs import Runs


class RowKey(NamedTuple):
    """A question may stand twice, as "If so, how?" does. The rest of its row must then tell."""

    question: int | None
    """None if another row has it too."""
    whole_row: int
    place: int
    """Among the rows that are equal in every cell."""
    equals: int
    cell: int | None = None
    """In a grid, what this cell and those that it needs ask. None if another row has it too."""


class RowKeys:
    """Of one batch. A row is given by the number of any of its runs, and found as its first.

    In a grid each cell counts as a row, and is told from its neighbours by its column's name.
    """

    def __init__(self, repeat: int, columns: Sequence[Column]) -> None:
        self._repeat, self._columns, self._order = repeat, columns, in_order(columns)
        self._digests: list[tuple[int, ...]] = []
        self._rows = defaultdict[int, list[int]](list)
        self._row: list[Question] = []

    @classmethod
    async def of(cls, runs: Runs, batch_id: str, details: Details) -> Self:
        keys = cls(details.repeat, details.columns)
        async for page in runs.all(batch_id):
            keys.add(question for _, question in page)
        return keys

    def add(self, questions: Iterable[Question]) -> Self:
        """One for each run."""
        for question in questions:
            self._row.append(question)
            if len(self._row) == (len(self._columns) or self._repeat):
                self._add_row()
                self._row = []
        return self

    def _add_row(self) -> None:
        first = self._row[0]
        if not self._columns:
            asked = [first.text, first.messages, first.attachments]
            return self._add(_digest(asked), _digest([first.cells, *asked]))
        asked = _digest([[cell.parts or cell.text for cell in self._row], first.attachments])
        whole = _digest([first.cells, first.attachments, "whole"])
        own = self._asked_by_each_cell()
        for place, column in enumerate(self._columns):
            digests = filter(None, (asked, whole, own.get(place)))
            self._add(*(_digest([column.name, each]) for each in digests))
        return None

    def _asked_by_each_cell(self) -> dict[int, int]:
        """None for a cell that asks nothing, or needs such a one: that is alike in any row."""
        own: dict[int, int] = {}
        for place in self._order:
            cell, needed = self._row[place], [*map(own.get, self._columns[place].needs)]
            if (asked := cell.parts or cell.text) and all(needed):
                own[place] = _digest([asked, cell.attachments, needed])
        return own

    def key(self, run_number: int) -> RowKey:
        asked, whole, *own = self._digests[row := (run_number - 1) // self._repeat]
        question, *cell = (each if len(self._rows[each]) == 1 else None for each in (asked, *own))
        equals = self._rows[whole]
        return RowKey(question, whole, bisect_left(equals, row), len(equals), *cell)

    def find(self, key: RowKey) -> int | None:
        """None unless it is surely that row."""
        equals = self._rows.get(key.whole_row, ())
        alike = self._rows.get(key.question or 0) or self._rows.get(key.cell or 0, ())
        if len(equals) == key.equals:
            return equals[key.place] * self._repeat + 1
        return alike[0] * self._repeat + 1 if len(alike) == 1 else None

    def _add(self, *digests: int) -> None:
        for digest in digests:
            self._rows[digest].append(len(self._digests))
        self._digests.append(digests)


def _digest(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(to_json(value), digest_size=12).digest())
