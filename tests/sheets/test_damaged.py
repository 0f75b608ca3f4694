"""A damaged file gives rows or a clear refusal. Raise ROUNDS to search for longer."""

import io
import json
import random
import re
import zipfile
from datetime import date

import pytest

from askq.documents.formats import read_passages
from askq.documents.passages import Unreadable
from askq.sheets import SheetError

from .files import read, records, written
from .forms import filled, made, parts

ROUNDS = 150

ROWS = [{"id": 1, "question": 'Why "é"?\n', "x": [1.5e3, {"a": None}]}, {"question": "😀, or?"}]
TEXTS = {
    "q.csv": '\ufeffTitle\n\nid,question,x\r\n1,"Why, ""é""?\n",007\n2,How?,\n',
    "q.tsv": 'sep=\t\nid\tquestion\tx\n1\t"Emma" is by?\t=1\n',
    "q.json": json.dumps({"tags": [], "questions": ROWS, "v": {"a": -1}}, indent=1),
    "q.jsonl": "\n".join(
        map(json.dumps, [*ROWS, {"question": [{"role": "user", "content": "a"}]}])
    ),
}
MARKS = [*'"\\,;\t\r\n\0[]{}:<>/&', "\\ud83d", "NaN", "1e999", "null", "question", "😀"]
VALUES = [
    *("", "0", "-1", "1.5", "99999999999", "1e999", "nan", "9" * 400, "x", "true", "A0", "B2"),
    *("XFD1048576", "A1:XFD1048576", "C:C", "s", "d", "b", "e", "str", "list", "whole", "../.."),
    *("[h]", "0;;", "# ?/0", "E+", "_xD800_", "rId1", "2026-13-01", "12:00", "PT1H", "Form!A:A"),
]


def _draw(book):
    sheet, look = book.add_worksheet("Form"), book.add_format
    sheet.write_row("A1", ["x", "question", "answer"], look({"bold": True}))
    sheet.merge_range("A2:A3", "Loans", look())
    sheet.write_rich_string("B2", "Is it 10", look({"font_script": 1}), "6", "?")
    sheet.write_column("B3", ["Why?", "When?", "How much?", "Sure?", "Sum?"])
    sheet.write("A4", date(2026, 3, 2), look({"num_format": "d/m/yy h:mm"}))
    sheet.write("A5", -1250.5, look({"num_format": '"€"#,##0.00;(0)', "font_strikeout": True}))
    sheet.write("A6", True)
    sheet.write_formula("A7", "=COUNTA(C2:C6)", None, 2)
    sheet.set_column("D:E", options={"hidden": True})
    sheet.data_validation("C2:C4", {"validate": "list", "source": "=Choices"})
    sheet.data_validation("C5", {"validate": "integer", "criteria": ">", "value": 3})
    book.add_worksheet("Lists").add_table("A1:A3", {"data": [["Yes"], ["No"]]})
    book.define_name("Choices", "=Lists!$A$2:$A$3")


XLSX = made(_draw)


def damaged(rng, data):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        end = at + rng.choice([0, 0, 1, 1, 5, 40, len(data)])
        new = rng.choice([b"", rng.randbytes(1), rng.choice(MARKS).encode(), data[at:end] * 2])
        data = data[:at] + new + data[end:]
    return data


def damaged_workbook(rng):
    """Mostly in ways that leave it a zip of XML, so that the damage gets past those."""
    if rng.random() < 0.1:
        return damaged(rng, XLSX)
    contents = {name: data for name, data in parts(XLSX).items() if not re.search("the|doc", name)}
    for _ in range(rng.randint(1, 3)):
        name = rng.choice([*contents, *["xl/worksheets/sheet1.xml"] * 6])
        data, kind = contents[name], rng.random()
        spots = (
            rb'(?<==")[^"]*|(?<=>)[^<]+'
            if kind < 0.6
            else rb'<(\w+)\b[^>]*(/>|>.*?</\1>)| \w+="[^"]*"'
        )
        start = data.find(b">", data.find(b"?>") + 2)
        if kind > 0.9 or not (found := [*re.compile(spots).finditer(data, start)]):
            contents[name] = damaged(rng, data)
        else:
            spot = rng.choice(found)
            new = rng.choice(VALUES).encode() if kind < 0.6 else spot[0] * rng.choice([0, 0, 2])
            contents[name] = data[: spot.start()] + new + data[spot.end() :]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for name, data in contents.items():
            target.writestr(name, data)
    return file.getvalue()


def is_read(rng, name):
    """Whatever is read can be written too, since by then it has been paid for."""
    is_workbook = name == "q.xlsx"
    data = damaged_workbook(rng) if is_workbook else damaged(rng, TEXTS[name].encode())
    choices = [{}, {"template": "{question} {x}", "expected": "id" if not is_workbook else "x"}]
    options = rng.choice([*choices, {"column": "B", **({"into": "C"} if is_workbook else {})}])
    try:
        sheet = read(data, name, **options)
    except SheetError as error:
        assert name in str(error) and "\n" in str(error)
        return False
    assert sheet.count == len(records(sheet))
    if "into" in options:
        filled(data, lambda _: {"answer": "Yes"}, report=True, **options)
    else:
        written(sheet, rng.choice(["csv"] * 9 + ["xlsx"]))
    return True


def is_read_as_a_document(rng, path):
    path.write_bytes(damaged_workbook(rng))
    try:
        return all(passage.text.encode() for passage in read_passages(path, ".xlsx"))
    except Unreadable:
        return False


@pytest.mark.parametrize("name", [*TEXTS, "q.xlsx"])
def test_a_file_of_questions(name):
    assert {is_read(random.Random(seed), name) for seed in range(ROUNDS)} == {True, False}


def test_a_workbook_among_documents(tmp_path):
    rngs = map(random.Random, range(ROUNDS))
    assert {is_read_as_a_document(rng, tmp_path / "a.xlsx") for rng in rngs} == {True, False}


def outcome(data):
    try:
        return records(read(data, "q.json"))
    except SheetError as error:
        return re.sub("near .*: ", "", str(error))


def test_json_is_read_alike_wherever_its_pieces_end(monkeypatch):
    for rng in map(random.Random, range(ROUNDS)):
        data = damaged(rng, rng.choice([TEXTS["q.json"], json.dumps(ROWS)]).encode())
        whole = outcome(data)
        with monkeypatch.context() as patch:
            patch.setattr("askq.sheets.formats.text._PIECE_CHARS", rng.randint(1, 30))
            assert outcome(data) == whole or "UTF-8" in whole
        if isinstance(whole, list):
            json.loads(data, strict=False)
