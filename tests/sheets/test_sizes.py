"""A file that is past a limit is refused before it has taken much memory."""

import io
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .files import questions, refusal
from .forms import made, patched

MANY = 400_000


@pytest.mark.parametrize(
    ("name", "start", "piece", "end", "problem"),
    [
        ("q.json", "[", "{},", "{}]", "item 101 is past the limit"),
        ("q.json", '{"data": [', "{},", "{}]}", "item 101 is past the limit"),
        ("q.json", '[\n{"q": [', "{},", "{}]}]", "line 2 has a row over the limit"),
        ("q.jsonl", '{"q": [', "{},", "{}]}", "line 1 has a row over the limit"),
        ("q.jsonl", '{"', "ab ", '": 1}', "has a column's name of over"),
        ("q.csv", "", "ab,", "\n1", "line 1 is over the limit of 2,000 columns"),
        ("q.csv", "q,id\n", '"ab\n",', "1", "line 2 is over the limit of 2,000 columns"),
        ("q.tsv", "q\tid\n", 'a"b\t', "1", "line 2 is over the limit of 2,000 columns"),
        ("q.csv", "", "ab ", ",question\n1,2", "has a column's name of over"),
    ],
)
def test_text_is_refused_unparsed(monkeypatch, name, start, piece, end, problem):
    monkeypatch.setattr("askq.sheets.formats.json_files.MAX_ROWS", 100)
    monkeypatch.setattr("askq.sheets.formats.json_text.MAX_ROW_VALUES", 100)
    data = (start + piece * MANY + end).encode()
    tracemalloc.start()
    try:
        assert problem in refusal(data, name)
        assert tracemalloc.get_traced_memory()[1] < 12 * len(data)
    finally:
        tracemalloc.stop()


def test_separators_inside_a_value_count_for_nothing(monkeypatch):
    monkeypatch.setattr("askq.sheets.formats.json_text.MAX_ROW_VALUES", 100)
    long = 'a,"[{' * 20_000
    quoted = long.replace('"', '""')
    assert questions(f'id, question\n1, "{quoted}\n{quoted}"\n') == [f"{long}\n{long}"]
    assert questions(f"question\n{long}\n") == [long]
    assert (
        questions(json.dumps([long]), "q.json") == questions(json.dumps(long), "q.jsonl") == [long]
    )


@pytest.mark.parametrize(
    ("limit", "before", "piece"),
    [
        ("office.package.MAX_NODES", b"</row>", b"<c/>"),
        ("office.package.MAX_NODES", b"</workbook>", b"<x/>"),
        ("office.cells.MAX_STYLES", b"</cellXfs>", b"<xf/>"),
        ("office.cells.MAX_TEXT_BYTES", b"</sst>", b"<si/>"),
        ("sheets.workbook.worksheet.MAX_AREAS", b"</worksheet>", b'<mergeCell ref="C5:D6"/>'),
        ("sheets.workbook.worksheet.MAX_ROW_BYTES", b"</row>", b'<c t="s"><v>1</v></c>'),
    ],
)
def test_a_workbook_is_refused_for_too_much_of_anything(monkeypatch, limit, before, piece):
    xlsx = made(lambda book: book.add_worksheet().write_column("A1", ["question", "Why?"]))
    monkeypatch.setattr(f"askq.{limit}", 10_000)
    assert questions(patched(xlsx, (b"</sheetData>", b"<x/>" * 50_000 + b"</sheetData>")), "q.xlsx")
    assert "is too large" in refusal(patched(xlsx, (before, piece * 40_000 + before)), "q.xlsx")


def test_parquet_is_measured_unpacked(monkeypatch):
    monkeypatch.setattr("askq.sheets.frames.parquet.MAX_PARQUET_BYTES", 100_000)
    pq.write_table(pa.table({"question": ["a" * 1000] * 1000}), file := io.BytesIO())
    assert "is over the limit" in refusal(file.getvalue(), "q.parquet")
