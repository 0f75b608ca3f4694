"""Writing a new workbook. Rows wait in a temporary file until it is closed."""

import shutil
import weakref
from collections.abc import Sequence
from tempfile import mkdtemp
from typing import Any, BinaryIO

from xlsxwriter import Workbook  # pyright: ignore[reportMissingTypeStubs]
from xlsxwriter.exceptions import FileCreateError  # pyright: ignore[reportMissingTypeStubs]

from ...core.errors import Refusal
from ..cells import PLAIN_NUMBER, Cell, fitted, is_exact, text_of, value_of
from ..layout import Layout
from ..limits import MAX_ROWS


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
            self._sheet.write_string(0, column, fitted(name), bold)

    def write(self, own: list[Cell], added: list[Cell]) -> None:
        self._row += 1
        if self._row > MAX_ROWS:
            raise Refusal(f"An xlsx sheet holds {MAX_ROWS:,} rows.\nWrite .csv or .jsonl.")
        if self._answer is not None and PLAIN_NUMBER.fullmatch(text_of(added[self._answer])):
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
        elif is_exact(value):
            self._sheet.write_number(self._row, column, value)
        elif text := text_of(cell):
            self._sheet.write_string(self._row, column, fitted(text))


def _discard(sheet: Any, folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    sheet.row_data_fh.close()
