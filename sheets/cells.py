"""A user's value, in a form that JSON can store and every format can write.

Text, numbers, booleans, null and lists stand for themselves. An object is always ours:

    {}                                  a key that this JSON record does not have
    {"v": value}                        a value that needs wrapping, such as an object
    {"v": value, "x": [number, format]} a formatted xlsx cell, such as a date
    {"v": value, "s": text}             one that is shown otherwise than the rest of it says
    {"v": null, "f": true}              a formula with no saved value
    {"v": value, "n": index}            the first cell of a Parquet row, and that row's place
    {"v": row, "to": {target: list}}    a row's number, and what it may fill: see `Layout.place`.
                                        It may also have "by": {target: rule}
"""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from ..office.number_formats import shown_number

Json: TypeAlias = str | int | float | bool | list[Any] | dict[str, Any] | None
Cell: TypeAlias = Json
Record: TypeAlias = tuple[int, Sequence[Cell]]
"""A row, after the number by which its author would find it."""

ABSENT: Cell = {}

PLAIN_NUMBER = re.compile(r"(?=.{1,15}\Z)(?!-0\Z)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
"""Text that a spreadsheet shows unchanged if it is stored as a number."""

_CELL_UNITS = 32_767  # Excel counts in UTF-16.
_EXACT_BELOW = 10**15  # Excel keeps 15 digits.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # In a number format.

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
spaced = json.JSONEncoder(ensure_ascii=False).encode


class Remark(NamedTuple):
    """What a new workbook shows about a value."""

    comment: str
    is_doubted: bool


def cell_of(value: Json) -> Cell:
    return {"v": value} if isinstance(value, dict) else value


def value_of(cell: Cell) -> Json:
    return cell.get("v") if isinstance(cell, dict) else cell


def text_of(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    match value := value_of(cell):
        case None:
            return ""
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case float() if 1e-15 < abs(value) < 1e-4:
            return f"{Decimal(repr(value)):f}"  # A cost reads 0.00002, not 2e-05.
        case int() | float():
            return repr(value)
        case _:
            return spaced(value)


def shown(cell: Cell) -> str:
    """Its text as its owner sees it, which is what a model is asked."""
    if isinstance(cell, dict) and "s" in cell:
        return cell["s"]
    if isinstance(cell, dict) and "x" in cell:
        return shown_number(*cell["x"])
    return text_of(cell)


def in_full(cell: Cell) -> str:
    """Its text for comparing: with every digit and no unit, though 15% is not 0.15."""
    if isinstance(cell, dict) and "x" in cell:
        number, format = cell["x"]
        if number == cell["v"] and "%" in _LITERAL.sub("", format):
            return f"{Decimal(f'{number:.15g}').scaleb(2):f}%"
    return text_of(cell)


def is_unsaved(cell: Cell) -> bool:
    return isinstance(cell, dict) and "f" in cell


def is_blank(cell: Cell) -> bool:
    return not text_of(cell).strip()


def filled(cells: Sequence[Cell]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def is_exact(value: object) -> bool:
    """Whether it is a number that a spreadsheet holds unchanged."""
    if isinstance(value, int):
        return abs(value) < _EXACT_BELOW
    return isinstance(value, float) and abs(value) < 1e308


def fitted(text: str) -> str:
    """Text that fits a spreadsheet's cell, and says so if it had to be cut."""
    if text.isascii() and len(text) <= _CELL_UNITS:
        return text
    text = text.encode(errors="backslashreplace").decode()
    if len(units := text.encode("utf-16-le")) <= 2 * _CELL_UNITS:
        return text
    mark = f"… [cut to fit the cell: write .csv or .jsonl for all {len(text):,} characters]"
    return units[: 2 * (_CELL_UNITS - len(mark))].decode("utf-16-le", "ignore") + mark


def letter_of(index: int) -> str:
    """A column's letters. Column 0 is A."""
    return (letter_of(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


@cache
def index_of(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError(f"{letters!r} are not a column's letters")
    return (26 * (index_of(letters[:-1]) + 1) if letters[1:] else 0) + int(letters[-1], 36) - 10
