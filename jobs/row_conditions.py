"""A condition on a file's rows, tried on all of them before anything is paid for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..core.comparing import Habits, Quoted, may_be_unclear, plain
from ..core.conditions import Condition
from ..core.errors import Refusal
from ..core.words import the
from ..sheets import Place, Sheet
from ..sheets.cells import Cell, in_full, value_of

_NEVER, _HOLDS, _UNKNOWN = range(3)


class RowCondition:
    """Raises Refusal for a value that it cannot compare.

    `later` names the values that are still to come, each with one of its kind, or None.
    """

    def __init__(self, text: str, sheet: Sheet, later: Mapping[str, Any] = {}) -> None:
        self._condition, self._sheet = Condition(text), sheet
        self._names = [name for name in self._condition.names if name not in later]
        self._stand_ins = {name: value for name, value in later.items() if value is not None}
        self._habits = defaultdict[str, Habits](Habits)
        tests = self._condition.tests
        sides = [side for test in tests for side in (test.left, test.right)]
        self._quoted = {plain(side) for side in sides if isinstance(side, Quoted)}
        self._searched = {name for test in tests if test.sign == "in" for name in test.names}
        self._reread: dict[str, str] = {}
        self._outcomes = bytearray([_UNKNOWN] * sheet.count)
        if self._names:
            for place, cells in sheet.cells():
                for name, value in self._saved(place, cells):
                    self._habits[name].learn(value)
            self._outcomes = bytearray(self._outcome(*each) for each in sheet.cells())

    @property
    def most(self) -> int:
        """How many rows it may hold for."""
        return len(self._outcomes) - self._outcomes.count(_NEVER)

    @property
    def notes(self) -> list[str]:
        return [*self._reread.values()]

    def may_hold(self, index: int) -> bool:
        return self._outcomes[index] != _NEVER

    def values(self, place: Place, cells: Sequence[Cell]) -> dict[str, Any]:
        """The row's own that it names, each in a form that has one reading."""
        found = dict(self._saved(place, cells))
        for name, value in found.items():
            if may_be_unclear(value) and not (
                name in self._searched or plain(value) in self._quoted
            ):
                found[name] = self._habits[name].settled(value, self._sheet.layout.separator == ";")
                if found[name] is not value:
                    self._reread.setdefault(name, f'In {name}, "{value}" is read as {found[name]}.')
        return found

    def _saved(self, place: Place, cells: Sequence[Cell]) -> Iterator[tuple[str, Any]]:
        for name in self._names:
            cell = cells[self._sheet.named[place.sheet][name]]
            is_share = isinstance(cell, dict) and "x" in cell and in_full(cell).endswith("%")
            yield name, in_full(cell) if is_share else value_of(cell)

    def _outcome(self, place: Place, cells: Sequence[Cell]) -> int:
        try:
            values = self.values(place, cells)
            if (holds := self._condition.may_hold(values)) is None:
                self._condition.may_hold(values | self._stand_ins)
        except Refusal as refusal:
            row = f'"{place.sheet}", row {place.row}' if place.sheet else f"Row {place.row}"
            raise Refusal(
                f"{row}: {refusal.message}\n"
                "Correct that value, or leave such rows out, as in total != 'tbd' and total > 100."
            ) from None
        return _UNKNOWN if holds is None else int(holds)


def picking(text: str | None, sheet: Sheet, name: str) -> RowCondition | None:
    """The option `where`, which leaves a note with the sheet of how many rows it picks."""
    if not text:
        return None
    try:
        where = RowCondition(text, sheet)
    except Refusal as refusal:
        raise Refusal(f"{the.where}: {refusal.message}") from None
    sheet.notes += (f"{name}: {note}" for note in where.notes)
    if where.most:
        sheet.notes.append(f"{name}: {the.where} picks {where.most:,} of {sheet.count:,} rows.")
    else:
        sheet.warnings.append(f"{name}: {the.where} picks none of its rows, so nothing is asked.")
    return where
