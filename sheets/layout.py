"""What is kept of a question file so that it can be written back: its layout and its rows."""

import json
from dataclasses import asdict, dataclass
from pathlib import PurePath
from typing import Literal, NamedTuple, Self, get_args

from .cells import Cell, compact
from .limits import SheetError

Format = Literal["csv", "tsv", "xlsx", "json", "jsonl"]

_FORMATS: dict[str, Format] = {f".{name}": name for name in get_args(Format)}
_FORMATS[".ndjson"] = "jsonl"
_THE_QUESTION = 0


def format_of(name: str) -> Format:
    """The format in which a file of this name is written."""
    if format := _FORMATS.get(PurePath(name).suffix.lower()):
        return format
    raise SheetError(
        f"Cannot tell from its name which format {name} should have.\n"
        "End the name with .csv, .tsv, .xlsx, .json or .jsonl."
    )


class Row(NamedTuple):
    question: str
    cells: str = ""
    """The user's values, from `Layout.pack`. Empty if there is nothing but the question."""
    expected: str | None = None


@dataclass(frozen=True)
class Layout:
    format: Format
    columns: tuple[str, ...]
    """As the file has them, so a name may be blank or repeated."""
    question: int | None = 0
    """The index of the column that holds the question. None if a template makes it."""
    separator: str = ","
    sep_line: bool = False
    bom: bool = False

    def dumps(self) -> str:
        return compact(asdict(self))

    @classmethod
    def loads(cls, text: str | bytes) -> Self:
        fields = json.loads(text)
        fields["columns"] = tuple(fields["columns"])
        return cls(**fields)

    def pack(self, cells: list[Cell], question: str) -> str:
        """Encode a row's cells, leaving out the one that only repeats the question."""
        if (index := self.question) is not None:
            cell = cells[index]
            if cell == question and len(cells) == 1:
                return ""
            cells = cells.copy()
            if cell == question:
                cells[index] = _THE_QUESTION
            elif cell == _THE_QUESTION:
                cells[index] = {"v": cell}
        return compact(cells)

    def unpack(self, row: Row) -> list[Cell]:
        """A row's cells, one for each column."""
        cells: list[Cell] = json.loads(row.cells) if row.cells else [row.question]
        if self.question is not None and cells[self.question] == _THE_QUESTION:
            cells[self.question] = row.question
        return cells + [None] * (len(self.columns) - len(cells))
