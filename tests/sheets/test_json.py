import json

import pytest

from .files import questions, read, records, refusal


@pytest.mark.parametrize("name", ["q.json", "q.JSONL", "-"])
@pytest.mark.parametrize(
    "text",
    [
        '[{"question": "a"}, {"question": "b"}]',
        '\ufeff[\r\n {"question": "a"},\r\n "b", null, {}]\r\n',
        '["a", "b"]',
        '{"question": "a"}\n\n{"question": "b"}',
        '{\n"version": 1, "data": [{"prompt": "a"}, {"prompt": "b"}]}',
        '{\n"tags": [], "questions": ["a", "b"]}',
    ],
)
def test_every_usual_shape_is_read_under_either_name(text, name):
    assert questions(text, name) == ["a", "b"]


def test_a_lone_object_is_one_row():
    assert questions('{"question": "a", "tags": ["x"]}', "q.json") == ["a"]


def test_values_keep_their_types_and_missing_keys_stay_missing():
    items = [
        {"question": "a", "id": "007", "n": 2**70, "more": {"v": {}, "x": [1.5, None]}},
        {"question": 0, "id": None, "more": {}},
        {"question": False, "late": []},
        {"id": 0},
    ]
    assert json.dumps(records(read(json.dumps(items), "q.json"))) == json.dumps(items)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"question": "b",}', "is not valid JSON at column"),
        ('{"question": "b", "question": "c"}', 'has the key "question" twice'),
        ("[1]", "is neither an object nor text"),
        ('{"question": "\\ud83d"}', "has half of a character"),
        ('{"question": "b", "\\ud83d": 1}', "has half of a character"),
        ('{"n": ' + "9" * 5000 + "}", "has a number"),
        ('{"a": ' + "[" * 64 + "]" * 64 + "}", "is nested"),
        ("[" * 100_000, "is nested"),
        (json.dumps(dict.fromkeys(range(2001))), "brings the keys"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_record_is_named_by_its_line(line, problem):
    assert f"q.jsonl, line 3 {problem}" in refusal(f'{{"question": "a"}}\n\n{line}\n', "q.jsonl")


def test_a_bad_document_says_where_or_what_shape_is_wanted():
    assert "line 3 is not valid JSON" in refusal('[\n"a",\n// b\n]', "q.json")
    assert "one list of questions" in refusal('{"a": [], "b": []}', "q.json")


def test_nan_is_a_missing_value_and_what_is_written_is_valid():
    text = '{"question": "a", "gold": NaN}\n{"question": NaN, "gold": Infinity}\n'
    sheet = read(text, "q.jsonl", expected="gold")
    assert [(row.question, row.expected) for row in sheet.rows()] == [("a", None), ("", "inf")]
    assert records(sheet, n=[float("nan")]) == [
        {"question": "a", "gold": None, "n": [None]},
        {"question": None, "gold": "Infinity", "n": [None]},
    ]
