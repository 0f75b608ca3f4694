"""Which formulas depend on the cells that are filled.

A workbook saves each formula's last value. Excel can be asked to work them all out again, but
LibreOffice and most libraries go on showing a saved value, so those that are now wrong must go.
"""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...office.workbook import Tab, cells_in, row_number
from .package import Package
from .references import Area, Names, split_reference

_TOKEN = re.compile(
    r"""
    "[^"]*"
    | ( (?: '(?:[^']|'')+'! | [\w.]+(?::[\w.]+)?! )? [\w$.\\]+ (?::[\w$]+)? )
    """,
    re.VERBOSE,
)
# A chain that runs down the workbook takes one pass. Each step back up takes another.
_MAX_PASSES = 30


class Spot(NamedTuple):
    sheet: str
    row: int
    column: int


def stale_formulas(package: Package, filled: Iterable[Spot]) -> list[Spot]:
    changed = Spots(filled)
    references = _References(package)
    rest = [formula for tab in package.tabs for formula in references.of_formulas(tab)]
    stale: list[Spot] = []
    for _ in range(_MAX_PASSES):
        formulas = rest.copy()
        rest.clear()
        for spot, areas in formulas:
            if any(changed.has_any_in(*area) for area in areas):
                changed.add(spot)
                stale.append(spot)
            else:
                rest.append((spot, areas))
        if len(rest) == len(formulas):
            return stale
    return stale + [spot for spot, _ in rest]


class Spots:
    def __init__(self, spots: Iterable[Spot]) -> None:
        self._rows = defaultdict[str, dict[int, list[int]]](dict)
        for spot in spots:
            self.add(spot)

    def add(self, spot: Spot) -> None:
        insort(self._rows[spot.sheet.casefold()].setdefault(spot.column, []), spot.row)

    def has_any_in(self, sheet: str, area: Area) -> bool:
        return any(
            area.spans(column) and bisect_left(rows, area.top) < bisect_left(rows, area.bottom + 1)
            for column, rows in self._rows[sheet].items()
        )


class _References:
    def __init__(self, package: Package) -> None:
        self._package, self._names = package, Names(package)
        self._sheets = [tab.name.casefold() for tab in package.tabs]

    def of_formulas(self, tab: Tab) -> Iterator[tuple[Spot, list[tuple[str, Area]]]]:
        ns = self._package.ns
        shared: dict[str | None, tuple[str, Spot]] = {}
        number = 0
        for row in self._package.rows(tab.path):
            number = row_number(row, number)
            if next(row.iter(ns + "f"), None) is None:
                continue
            for column, cell in cells_in(row, ns):
                for formula in cell.iterchildren(ns + "f"):
                    spot = Spot(tab.name, number, column)
                    if formula.text:
                        shared[formula.get("si")] = formula.text, spot
                    text, origin = shared.get(formula.get("si"), ("", spot))
                    yield spot, list(self._areas(text, origin, spot, set()))

    def _areas(
        self, formula: str, origin: Spot, spot: Spot, followed: set[str]
    ) -> Iterator[tuple[str, Area]]:
        """`formula` is written as seen from `origin`, and stands at `spot`."""
        for token in filter(None, _TOKEN.findall(formula)):
            sheet, name = split_reference(token, spot.sheet)
            if area := Area.parse(name, spot.row - origin.row, spot.column - origin.column):
                yield from ((each, area) for each in self._sheets_in(sheet))
            elif table := self._names.tables.get(name):
                yield table
            elif (meaning := self._names.meaning(name, sheet)) and meaning not in followed:
                followed.add(meaning)
                yield from self._areas(meaning, Spot("", 1, 0), spot, followed)

    def _sheets_in(self, sheets: str) -> list[str]:
        """A reference may run through several, as in "Jan:Dec!A1"."""
        first, _, last = sheets.partition(":")
        if last in self._sheets and first in self._sheets:
            return self._sheets[self._sheets.index(first) : self._sheets.index(last) + 1]
        return [sheets]
