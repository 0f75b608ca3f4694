"""The values in a workbook that will still be there once it is filled in."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..cells import Cell, Record, is_blank, is_unsaved
from .formulas import Incalculable
from .package import explaining_damage
from .references import Area, Names
from .stale import Spot, Spots, stale_formulas
from .worksheet import Book


class Cells(NamedTuple):
    sheet: str
    """Its name, folded."""
    area: Area


Fills = Callable[[Sequence[Cell]], list[int]]
"""The columns that are filled in a row with these cells."""


class KnownCells:
    def __init__(self, book: Book) -> None:
        self._book = book
        self.sheets = {name.casefold(): sheet for name, sheet in book.sheets.items()}
        self.fills: dict[str, Fills] = {}
        """By a sheet's folded name. All must be there before any cell is read."""
        self._records: dict[str, list[Record]] = {}
        self._read: dict[Cells, list[tuple[int, Cell]] | None] = {}

    @cached_property
    def names(self) -> Names:
        return Names(self._book.package)

    def values(self, cells: Cells) -> list[tuple[int, Cell]]:
        """Those that are not blank, each after its place from 0. Raises Incalculable."""
        if cells not in self._read:
            self._read[cells] = self._values(*cells)
        if (found := self._read[cells]) is None:
            raise Incalculable
        return found

    def _values(self, sheet: str, area: Area) -> list[tuple[int, Cell]] | None:
        records, width = self._records_of(sheet), area.right - area.left + 1
        start, end = (
            bisect_left(records, row, key=lambda record: record[0])
            for row in (area.top, area.bottom + 1)
        )
        found: list[tuple[int, Cell]] = []
        for number, row in records[start:end]:
            cells = row[area.left : area.right + 1]
            fills = self.fills[sheet](row) if sheet in self.fills else []
            if any(map(area.spans, fills)) or any(map(is_unsaved, cells)):
                return None
            places = enumerate(cells, (number - area.top) * width)
            found += ((at, cell) for at, cell in places if not is_blank(cell))
        has_formula = any(
            area.spans(column) and bisect_left(rows, area.top) < bisect_left(rows, area.bottom + 1)
            for column, rows in self.sheets[sheet].outline.formula_rows.items()
        )
        return None if has_formula and self._stale.has_any_in(sheet, area) else found

    def _records_of(self, sheet: str) -> list[Record]:
        if sheet not in self._records:
            self._records[sheet] = list(self.sheets[sheet].records())
        return self._records[sheet]

    def _filled(self) -> Iterator[Spot]:
        for sheet, fills in self.fills.items():
            for number, row in self._records_of(sheet):
                yield from (Spot(sheet, number, column) for column in fills(row))

    @cached_property
    def _stale(self) -> Spots:
        with explaining_damage(self._book.package.name):
            return Spots(stale_formulas(self._book.package, self._filled()))
