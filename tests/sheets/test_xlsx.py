import io
import zipfile
from datetime import date, datetime, time, timedelta

import pytest

from askq.core.words import worded

from .files import cells_in, questions, read, records, refusal, workbook, written
from .forms import made, strict

TABLE = [["id", "question"], [1, "Why?"], [2, "How?"]]
SHEET = "xl/worksheets/sheet1.xml"


def edited(xlsx, old, new):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(xlsx)) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        assert old in source.read(SHEET)
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, data.replace(old, new) if name == SHEET else data)
    return file.getvalue()


@pytest.mark.parametrize(
    "sheets",
    [
        {"Data": [["Report"], [], *TABLE]},
        {"Data": [[], *([None, *row] for row in TABLE)]},
        {"Notes": [["Read this first, please."], ["a", "b", "c"]], "Data": TABLE},
        {"Hidden": [["question"], ["Old?"]], "Empty": [], "Data": TABLE},
    ],
)
def test_the_table_is_found_wherever_it_stands(sheets):
    assert records(read(workbook(**sheets), "q.xlsx")) == [
        {"id": 1, "question": "Why?"},
        {"id": 2, "question": "How?"},
    ]


def test_sheets_that_are_not_read_are_mentioned():
    assert [*map(worded, read(workbook(A=TABLE, B=TABLE), "q.xlsx").notes)] == [
        'q.xlsx: Only the sheet "A" is read, and not "B". Choose with --sheet.'
    ]
    chosen = read(workbook(A=TABLE, B=TABLE), "q.xlsx", sheets=["B"])
    assert chosen.notes == ['q.xlsx: Only the sheet "B" is read, and not "A".']


@pytest.mark.parametrize(
    ("value", "format", "plain"),
    [
        ("007", "General", "007"),
        (7, "000", "007"),
        (0.15, "0%", 0.15),
        (True, "General", True),
        (datetime(2024, 1, 31), "dd/mm/yyyy", "2024-01-31"),
        (datetime(2024, 1, 31, 9, 30), "yyyy-mm-dd hh:mm", "2024-01-31 09:30:00"),
        (time(9, 30), "hh:mm", "09:30:00"),
        (timedelta(hours=30), "[h]:mm", "1 day, 6:00:00"),
    ],
)
def test_a_cell_keeps_its_type_and_format(value, format, plain):
    sheet = read(workbook(Data=[["question", "x"], ["Why?", (value, format)]]), "q.xlsx")
    cell = cells_in(written(sheet, "xlsx"))[1][1]
    assert (cell.value, cell.number_format) == (value, format)
    assert records(sheet)[0]["x"] == plain


def test_a_date_reads_as_a_date_in_a_template():
    xlsx = workbook(Data=[["day"], [date(2024, 1, 31)]])
    assert questions(xlsx, "q.xlsx", template="After {day}?") == ["After 2024-01-31?"]


def test_a_value_beyond_the_header_is_kept():
    sheet = read(workbook(Data=[*TABLE, [3, "Who?", None, "note"]]), "q.xlsx")
    assert written(sheet, "csv").endswith(b"2,How?,,\r\n3,Who?,,note\r\n")


def test_a_wrongly_declared_size_hides_no_rows():
    assert questions(edited(workbook(Data=TABLE), b"A1:B3", b"A1:A1"), "q.xlsx") == ["Why?", "How?"]


def test_features_that_are_not_read_raise_no_warning():
    extension = b'<extLst><ext uri="{0}"/></extLst></worksheet>'
    assert read(edited(workbook(Data=TABLE), b"</worksheet>", extension), "q.xlsx").count == 2


def test_formulas_that_were_never_calculated_are_explained():
    assert "formula" in refusal(workbook(Data=[TABLE[0], [1, '="a"&A2']]), "q.xlsx")


def test_a_damaged_workbook_is_refused():
    xlsx = workbook(Data=TABLE)
    for data in (b"", b"question\n", xlsx[:-50], edited(xlsx, b"</sheetData>", b"<")):
        assert "cannot be read as a workbook" in refusal(data, "q.xlsx")


def test_a_zip_bomb_is_refused_unopened():
    bomb = edited(workbook(Data=TABLE), b"</sheetData>", b" " * 21_000_000 + b"</sheetData>")
    assert "unpacks to" in refusal(bomb, "q.xlsx")


def loans(book):
    sheet = book.add_worksheet()
    sheet.write_row("A1", ["topic", "question", "rate"])
    sheet.merge_range("A2:A4", "Loans", book.add_format())
    sheet.write_column("B2", ["High?", "Low?"])
    sheet.write("C2", 0.07, book.add_format({"num_format": "0%"}))
    sheet.write("C3", 2.5, book.add_format({"num_format": '0.0"%"'}))


@pytest.mark.parametrize("change", [bytes, strict])
def test_merged_cells_and_percentages_are_asked_as_they_are_shown(change):
    asked = questions(change(made(loans)), "q.xlsx", template="{topic}: {question} {rate}")
    assert asked == ["Loans: High? 7%", "Loans: Low? 2.5%"]


def test_csv_from_a_workbook_has_a_byte_order_mark():
    assert written(read(workbook(Data=TABLE), "q.xlsx"), "csv").startswith(b"\xef\xbb\xbf")


def test_what_a_batch_is_found_again_by_is_as_the_first_release_stored_it():
    rows = [["question", "n"], ["Why?", (0.15, "0%")], [" How?", date(2024, 1, 31), 7]]
    sheet = read(workbook(Data=rows), "q.xlsx")
    stored = (
        '{"format":"xlsx","columns":["question","n",""],"question":0,'
        '"separator":",","sep_line":false,"bom":true}'
    )
    assert (sheet.layout.dumps(), sheet.layout.loads(stored)) == (stored, sheet.layout)
    assert list(sheet.rows()) == [
        ("Why?", '[0,{"v":0.15,"x":[0.15,"0%"]}]', None),
        ("How?", '[" How?",{"v":"2024-01-31","x":[45322.0,"yyyy-mm-dd"]},7]', None),
    ]
