"""Writing CSV and TSV."""

import codecs
import csv
import re
from collections.abc import Sequence
from typing import BinaryIO

from ..cells import Cell, text_of
from ..layout import Format, Layout

_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r]")
_NUMBER = re.compile(r"[-+][$€£]?[\d.,]*\d([eE][-+]?\d+)?%?")


class CsvSink:
    def __init__(
        self, file: BinaryIO, format: Format, layout: Layout, added: Sequence[str]
    ) -> None:
        as_it_came = format == layout.format
        separator = "\t" if format == "tsv" else layout.separator if as_it_came else ","
        text = codecs.getwriter("utf-8")(file, "backslashreplace")
        if layout.bom:
            file.write(codecs.BOM_UTF8)
        if layout.sep_line and as_it_came:
            text.write(f"sep={separator}\r\n")
        self._writer = csv.writer(text, delimiter=separator)
        self.write([*layout.columns], [*added])

    def write(self, own: list[Cell], added: list[Cell]) -> None:
        self._writer.writerow([*map(text_of, own), *map(_inert, added)])

    def close(self) -> None:
        pass


def without_guard(text: str) -> str:
    """Undo `_inert`."""
    return text[1:] if text.startswith("'") and _inert(text[1:]) == text else text


def _inert(cell: Cell) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = text_of(cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
