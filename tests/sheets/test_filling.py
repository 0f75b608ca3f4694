import io
import re
import shutil
import subprocess

import openpyxl
import pytest
from hypothesis import given

from askq.sheets import SheetError, check_output, read_back
from tests.needs import need

from .files import read, records, workbook, written
from .forms import ADDED, BOTH, VENDOR, filled, made, parts, patched, strict
from .test_round_trip import seeded, visible

ONE = workbook(A=[["question"], ["Why?"]])


def answers(number):
    return {"answer": "Yes", "comment": f"=1+{number}\n<b> & _x0041_"}


def opened(xlsx):
    return openpyxl.load_workbook(io.BytesIO(xlsx), data_only=True)


def plain(xml):
    """Without what may differ: the declaration, the cells to fill, and the rows' hints."""
    return re.sub(
        rb'<\?xml.*?>\s*|<c r="[CD][567]"([^>]*/>|.*?</c>)| spans=".*?"', b"", xml, flags=re.S
    )


def test_only_the_answers_and_the_values_that_depend_on_them_differ():
    before, after = parts(VENDOR), parts(filled(VENDOR, answers, report=False, **BOTH))
    assert list(before) == list(after)
    start = "xl/worksheets/sheet1.xml"
    before[start] = before[start].replace(b"<v>10</v>", b"").replace(b"<v>1</v>", b"")
    rewritten = {name for name in before if before[name] != after[name]}
    assert rewritten == {"xl/workbook.xml", *(f"xl/worksheets/sheet{n}.xml" for n in "123")}
    assert all(plain(before[name]) == plain(after[name]) for name in rewritten)


def test_the_report_has_a_row_for_each_cell_and_each_cost_once():
    book = opened(filled(VENDOR, answers, **BOTH))
    rows = list(book["askq report"].values)
    assert rows[:2] == [
        ("sheet", "cell", "question", "field", "value", *ADDED),
        ("Security", "C5", "Security 5?", "answer", "Yes", "succeeded", 0.5, "run0"),
    ]
    assert (len(rows), sum(row[6] or 0 for row in rows[1:])) == (13, 3)
    assert book["Privacy"]["C7"].fill.fgColor.rgb == "FFFFF2CC"


@pytest.mark.parametrize("change", [bytes, strict])
def test_a_filled_workbook_can_be_filled_further(change):
    once = filled(change(ONE), lambda _: {"answer": "Yes"}, into="B")
    twice = filled(once, lambda _: {"answer": "No"}, into="C")
    assert read(twice, "q.xlsx").left_out == ("askq report", "askq report 2")
    assert written(read(twice, "q.xlsx"), "csv").endswith(b"Why?,Yes,No\r\n")
    assert b'<dimension ref="A1:C2"' in parts(twice)["xl/worksheets/sheet1.xml"]


@seeded
@given(visible)
def test_any_text_survives_as_text(text):
    xlsx = filled(ONE, lambda _: {"answer": text}, into="B")
    assert records(read(xlsx, "q.xlsx")) == [{"question": "Why?", "column_2": text}]


def test_a_new_cell_takes_its_place_and_its_columns_style_and_a_choice_its_type():
    def draw(book):
        sheet = book.add_worksheet()
        sheet.set_column("B:B", 20, book.add_format({"italic": True}))
        sheet.write_row("A1", ["question", "score", "old", "note"])
        sheet.write_row("A2", ["Why?", None, "stale", "last"])
        sheet.data_validation("B2", {"validate": "list", "source": [1, 2]})

    xlsx = patched(made(draw), (b'<c r="D2"', b"<c"))
    xlsx = filled(xlsx, lambda _: {"a": "2", "b": None}, into="a=B, b=C", overwrite=True)
    row = opened(xlsx).active[2]
    assert ([cell.value for cell in row], row[1].font.italic) == (["Why?", 2, None, "last"], True)


@pytest.mark.parametrize(
    ("formula", "is_stale"),
    [
        ("SUM('A b'!B:B)", True),
        ("SUM('A b:Z'!$B$2)", True),
        ("A2", True),
        ("COUNTA(Form[x])", True),
        ("'A b'!A2&B2&\"'A b'!B2\"", False),
    ],
)
def test_a_formula_keeps_its_saved_value_unless_it_depends_on_an_answer(formula, is_stale):
    def draw(book):
        form, other = book.add_worksheet("A b"), book.add_worksheet("Z")
        columns = [{"header": "question"}, {"header": "x"}]
        form.add_table("A1:B2", {"name": "Form", "columns": columns, "data": [["Why?"]]})
        other.write_formula("A1", formula, None, 7)
        other.write_formula("A2", "'A b'!B2", None, 7)

    book = opened(filled(made(draw), answers, into="B"))
    assert book["Z"]["A1"].value == (None if is_stale else 7)


def test_a_shared_formula_is_followed_row_by_row():
    xlsx = patched(
        workbook(A=[["question", "x", "y"], ["A?", "Yes", "=B2"], ["B?", None, "=B3"]]),
        (b"<f>B2</f><v>", b'<f t="shared" si="0" ref="C2:C3">B2</f><v>7'),
        (b"<f>B3</f><v>", b'<f t="shared" si="0"/><v>7'),
    )
    sheet = opened(filled(xlsx, answers, into="B"))["A"]
    assert (sheet["C2"].value, sheet["C3"].value) == (7, None)


def test_macros_are_kept_and_need_their_extension(tmp_path):
    def draw(book):
        book.add_worksheet().write_column("A1", ["question", "Why?"])
        book.add_vba_project(io.BytesIO(b"macros"), is_stream=True)

    xlsm = made(draw)
    assert parts(filled(xlsm, answers, into="B"))["xl/vbaProject.bin"] == b"macros"
    layout = read(xlsm, "q.xlsm", into="B").layout
    check_output(tmp_path / f"a{layout.suffix}", None, layout)
    with pytest.raises(SheetError, match=r"End the name with \.xlsm"):
        check_output(tmp_path / "a.xlsx", None, layout)
    with pytest.raises(SheetError, match=r"End the name with \.xlsx"):
        check_output(tmp_path / "a.xlsm", None)


def test_libreoffice_opens_it_recalculates_and_saves_no_change(tmp_path):
    need(shutil.which("soffice"), "LibreOffice")
    (tmp_path / "filled.xlsx").write_bytes(filled(VENDOR, answers, **BOTH))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    subprocess.run([*command, "filled.xlsx"], cwd=tmp_path, check=True, capture_output=True)
    saved = (tmp_path / "saved/filled.xlsx").read_bytes()

    book = opened(saved)
    assert [cell.value for cell in book["Start here"][1]] == [40, 4, "EUC5"]
    assert (book["Privacy"]["B5"].comment.text, book.sheetnames[-1]) == (
        "Include phones.",
        "askq report",
    )
    sheet = read(VENDOR, "q.xlsx", **BOTH)
    rows = {str(number): row for number, row in enumerate(sheet.rows())}
    review = read_back(io.BytesIO(saved), "a.xlsx", sheet.layout, ADDED, rows, original=VENDOR)
    assert review.doubts == []
    assert [seen.texts for seen in review.rows.values()] == list(map(answers, range(6)))


def test_the_report_never_takes_the_place_of_the_questions(tmp_path):
    (source := tmp_path / "a.report.xlsx").write_bytes(ONE)
    with pytest.raises(SheetError, match="is the file of questions"):
        check_output(tmp_path / "a.xlsx", source, read(ONE, "q.xlsx", into="B").layout)
