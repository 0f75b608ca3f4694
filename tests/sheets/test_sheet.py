import io
import subprocess
import sys

import pytest

from askq.sheets import MAX_QUESTION_BYTES, Layout, Row, read_sheet

from .files import questions, read, refusal


@pytest.mark.parametrize("name", ["q.txt", "-", "questions"])
def test_plain_text_is_a_question_a_line(name):
    sheet = read('Define: prompt, query\r\n\n "Emma" by? \n[1] Why?', name)
    assert sheet.layout == Layout("csv", ("question",))
    assert list(sheet.rows()) == [Row("Define: prompt, query"), Row('"Emma" by?'), Row("[1] Why?")]


@pytest.mark.parametrize(
    "text", ["\nQuestion\nWhy?\n", "id,question\n1,Why?\n", "id\tprompt\n1\tWhy?\n"]
)
def test_a_header_that_is_piped_in_is_not_asked(text):
    assert questions(text, "-") == ["Why?"]


@pytest.mark.parametrize("name", ["q.csv", "q.tsv", "q.json", "q.jsonl", "q.txt", "-"])
@pytest.mark.parametrize("text", ["", "\ufeff\r\n \n"])
def test_an_empty_file_is_refused(name, text):
    assert "has no questions" in refusal(text, name)


def test_what_cannot_be_questions_is_refused():
    assert "has no questions" in refusal("id,question\n")
    assert "empty in every one" in refusal("id,question\n1,\n")
    assert "code fence" in refusal("```\nWhy?\n```\n", "q.txt")
    assert "Save it as .csv" in refusal("x", "q.xls")


def test_the_file_stays_open_and_is_not_needed_again():
    file = io.BytesIO(b"question\n" + b"".join(b"%0100d\n" % n for n in range(3000)))
    sheet = read_sheet(file, "q.csv")
    assert not file.closed
    file.close()
    pairs = zip(sheet.rows(), sheet.rows(), strict=True)
    assert [(int(a.question), int(b.question)) for a, b in pairs] == [(n, n) for n in range(3000)]


def test_the_question_is_stored_once():
    assert "Why?" not in next(read("id,question\n1,Why?\n").rows()).cells


@pytest.mark.parametrize("name", ["q.csv", "q.txt"])
def test_a_question_may_reach_the_limit_in_bytes_but_not_pass_it(name):
    longest = "é" * (MAX_QUESTION_BYTES // 2)
    assert questions(f"question\n{longest}\n", name) == [longest]
    assert "line 3 has a question over the limit" in refusal(f"question\na\n{longest}?\n", name)


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_ROWS", 1), ("MAX_COLUMNS", 2), ("MAX_ROW_BYTES", 12), ("MAX_TOTAL_BYTES", 12)],
)
def test_a_limit_names_the_row_that_passes_it(monkeypatch, limit, value):
    monkeypatch.setattr(f"askq.sheets.sheet.{limit}", value)
    message = refusal("id,question,\n1,a,\n2,b,longer\n")
    assert "line 3" in message
    assert f"limit of {value} " in message


def test_importing_loads_no_spreadsheet_library():
    code = "import sys, askq.sheets; assert not {'openpyxl', 'xlsxwriter'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
