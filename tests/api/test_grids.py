"""A grid's sample and scores, through the client."""

import pytest

from askq.api import AskqError, Client

JOB = """
[columns.a]
ask = "A {x}"
expected = "right"

[columns.b]
ask = "B {a}"
when = "x < 5"
expected = "wrong"
"""


def test_a_grid_is_forecast_and_scored_by_column(service, tmp_path):
    rows, job = tmp_path / "rows.csv", tmp_path / "job.toml"
    rows.write_text("x,right,wrong\n" + "".join(f"{n},Answer to: A {n},no\n" for n in range(10)))
    job.write_text(JOB)
    with Client(service.url, service.token) as client:
        batch = client.submit_file(rows, job=job, sample=2)
        forecast = client.forecast(batch)
        assert [run.row for run in client.runs(batch, show="sample")] == [9, 10, 17, 18]
        a, b = forecast.columns
        assert (forecast.rows, forecast.waves, a.cells_left) == (10, 2, (8, 8))
        assert b.cells_left.low <= 4 <= b.cells_left.high
        batch = client.wait(client.resume(batch))
        assert forecast.cost_usd.low < batch.cost_usd < forecast.cost_usd.high

        with pytest.raises(AskqError, match="one of: a, b"):
            client.score(batch)
        scores = [client.score(batch, column=name) for name in "ab"]
        assert [(each.correct, each.expected) for each in scores] == [(10, 10), (0, 5)]
        other = client.wait(client.submit_file(rows, job=job, fresh=True))
        assert client.compare(batch, other, column="b").paired == 5
