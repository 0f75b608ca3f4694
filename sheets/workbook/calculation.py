"""Working out a validation's formula for one cell, with the functions that forms commonly use."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import NamedTuple, TypeAlias

from ..cells import text_of
from ..rules import Held, days_to
from .formulas import Call, Incalculable, Node, Reference, parse
from .known_cells import Cells, KnownCells
from .references import Area, split_reference

_MAX_STEPS = 2000
_MAX_TEXT = 32_767
_OF_TWO_NUMBERS: dict[str, Callable[[float, float], float]] = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b,
}


class Today(NamedTuple):
    """It stays open, so that a question is the same from one day to the next."""

    plus: float = 0


Plain: TypeAlias = str | float | bool | None
Value: TypeAlias = Plain | Cells | Today


class NoSuch(Incalculable):
    """A spreadsheet would show #REF! or #N/A."""


class NeedsAnswer(Incalculable):
    """It depends on a cell that is to be filled in the same row."""

    def __init__(self, column: int) -> None:
        self.column = column


class Calculation:
    def __init__(
        self, known: KnownCells, sheet: str, row: int, column: int, answers: Mapping[int, Plain]
    ) -> None:
        """`answers` has the row's columns that are to be filled: None, or a value to suppose."""
        self._known, self._sheet, self._answers = known, sheet.casefold(), answers
        self._row, self._column, self._steps = row, column, 0

    def value(self, formula: str, origin: Area) -> Value:
        """It is written as seen from `origin`. Raises Incalculable."""
        try:
            return self._value(parse(formula), (self._row - origin.top, self._column - origin.left))
        except (ArithmeticError, RecursionError, ValueError):
            raise Incalculable from None

    def plain(self, value: Value) -> Plain:
        if isinstance(value, Today):
            raise Incalculable
        if not isinstance(value, Cells):
            return value
        top, left, bottom, right = value.area
        if (top, left) != (bottom, right):
            raise Incalculable
        if (value.sheet, top) == (self._sheet, self._row) and left in self._answers:
            if self._answers[left] is None:
                raise NeedsAnswer(left)
            return self._answers[left]
        return next((Held.of(cell).value for _, cell in self._known.values(value)), None)

    def _value(self, node: Node, shift: tuple[int, int]) -> Value:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise Incalculable
        match node:
            case Reference(text):
                return self._cells(text, shift)
            case Call("IF", (test, then, *otherwise)):
                holds = self._number(self._value(test, shift))
                return self._value(then if holds else [*otherwise, False][0], shift)
            case Call("CHOOSE", (at, *options)):
                if not 1 <= (number := int(self._number(self._value(at, shift)))) <= len(options):
                    raise NoSuch
                return self._value(options[number - 1], shift)
            case Call("IFERROR", (tried, otherwise)):
                try:
                    return self._value(tried, shift)
                except NoSuch:
                    return self._value(otherwise, shift)
            case Call(name, arguments):
                return self._call(name, [self._value(each, shift) for each in arguments])
            case _:
                return node

    def _cells(self, text: str, shift: tuple[int, int]) -> Value:
        names, (sheet, name) = self._known.names, split_reference(text, self._sheet)
        if sheet not in self._known.sheets:
            raise Incalculable if "[" in sheet else NoSuch  # The first is another workbook's.
        if meaning := names.meaning(name, sheet):
            return self._value(parse(meaning), (self._row - 1, self._column))
        if place := names.tables.get(name.removesuffix("[]")):
            return Cells(*place)
        if area := Area.parse(name, *shift):
            return _within_a_sheet(sheet, area)
        raise Incalculable if "[" in name else NoSuch

    def _call(self, name: str, arguments: list[Value]) -> Value:
        text, number, values = self._text, self._number, self._known.values
        match name, *arguments:
            case ("INDIRECT", where) | ("INDIRECT", where, 1):
                return self._cells(text(where), (0, 0))
            case "OFFSET", Cells(sheet, area), down, across, *size if len(size) < 3:
                top, left = area.top + int(number(down)), area.left + int(number(across))
                height, width = (
                    own if given is None else int(number(given))
                    for own, given in zip(_size(area), [*size, None, None], strict=False)
                )
                top, left = top + min(height + 1, 0), left + min(width + 1, 0)
                area = Area(top, left, top + abs(height) - 1, left + abs(width) - 1)
                return _within_a_sheet(sheet, area)
            case "INDEX", Cells() as cells, row, column:
                return _part(cells, int(number(row)), int(number(column)))
            case "INDEX", Cells() as cells, at:
                place = (0, int(number(at))) if _size(cells.area)[0] == 1 else (int(number(at)), 0)
                return _part(cells, *place)
            case ":", Cells(sheet, a), Cells(other, b) if sheet == other:
                return Cells(sheet, Area(*map(min, a[:2], b[:2]), *map(max, a[2:], b[2:])))
            case "COUNTA", Cells() as cells:
                return len(values(cells))
            case "COUNTBLANK", Cells() as cells:
                return math.prod(_size(cells.area)) - len(values(cells))
            case "ISBLANK", cell:
                return self.plain(cell) is None
            case "MAX" | "MIN", *numbers:
                return (max if name == "MAX" else min)(map(number, numbers))
            case "COUNT", Cells() as cells:
                return sum(type(Held.of(cell).value) in (int, float) for _, cell in values(cells))
            case "COUNTIF", Cells() as cells, wanted:
                return len(self._places(wanted, cells))
            case "ROWS" | "COLUMNS", Cells(_, area):
                return _size(area)[name == "COLUMNS"]
            case "MATCH", wanted, Cells() as cells, 0:
                return self._place(wanted, cells)
            case "VLOOKUP", wanted, Cells() as cells, column, 0:
                return _part(cells, self._place(wanted, _part(cells, 0, 1)), int(number(column)))
            case "SUBSTITUTE", whole, old, new if text(old):
                return _short(text(whole).replace(text(old), text(new)))
            case "&" | "CONCATENATE" | "CONCAT", *parts:
                return _short("".join(map(text, parts)))
            case "UPPER" | "LOWER", whole:
                return text(whole).upper() if name == "UPPER" else text(whole).lower()
            case "LEFT" | "RIGHT", whole, count if (kept := int(number(count))) > 0:
                return text(whole)[:kept] if name == "LEFT" else text(whole)[-kept:]
            case "TRIM", whole:
                return " ".join(text(whole).split())
            case "DATE", year, month, day:
                return days_to(datetime(int(number(year)), int(number(month)), int(number(day))))
            case ("TODAY",):
                return Today()
            case "+" | "-", Today(plus), days:
                return Today(_OF_TWO_NUMBERS[name](plus, number(days)))
            case "=" | "<>", a, b:
                return (text(a).casefold() == text(b).casefold()) == (name == "=")
            case _, a, b if name in _OF_TWO_NUMBERS:
                return _OF_TWO_NUMBERS[name](number(a), number(b))
            case _:
                raise Incalculable

    def _places(self, wanted: Value, cells: Cells) -> list[int]:
        """Where the value stands, from 1. "?*" and "<>" stand for any text and any value."""
        texts = {at + 1: Held.of(cell).value for at, cell in self._known.values(cells)}
        sought = self._text(wanted).casefold()
        tests: dict[str, Callable[[Plain], bool]] = {
            "?*": lambda value: isinstance(value, str),
            "<>": lambda _: True,
        }
        if sought not in tests and re.search(r"^[<>=]|[*?~]", sought):
            raise Incalculable
        fits = tests.get(sought, lambda value: self._text(value).casefold() == sought)
        return [at for at, value in texts.items() if fits(value)]

    def _place(self, wanted: Value, cells: Cells) -> int:
        if not (places := self._places(wanted, cells)):
            raise NoSuch
        return places[0]

    def _text(self, value: Value) -> str:
        plain = self.plain(value)
        return f"{plain:.15g}" if isinstance(plain, float) else text_of(plain)

    def _number(self, value: Value) -> float:
        return float(self.plain(value) or 0)


def _size(area: Area) -> tuple[int, int]:
    return area.bottom - area.top + 1, area.right - area.left + 1


def _part(cells: Cells, row: int, column: int) -> Cells:
    """They count from 1, and 0 stands for all."""
    area, (height, width) = cells.area, _size(cells.area)
    if not (0 <= row <= height and 0 <= column <= width):
        raise NoSuch
    if row:
        area = area._replace(top=area.top + row - 1, bottom=area.top + row - 1)
    if column:
        area = area._replace(left=area.left + column - 1, right=area.left + column - 1)
    return Cells(cells.sheet, area)


def _within_a_sheet(sheet: str, area: Area) -> Cells:
    if not (1 <= area.top <= area.bottom and 0 <= area.left <= area.right):
        raise NoSuch
    return Cells(sheet, area)


def _short(text: str) -> str:
    if len(text) > _MAX_TEXT:
        raise Incalculable
    return text
