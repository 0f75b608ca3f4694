"""`askq.local.run` gives back the kind of thing that it was given."""

import datetime
import re

import pandas as pd
import polars as pl
import pytest

from askq.local import run
from askq.sheets.frames import frames
from tests.model_server import drop

PROGRAM = """
import pandas as pd, polars as pl
from askq.local import Paused, run

df = pd.DataFrame({"text": ["a", None, "c"], "n": pd.array([1, None, 3], "Int32")}, list("zzx"))
try:
    run(df, price=(1, 1000), max_output_tokens=10, max_cost=0.015, concurrency=1)
except Paused as pause:
    assert "max_cost=" in str(pause), pause
    assert pause.rows["status"].dropna().tolist() == ["succeeded", "queued"]
else:
    raise AssertionError("it did not pause")
done = run(df, max_cost=1)
pd.testing.assert_frame_equal(done[["text", "n"]], df)
assert done["answer"].fillna("").tolist() == ["Answer to: a", "", "Answer to: c"]
assert str(done["tokens"].dtype) == "Int64"

scored = run(pl.DataFrame({"text": ["c", "a"], "n": [3, 1]}), scorer=lambda a, e, row: row["n"] / 4)
assert scored.select("answer", "score").rows() == [("Answer to: c", 0.75), ("Answer to: a", 0.25)]
assert [row["answer"] for row in run(["a", "c"])] == ["Answer to: a", "Answer to: c"]

run(["a"], approve="calculate")
try:
    run(["a"])
except ValueError as error:
    assert "approve=" in str(error), error
else:
    raise AssertionError("it dropped the approval")
run(["a"], approve="")
run(["a"])
"""


def test_frames_and_lists_come_back_with_answers_and_share_them(askq, model):
    done = askq.python(PROGRAM)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert done.stderr.count("Costs are at") == 1, "only at the cap"
    assert model.stats().calls == 2


def test_what_lost_calls_may_have_cost_is_told_apart(askq, model):
    model.script("q", drop(), "Yes.")
    money = "price=(0, 10_000), max_output_tokens=900, max_cost=50"
    program = f"from askq.local import run; run(['q'], {money})"
    said = askq.python(program).stderr
    assert re.search(r"1 succeeded. \$0.\d+, and up to \$9.00 on lost calls", said), said
    assert not re.search(r"\$9.\d\d *]", said), "nor does the bar show it as spent"


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        (pd.DataFrame({"a": [1], "b": [2]}), {}, "Name one with column="),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "two columns of one name"),
        (["q"], {"timeout": 0}, "timeout"),
        (["q"], {"max_costs": 1}, "no keyword 'max_costs'"),
        (["q"], {"scorer": len}, "must be a function like"),
        ([], {}, "no questions"),
        (pl.LazyFrame({"q": [1]}), {}, "no LazyFrame"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(data, options, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, TypeError), match=said):
        run(data, **options)
    assert [*tmp_path.iterdir()] == []


def test_a_frames_values_are_asked_as_a_person_reads_them():
    when = datetime.datetime(2026, 1, 2, 3, 4)
    frame = pd.DataFrame({7: [when, pd.NaT], "f": [0.5, float("nan")], "tags": [["a"], None]})
    assert [*frames.json_rows(frame)] == [
        {"7": "2026-01-02T03:04:00", "f": 0.5, "tags": ["a"]},
        {"7": None, "f": None, "tags": None},
    ]
