"""Writing a new workbook. Rows wait in a temporary file until it is closed."""

import shutil
import weakref
from collections.abc import Mapping, Sequence
from tempfile import mkdtemp
from typing import Any, BinaryIO

from xlsxwriter import Workbook  # pyright: ignore[reportMissingTypeStubs]
from xlsxwriter.exceptions import FileCreateError  # pyright: ignore[reportMissingTypeStubs]

from ...core.errors import Refusal
from ..cells import PLAIN_NUMBER, Cell, Remark, fitted, is_exact, text_of, value_of
from ..layout import Layout
from ..limits import MAX_ROWS

MOST_COMMENTS = 20_000
"""Unlike rows, they wait in memory."""
_DOUBTED = "#FFEB9C"


class XlsxSink:
    def __init__(
        self, file: BinaryIO, layout: Layout, added: Sequence[str], answers: Sequence[int]
    ) -> None:
        folder = mkdtemp(prefix="askq-")
        book: Any = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        self._book = book
        self._sheet = book.add_worksheet("Answers")
        self._clean_up = weakref.finalize(self, _discard, self._sheet, folder)
        self._styles: dict[str, Any] = {}
        self._doubted = book.add_format({"bg_color": _DOUBTED})
        self._answers = answers
        self._row = self._comments = 0

        names = [*layout.columns, *added]
        wide = layout.question, *(len(layout.columns) + at for at in answers)
        bold = book.add_format({"bold": True})
        self._sheet.freeze_panes(1, 0)
        for column, name in enumerate(names):
            self._sheet.set_column(column, column, 60 if column in wide else 18)
            self._sheet.write_string(0, column, fitted(name), bold)

    def write(
        self, own: list[Cell], added: list[Cell], remarks: Mapping[int, Remark] | None = None
    ) -> None:
        self._row += 1
        if self._row > MAX_ROWS:
            raise Refusal(f"An xlsx sheet holds {MAX_ROWS:,} rows.\nWrite .csv or .jsonl.")
        for at in self._answers:
            if PLAIN_NUMBER.fullmatch(text_of(added[at])):
                added[at] = float(text_of(added[at]))
        for column, cell in enumerate(own + added):
            remark = remarks.get(column - len(own)) if remarks else None
            self._write_cell(column, cell, self._doubted if remark and remark.is_doubted else None)
            if remark and self._comments < MOST_COMMENTS:
                self._comments += 1
                size = {"width": 400, "height": min(60 + len(remark.comment) // 3, 400)}
                self._sheet.write_comment(self._row, column, fitted(remark.comment), size)

    def close(self) -> None:
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError, as every other format raises it.
        finally:
            self._clean_up()

    def _write_cell(self, column: int, cell: Cell, style: Any) -> None:
        value = value_of(cell)
        if isinstance(cell, dict) and "x" in cell:
            number, format = cell["x"]
            if format not in self._styles:
                self._styles[format] = self._book.add_format({"num_format": format})
            self._sheet.write_number(self._row, column, number, self._styles[format])
        elif isinstance(value, bool):
            self._sheet.write_boolean(self._row, column, value, style)
        elif is_exact(value):
            self._sheet.write_number(self._row, column, value, style)
        elif text := text_of(cell):
            self._sheet.write_string(self._row, column, fitted(text), style)
        elif style:
            self._sheet.write_blank(self._row, column, None, style)


def _discard(sheet: Any, folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    sheet.row_data_fh.close()
