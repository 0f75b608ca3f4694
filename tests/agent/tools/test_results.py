import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from askq.agent import Tool

SALES = pd.DataFrame({"city": ["Oslo", "Bern", "Oslo"], "n": [1, 2, 3]})


@dataclass
class Summary:
    total: object


class Polars:
    def to_dicts(self):
        return [{"a": 1}]


def read(result):
    said = Tool("t", "", {}, lambda: result).execute("")
    return json.loads(said, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (np.int64(3), 3),
        (np.arange(2000), [*range(2000)]),
        (np.array([[0.1, np.nan]], dtype="float32"), [[0.1, None]]),
        (np.array(["2026-01-02"], dtype="datetime64[ns]"), ["2026-01-02T00:00:00.000000000"]),
        (np.timedelta64(5, "ns"), "5 nanoseconds"),
        ({np.int64(1): np.True_, "x": [pd.NaT, pd.NA]}, {"1": True, "x": [None, None]}),
        (float("inf"), "Infinity"),
        (Summary(SALES.n.sum()), {"total": 6}),
        (pd.DataFrame({"n": range(100)}), [{"n": n} for n in range(100)]),
        (pd.DataFrame({"id": [2**60 + 1], "x": [0.5]}), [{"id": 2**60 + 1, "x": 0.5}]),
        (pd.DataFrame({"x": np.array([0.1], dtype="float32")}), [{"x": 0.1}]),
        (SALES.groupby("city").sum(), [{"city": "Bern", "n": 2}, {"city": "Oslo", "n": 4}]),
        (pd.DataFrame({"n": [1]}, index=[2026]), [{"index": 2026, "n": 1}]),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [["a", "a"], [1, 2]]),
        (SALES[:1].groupby("city").agg(["min"]), [{"city": "Oslo", "n min": 1}]),
        (SALES[:0], []),
        (SALES.n, [1, 2, 3]),
        (SALES.iloc[0], {"city": "Oslo", "n": 1}),
        (SALES.set_index("city").n, [["Oslo", 1], ["Bern", 2], ["Oslo", 3]]),
        (SALES.city.unique(), ["Oslo", "Bern"]),
        (SALES.columns, ["city", "n"]),
        (pd.Series(pd.to_datetime(["2026-01-02", None])), ["2026-01-02T00:00:00", None]),
        (Polars(), [{"a": 1}]),
    ],
)
def test_arrays_and_tables_arrive_whole_as_plain_json(result, expected):
    assert repr(read(result)) == repr(expected)


def test_database_rows_keep_their_columns():
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        assert read(db.execute("select 1 as a").fetchall()) == [{"a": 1}]
