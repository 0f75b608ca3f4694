"""Reading an Excel workbook: the values of one sheet, and the formats of its numbers."""

import io
import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from typing import Any, BinaryIO
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.datetime import to_excel  # pyright: ignore[reportUnknownVariableType]

from .cells import Cell
from .columns import Wanted
from .header import find_header
from .layout import Layout
from .limits import MAX_ROWS, MAX_XLSX_BYTES, MAX_XLSX_EXPANSION, SheetError
from .table import Record, Table

_SMALL_BYTES = 20_000_000
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


def read_xlsx(file: BinaryIO, wanted: Wanted) -> Table:
    # It warns of every feature that it would lose on saving, and this workbook is never saved.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    name = wanted.name
    with _explaining_damage(name):
        _check_size(file, name)
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    found = [
        (header, sheet)
        for sheet in book.worksheets
        if sheet.sheet_state == "visible" and (header := find_header(_records(sheet, name), wanted))
    ]
    if not found:
        return Table(Layout("xlsx", ()), (), "row")
    header, sheet = max(found, key=lambda pair: (pair[0].fit, pair[0].fit or pair[0].width))
    notes = header.notes("row")
    if others := ", ".join(f'"{other.title}"' for _, other in found if other is not sheet):
        notes.append(f'Only the sheet "{sheet.title}" is read, and not {others}.')
    records = (record for record in _records(sheet, name) if record[0] > header.number)
    # Excel reads a CSV file as UTF-8 only if it has a byte-order mark.
    return Table(Layout("xlsx", header.columns, bom=True), records, "row", notes)


@contextmanager
def _explaining_damage(name: str) -> Generator[None]:
    try:
        yield
    except SheetError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise SheetError(
            f"{name} cannot be read as a workbook: it is damaged, has a password, "
            "or is another kind of file.\nOpen it and save it as .xlsx, without a password."
        ) from error


def _check_size(file: BinaryIO, name: str) -> None:
    packed = file.seek(0, io.SEEK_END)
    with ZipFile(file) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
    limit = min(MAX_XLSX_BYTES, max(_SMALL_BYTES, packed * MAX_XLSX_EXPANSION))
    if unpacked > limit:
        raise SheetError(
            f"{name} unpacks to {unpacked:,} bytes, over the limit of {limit:,} for its size.\n"
            'Save the sheet of questions as "CSV UTF-8".'
        )


def _records(sheet: Any, name: str) -> Iterator[Record]:
    with _explaining_damage(name):
        sheet.reset_dimensions()  # Some programs declare a size that would hide rows.
        for number, row in enumerate(sheet.iter_rows(), 1):
            if number > MAX_ROWS + 1:
                raise ValueError("more rows than a sheet can have")
            end = len(row)
            while end and row[end - 1].value is None:
                end -= 1
            yield number, [_cell(cell) for cell in row[:end]]


def _cell(cell: Any) -> Cell:
    match value := cell.value:
        case str():
            return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
        case bool() | None:
            return value
        case date() | time() | timedelta():
            return {"v": _iso(value), "x": [to_excel(value), cell.number_format]}
        case _ if (format := cell.number_format) == "General" or abs(value) > 1e308:
            return value
        case int() if re.fullmatch("00+", format):  # How Excel shows 7 as 007.
            return {"v": str(value).zfill(len(format)), "x": [value, format]}
        case _:
            return {"v": value, "x": [value, format]}


def _iso(value: date | time | timedelta) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return str(value)
