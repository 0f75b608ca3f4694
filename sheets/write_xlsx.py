"""Writing an Excel workbook. Rows wait in a temporary file until it is closed."""

import re
import shutil
import weakref
from collections.abc import Sequence
from tempfile import mkdtemp
from typing import Any, BinaryIO

from xlsxwriter import Workbook  # pyright: ignore[reportMissingTypeStubs]
from xlsxwriter.exceptions import FileCreateError  # pyright: ignore[reportMissingTypeStubs]

from .cells import Cell, text_of, value_of
from .layout import Layout
from .limits import MAX_ROWS, SheetError

_CELL_UNITS = 32_767  # Excel counts in UTF-16.
_EXACT_BELOW = 10**15  # Excel keeps 15 digits.
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}\Z)(?!-0\Z)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")


class XlsxSink:
    def __init__(
        self, file: BinaryIO, layout: Layout, added: Sequence[str], answer: int | None
    ) -> None:
        folder = mkdtemp(prefix="askq-")
        book: Any = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        self._book = book
        self._sheet = book.add_worksheet("Answers")
        self._clean_up = weakref.finalize(self, _discard, self._sheet, folder)
        self._styles: dict[str, Any] = {}
        self._answer = answer
        self._row = 0

        names = [*layout.columns, *added]
        wide = layout.question, None if answer is None else len(layout.columns) + answer
        bold = book.add_format({"bold": True})
        self._sheet.freeze_panes(1, 0)
        for column, name in enumerate(names):
            self._sheet.set_column(column, column, 60 if column in wide else 18)
            self._sheet.write_string(0, column, _fitted(name), bold)

    def write(self, own: list[Cell], added: list[Cell]) -> None:
        self._row += 1
        if self._row > MAX_ROWS:
            raise SheetError(f"An xlsx sheet holds {MAX_ROWS:,} rows.\nWrite .csv or .jsonl.")
        if self._answer is not None and _PLAIN_NUMBER.fullmatch(text_of(added[self._answer])):
            added[self._answer] = float(text_of(added[self._answer]))
        for column, cell in enumerate(own + added):
            self._write_cell(column, cell)

    def close(self) -> None:
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError, as every other format raises it.
        finally:
            self._clean_up()

    def _write_cell(self, column: int, cell: Cell) -> None:
        value = value_of(cell)
        if isinstance(cell, dict) and "x" in cell:
            number, format = cell["x"]
            if format not in self._styles:
                self._styles[format] = self._book.add_format({"num_format": format})
            self._sheet.write_number(self._row, column, number, self._styles[format])
        elif isinstance(value, bool):
            self._sheet.write_boolean(self._row, column, value)
        elif _is_exact(value):
            self._sheet.write_number(self._row, column, value)
        elif text := text_of(cell):
            self._sheet.write_string(self._row, column, _fitted(text))


def _is_exact(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < _EXACT_BELOW
    return isinstance(value, float) and abs(value) < 1e308


def _fitted(text: str) -> str:
    """Text that fits a cell, and says so if it had to be cut."""
    text = text.encode(errors="backslashreplace").decode()
    if len(units := text.encode("utf-16-le")) <= 2 * _CELL_UNITS:
        return text
    mark = f"… [cut to fit the cell: write .csv or .jsonl for all {len(text):,} characters]"
    return units[: 2 * (_CELL_UNITS - len(mark))].decode("utf-16-le", "ignore") + mark


def _discard(sheet: Any, folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    sheet.row_data_fh.close()
