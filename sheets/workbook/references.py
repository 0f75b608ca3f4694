"""What a reference stands for: a rectangle of cells, such as "C5" or "C:C", or a name."""

import re
from collections.abc import Iterable
from typing import Generic, NamedTuple, Self, TypeVar

from ..cells import index_of, letter_of
from ..limits import MAX_ROWS
from .package import Package, explaining_damage

_LAST_COLUMN = 16_383
_CORNER = r"(?:(\$?)([A-Z]{1,3}))?(?:(\$?)([0-9]{1,7}))?"
_AREA = re.compile(f"{_CORNER}(?::{_CORNER})?")

T = TypeVar("T")


class Area(NamedTuple):
    """Rows count from 1 and columns from 0. Both ends belong to it."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def parse(cls, text: str, down: int = 0, across: int = 0) -> Self | None:
        """None if it is no area. What has no "$" before it is moved `down` and `across`."""
        if not (match := _AREA.fullmatch(text.upper())):
            return None
        if ":" not in text and not (match[2] and match[4]):
            return None
        first = match.groups()[:4]
        corners = first, match.groups()[4:] if ":" in text else first
        columns = [index_of(name) + across * (not fixed) for fixed, name, _, _ in corners if name]
        rows = [int(row) + down * (not fixed) for _, _, fixed, row in corners if row]
        rows, columns = rows or [1, MAX_ROWS + 1], columns or [0, _LAST_COLUMN]
        return cls(min(rows), min(columns), max(rows), max(columns))

    def spans(self, column: int) -> bool:
        return self.left <= column <= self.right

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.spans(column)

    def __str__(self) -> str:
        return f"{letter_of(self.left)}{self.top}:{letter_of(self.right)}{self.bottom}"


class Sweep(Generic[T]):
    """Finds the areas that cross each row in turn, without looking through all of them."""

    def __init__(self, items: Iterable[tuple[Area, T]]) -> None:
        self._ahead = sorted(items, key=lambda item: -item[0].top)
        self._open: list[tuple[Area, T]] = []

    def at(self, row: int) -> list[tuple[Area, T]]:
        """`row` must not be above the last one asked for."""
        while self._ahead and self._ahead[-1][0].top <= row:
            self._open.append(self._ahead.pop())
        self._open = [item for item in self._open if item[0].bottom >= row]
        return self._open


class Names:
    def __init__(self, package: Package) -> None:
        with explaining_damage(package.name):
            self._defined = _defined_names(package)
            self.tables = _table_columns(package)
            """The sheet and the cells that "table" and "table[column]" stand for."""

    def meaning(self, name: str, sheet: str) -> str | None:
        """The formula of a defined name, written as seen from A1."""
        return self._defined.get((sheet, name)) or self._defined.get(("", name))


def split_reference(reference: str, sheet: str) -> tuple[str, str]:
    """The sheet that it names, or else `sheet`, and the rest."""
    scope, _, rest = reference.casefold().rpartition("!")
    return scope.removeprefix("'").removesuffix("'").replace("''", "'") or sheet.casefold(), rest


def _defined_names(package: Package) -> dict[tuple[str, str], str]:
    """By the sheet in which the name holds, or "" for all, and the name."""
    workbook = package.workbook
    sheets = workbook.iterfind("{*}sheets/{*}sheet")
    scopes = {str(index): sheet.attrib["name"].casefold() for index, sheet in enumerate(sheets)}
    return {
        (scopes.get(name.get("localSheetId", ""), ""), name.attrib["name"].casefold()): name.text
        for name in workbook.iterfind("{*}definedNames/{*}definedName")
        if name.text
    }


def _table_columns(package: Package) -> dict[str, tuple[str, Area]]:
    found: dict[str, tuple[str, Area]] = {}
    for tab in package.tabs:
        for link in package.links(tab.path).values():
            if link.kind != "table":
                continue
            table = package.small_xml(link.path)
            if not (whole := Area.parse(table.attrib["ref"])):
                continue
            name, sheet = table.attrib["displayName"].casefold(), tab.name.casefold()
            body = whole._replace(
                top=whole.top + int(table.get("headerRowCount", 1)),
                bottom=whole.bottom - int(table.get("totalsRowCount", 0)),
            )
            found[name] = sheet, body
            found[f"{name}[#headers]"] = sheet, whole._replace(bottom=whole.top)
            for at, column in enumerate(table.iterfind(".//{*}tableColumn"), whole.left):
                key = f"{name}[{column.attrib['name'].casefold()}]"
                found[key] = sheet, body._replace(left=at, right=at)
    return found
