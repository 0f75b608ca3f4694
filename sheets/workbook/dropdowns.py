"""What a dropdown offers: a list of its own, or cells that it names in one of several ways."""

import csv
import re
from bisect import bisect_left
from collections.abc import Sequence

from ..cells import shown
from ..table import Record
from .areas import Area
from .names import Names, split_reference
from .worksheet import Book, Dropdown

_INDIRECT = re.compile(r'INDIRECT\("([^"]*)"\)', re.IGNORECASE)
_MAX_NAME_HOPS = 8


class Dropdowns:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._sheets = {name.casefold(): sheet for name, sheet in book.sheets.items()}
        self._records: dict[str, list[Record]] = {}
        self._lists: dict[tuple[str, Area], tuple[str, ...]] = {}
        self._names = Names(book.package)

    def choices(self, dropdown: Dropdown, sheet: str, row: int, column: int) -> tuple[str, ...]:
        """Empty if it takes Excel to work them out, as when they depend on another cell."""
        source = dropdown.source.removeprefix("=")
        down, across = row - dropdown.origin.top, column - dropdown.origin.left
        for _ in range(_MAX_NAME_HOPS):
            if source.startswith('"') and source.endswith('"'):
                return _listed(source)
            scope, name = split_reference(source, sheet)
            if indirect := _INDIRECT.fullmatch(source):
                source, down, across = indirect[1], 0, 0
            elif meaning := self._names.meaning(name, scope):
                source, down, across = meaning, row - 1, column
            elif place := self._names.tables.get(name.removesuffix("[]")):
                return self._values(*place)
            elif scope in self._sheets and (area := Area.parse(name, down, across)):
                return self._values(scope, area)
            else:
                break
        return ()

    def _values(self, sheet: str, area: Area) -> tuple[str, ...]:
        if (sheet, area) not in self._lists:
            if sheet not in self._records:
                self._records[sheet] = list(self._sheets[sheet].records())
            records = self._records[sheet]
            start, end = (
                bisect_left(records, row, key=lambda record: record[0])
                for row in (area.top, area.bottom + 1)
            )
            cells = (c for _, row in records[start:end] for c in row[area.left : area.right + 1])
            self._lists[sheet, area] = _distinct([shown(cell) for cell in cells])
        return self._lists[sheet, area]


def _listed(source: str) -> tuple[str, ...]:
    text = source[1:-1].replace('"&"', "").replace('""', '"')
    [items] = csv.reader([" ".join(text.splitlines())])
    return _distinct([item.strip() for item in items])


def _distinct(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for text in texts if text.strip()))
