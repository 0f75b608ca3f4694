"""A workbook's sheets, read a row at a time: each cell's value, and how it looks."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import cached_property
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from openpyxl.utils import datetime as excel_dates

from ...office.cells import Cells
from ...office.number_formats import is_code, is_date, is_duration, shown_number
from ...office.package import Element, TooLarge
from ...office.workbook import Tab, cells_in, is_hidden, row_number
from ..cells import Cell, Record, filled, shown, value_of
from ..limits import MAX_QUESTION_BYTES, MAX_ROW_BYTES
from .package import Package, explaining_damage
from .references import Area, Sweep

MAX_AREAS = 1_000_000
"""That a sheet merges, validates or fills with one formula."""
_dates: Any = excel_dates  # Its type stubs are incomplete.


class Validation(NamedTuple):
    type: str
    """One of "list", "whole", "decimal", "date", "time", "textLength" or "custom"."""
    operator: str
    """Such as "between", "notEqual" or "lessThanOrEqual"."""
    formulas: tuple[str, ...]
    """One or two. A list's is its items in quotes, or where they stand."""
    origin: Area
    """The formulas are written as seen from the top left of this."""


@dataclass
class Outline:
    """What a sheet holds besides values. Most of it stands after the last row."""

    merged: list[Area] = field(default_factory=list[Area])
    validations: list[tuple[Area, Validation]] = field(
        default_factory=list[tuple[Area, Validation]]
    )
    hidden_rows: set[int] = field(default_factory=set[int])
    formula_rows: "dict[int, array[int]]" = field(
        default_factory=lambda: defaultdict(lambda: array("I"))
    )
    """By column."""
    bold_rows: "dict[int, array[int]]" = field(
        default_factory=lambda: defaultdict(lambda: array("I"))
    )
    """By column, the cells that hold something, all of which is bold."""
    array_formulas: list[Area] = field(default_factory=list[Area])


class Book:
    def __init__(self, file: BinaryIO, name: str) -> None:
        with explaining_damage(name):
            self.package = Package(file, name)
            self.values = Values(self.package)
        self.sheets = {tab.name: Worksheet(self, tab) for tab in self.package.tabs}


class Worksheet:
    def __init__(self, book: Book, tab: Tab) -> None:
        self.book = book
        self.name, self._path, self.hidden = tab

    def records(self) -> Iterator[Record]:
        """The rows as they are stored: a merged cell has its value at the top left only."""
        package, read = self.book.package, self.book.values.of
        with explaining_damage(package.name):
            number = 0
            for row in package.rows(self._path):
                number = row_number(row, number)
                cells, size = list[Cell](), 0
                for column, cell in cells_in(row, package.ns):
                    if len(cell) and (value := read(cell)) is not None:
                        cells += [None] * (column + 1 - len(cells))
                        cells[column] = value
                        # A small workbook can have one long text in each of many cells.
                        length = len(text) if isinstance(text := value_of(value), str) else 0
                        if length > MAX_QUESTION_BYTES or (size := size + length) > MAX_ROW_BYTES:
                            raise TooLarge(
                                f"row {number} is over the limit of {MAX_QUESTION_BYTES:,}"
                                f" characters a cell, or {MAX_ROW_BYTES:,} in all"
                            )
                yield number, cells

    def records_below(self, header: int) -> Iterator[Record]:
        """The rows as a person reads them: a merged cell's value stands in each of its rows."""
        tall = (area for area in self.outline.merged if header < area.top < area.bottom)
        merged: Sweep[list[Cell]] = Sweep((area, []) for area in tall)
        for number, record in self.records():
            if number <= header:
                continue
            cells = list(record)
            for area, held in merged.at(number):
                if number == area.top:
                    held += cells[area.left : area.left + 1]
                elif held and filled(record):
                    cells += [None] * (area.left + 1 - len(cells))
                    cells[area.left] = held[0]
            yield number, cells

    def is_bold(self, row: int, column: int) -> bool:
        rows = self.outline.bold_rows.get(column, ())
        return bisect_left(rows, row) < bisect_left(rows, row + 1)

    def is_merged_across(self, row: int, column: int) -> bool:
        merged = self.outline.merged
        return any(area.left < area.right and area.holds(row, column) for area in merged)

    def has_validation(self, row: int, column: int) -> bool:
        return any(area.holds(row, column) for area, _ in self.outline.validations)

    @cached_property
    def outline(self) -> Outline:
        package, outline, number = self.book.package, Outline(), 0
        with explaining_damage(package.name):
            for element in package.stream(self._path, "row", "mergeCell", "dataValidation"):
                if element.tag == package.ns + "row":
                    number = row_number(element, number)
                    _outline_row(outline, element, number, package.ns)
                    for column, cell in cells_in(element, package.ns):
                        if len(cell) and self.book.values.is_bold(cell):
                            outline.bold_rows[column].append(number)
                elif element.tag == package.ns + "mergeCell":
                    outline.merged += _areas(element.get("ref"))
                elif element.get("type", "none") != "none":
                    outline.validations += _validations(element)
                areas = outline.merged, outline.validations, outline.array_formulas
                if sum(map(len, areas)) > MAX_AREAS:
                    raise TooLarge(f"a sheet has over {MAX_AREAS:,} merged or validated areas")
        return outline


def _outline_row(outline: Outline, row: Element, number: int, ns: str) -> None:
    if is_hidden(row):
        outline.hidden_rows.add(number)
    if next(row.iter(ns + "f"), None) is not None:
        for column, cell in cells_in(row, ns):
            for formula in cell.iterchildren(ns + "f"):
                outline.formula_rows[column].append(number)
                if formula.get("t") in ("array", "dataTable"):
                    outline.array_formulas += _areas(formula.get("ref"))


def _validations(rule: Element) -> list[tuple[Area, Validation]]:
    """Excel 2010's extension has as elements what the first form has as attribute and text."""
    areas = _areas(rule.get("sqref") or rule.findtext("{*}sqref"))
    formulas = tuple(
        text.strip()
        for name in ("formula1", "formula2")
        if (text := rule.findtext(f".//{{*}}{name}/{{*}}f") or rule.findtext(f".//{{*}}{name}"))
    )
    if with_commas := rule.findtext(".//{*}list"):
        formulas = ('"' + with_commas.replace('"', '""') + '"',)
    type, operator = rule.attrib["type"], rule.get("operator", "between")
    return [(area, Validation(type, operator, formulas, areas[0])) for area in areas]


def _areas(text: str | None) -> list[Area]:
    parts = islice(re.finditer(r"\S+", text or ""), MAX_AREAS + 1)
    return [area for part in parts if (area := Area.parse(part[0]))]


class Values(Cells):
    def of(self, element: Element) -> Cell:
        if (content := self.read(element)) is None:
            return None
        value, format, text = content
        if value is text:
            return text
        if value is None:
            return {"v": None, "f": True}
        is_plain = format == "General" or isinstance(value, str | bool) or abs(value) > 1e308
        cell: Cell = value if is_plain else _formatted(value, format)
        if shown(cell) == text:
            return cell
        return {**(cell if isinstance(cell, dict) else {"v": cell}), "s": text}

    def format(self, style: str | None) -> str:
        return self.style(style).format


def _formatted(number: Any, format: str) -> Cell:
    if is_code(format) and isinstance(number, int) and number >= 0:
        return {"v": shown_number(number, format), "x": [number, format]}
    if is_date(format):
        try:
            moment = _dates.from_excel(number, timedelta=is_duration(format))
            is_day = isinstance(moment, datetime) and moment.time() == time()
            text = str(moment.date() if is_day else moment)
            return {"v": text, "x": [_dates.to_excel(moment), format]}
        except (OverflowError, ValueError):
            pass  # It is no date, whatever its format says.
    return {"v": number, "x": [number, format]}
