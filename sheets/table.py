"""What the reader of every format hands over."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from .cells import Cell
from .layout import Layout

Record: TypeAlias = tuple[int, Sequence[Cell]]
"""A row, after the number by which its author would find it."""


class Table(NamedTuple):
    layout: Layout
    records: Iterable[Record]
    """Read once. A record may be blank, and may be shorter or longer than the header."""
    unit: str
    """What a record's number counts: "line", "row" or "item"."""
    notes: Sequence[str] = ()
