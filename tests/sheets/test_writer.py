import csv
import gc
import io
import json
import tempfile
from types import SimpleNamespace

import pytest

from askq.sheets import Layout, Row, Writer

from .files import cells_in, read, records, written

ONE = "question\nWhy?\n"
BARE = Layout("jsonl", ("question",))
VALUES = {"a": "007", "b": 3, "c": 0.00002, "d": True, "e": None, "f": ["é"], "g": {"v": 1}}


def last_row(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))[-1]


def test_added_values_keep_their_types_where_the_format_has_them():
    sheet = read(ONE)
    assert records(sheet, **VALUES) == [{"question": "Why?", **VALUES}]
    in_xlsx = [cell.value for cell in cells_in(written(sheet, "xlsx", **VALUES))[1]]
    assert in_xlsx == ["Why?", "007", 3, 0.00002, True, None, '["é"]', '{"v": 1}']
    in_csv = last_row(written(sheet, "csv", **VALUES))
    assert in_csv == ["Why?", "007", "3", "0.00002", "true", "", '["é"]', '{"v": 1}']


@pytest.mark.parametrize("answer", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "{=1}"])
def test_an_answer_never_becomes_a_formula(answer):
    cell = cells_in(written(read(ONE), "xlsx", answer=answer))[1][1]
    assert (cell.value, cell.data_type) == (answer, "s")
    assert last_row(written(read(ONE), "csv", answer=answer))[1][0] in "'{"
    assert records(read(ONE), answer=answer)[0]["answer"] == answer


@pytest.mark.parametrize(
    ("answer", "in_xlsx"), [("-5", -5), ("-0.25", -0.25), ("007", "007"), ("9" * 16, "9" * 16)]
)
def test_an_answer_that_is_a_number_stays_that_number(answer, in_xlsx):
    assert cells_in(written(read(ONE), "xlsx", answer=answer))[1][1].value == in_xlsx
    assert last_row(written(read(ONE), "csv", answer=answer))[1] == answer


def test_numbers_that_excel_would_spoil_are_text():
    row = cells_in(written(read(ONE), "xlsx", a=2**64, b=float("inf"), c=float("nan")))[1]
    assert [cell.value for cell in row[1:]] == [str(2**64), "inf", "nan"]


def test_added_columns_never_take_a_name_that_is_in_use():
    layout = Layout("csv", ("question", "Answer", "status", "askq_status"))
    writer = Writer(io.BytesIO(), "csv", layout, ["answer", "status", "reason", "reason"])
    assert writer.added == ["askq_answer", "askq_status_2", "reason", "askq_reason"]


@pytest.mark.parametrize("character", ["x", "🙂"])
def test_text_too_long_for_a_cell_says_that_it_was_cut(character):
    text = cells_in(written(read(ONE), "xlsx", answer=character * 40_000))[1][1].value
    assert text.endswith("all 40,000 characters]")
    assert len(text.encode("utf-16-le")) <= 2 * 32_767


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx", "json", "jsonl"])
def test_half_a_character_in_an_answer_loses_no_file(format):
    data = written(read(ONE), format, answer="\ud83d")
    assert "\\ud83d" in (cells_in(data)[1][1].value if format == "xlsx" else data.decode())


@pytest.mark.parametrize("format", ["csv", "tsv", "json", "jsonl"])
def test_text_formats_stream_to_anything_that_can_be_written_to(format):
    chunks = []
    Writer(SimpleNamespace(write=chunks.append), format, BARE, []).write(Row("Why?"), [])
    assert b"Why?" in b"".join(chunks)


def test_no_rows_is_still_json():
    file = io.BytesIO()
    Writer(file, "json", BARE, ["answer"]).close()
    assert json.loads(file.getvalue()) == []


def test_an_abandoned_workbook_leaves_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Writer(io.BytesIO(), "xlsx", BARE, []).write(Row("Why?"), [])
    gc.collect()
    assert list(tmp_path.iterdir()) == []
