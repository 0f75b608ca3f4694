import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from askq.sheets import SheetError

from .files import read, records, written

FORMATS = ["csv", "tsv", "xlsx", "json", "jsonl"]
AWKWARD = [*',;\t|"\r\n \0=-#\\{}[]:\ufeff\u2028é🙂', "question", "text", "007", "_x000D_", "sep="]

seeded = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
texts = st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join)
visible = texts.filter(str.strip)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("vx"), inner),
    max_leaves=4,
)


def tables(cells):
    row = st.tuples(cells, visible, cells).map(
        lambda row: dict(zip(("id", "question", "note"), row, strict=True))
    )
    return st.lists(row, min_size=1, max_size=4)


@pytest.mark.parametrize("format", FORMATS)
@seeded
@given(tables(visible))
def test_text_survives_every_format(format, table):
    sheet = read(written(read(json.dumps(table), "q.json"), format), f"q.{format}")
    assert records(sheet) == table
    assert [row.question for row in sheet.rows()] == [row["question"].strip() for row in table]


@seeded
@given(tables(values))
def test_any_json_value_survives_json_and_can_be_written_to_any_format(table):
    sheet = read(json.dumps(table), "q.json")
    assert json.dumps(records(sheet)) == json.dumps(table)
    for format in FORMATS:
        assert read(written(sheet, format), f"q.{format}").count == len(table)


@settings(seeded, max_examples=150)
@given(st.lists(texts, max_size=5).map("\n".join))
def test_any_text_is_read_or_refused_with_a_message(text):
    for name in ("q.csv", "q.tsv", "q.json", "q.jsonl", "-"):
        with suppress(SheetError):
            sheet = read(text, name)
            assert len(records(sheet)) == sheet.count
