"""A user's value, in a form that JSON can store and every format can write.

Text, numbers, booleans, null and lists stand for themselves. An object is always ours:

    {}                                  a key that this JSON record does not have
    {"v": value}                        a value that needs wrapping, such as an object
    {"v": value, "x": [number, format]} a formatted xlsx cell, such as a date
"""

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeAlias

Json: TypeAlias = str | int | float | bool | list[Any] | dict[str, Any] | None
Cell: TypeAlias = Json

ABSENT: Cell = {}

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
spaced = json.JSONEncoder(ensure_ascii=False).encode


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


def is_blank(cell: Cell) -> bool:
    return not text_of(cell).strip()


def filled(cells: Sequence[Cell]) -> int:
    return sum(not is_blank(cell) for cell in cells)
