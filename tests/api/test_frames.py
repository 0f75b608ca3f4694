"""Frames, Parquet, names and ids through the client."""

import datetime
import decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from askq.api import Client


def test_a_frame_goes_in_and_a_table_comes_out_by_name(service):
    frame = pd.DataFrame({"text": ["a", "b"], "gold": ["Answer to: Say a", "x"]})
    with Client(service.url, service.token) as client:
        batch = client.submit_batch(frame, template="Say {text}", expected="gold", name="tiny")
        assert client.wait("tiny").id == batch.id
        assert client.table("tiny")["correct"].tolist() == [True, False]
        assert client.table(batch.id, "polars")["text"].to_list() == ["a", "b"]
        [first, _] = client.runs(batch.id)
        assert [step.kind for step in client.steps(first.id)] == ["reply", "end"]
        assert client.cancel(first.id).row == 1
        assert client.score("tiny", expected="text", answer_pattern=r"\w$").correct == 2
        assert client.compare("tiny", batch).changed == 0


def test_parquet_comes_back_with_its_own_types(service, tmp_path):
    when = datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC)
    columns = {"question": ["a", None, "c"], "n": pa.array([1, None, 3], pa.int8())}
    table = pa.table(
        columns | {"at": [when, None, when], "sum": [decimal.Decimal("1.10"), None, None]}
    )
    pq.write_table(table, tmp_path / "q.parquet")
    with Client(service.url, service.token) as client:
        client.export(
            client.wait(client.submit_file(tmp_path / "q.parquet")), tmp_path / "a.parquet"
        )
    answered = pq.read_table(tmp_path / "a.parquet")
    assert answered.select(table.column_names).equals(table.take([0, 2]))
    assert answered["answer"].to_pylist() == ["Answer to: a", "Answer to: c"]
