"""Making question files and answer files in memory."""

import io
import json

import openpyxl
import pytest

from askq.sheets import SheetError, Writer, read_sheet


def read(data, name="q.csv", **options):
    return read_sheet(io.BytesIO(data.encode() if isinstance(data, str) else data), name, **options)


def questions(data, name="q.csv", **options):
    return [row.question for row in read(data, name, **options).rows()]


def refusal(data, name="q.csv", **options):
    with pytest.raises(SheetError) as caught:
        read(data, name, **options)
    return str(caught.value)


def written(sheet, format, **added):
    file = io.BytesIO()
    writer = Writer(file, format, type(sheet.layout).loads(sheet.layout.dumps()), list(added))
    for row in sheet.rows():
        writer.write(row, list(added.values()))
    writer.close()
    return file.getvalue()


def records(sheet, **added):
    return json.loads(written(sheet, "json", **added))


def workbook(**sheets):
    """A cell is a value, or a pair of a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for r, row in enumerate(rows, 1):
            for c, cell in enumerate(row, 1):
                if isinstance(cell, tuple):
                    sheet.cell(r, c, cell[0]).number_format = cell[1]
                else:
                    sheet.cell(r, c, cell)
        if title == "Hidden":
            sheet.sheet_state = "hidden"
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def cells_in(xlsx):
    return list(openpyxl.load_workbook(io.BytesIO(xlsx)).active.rows)
