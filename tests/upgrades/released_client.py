"""A program written against the release: python released_client.py, with ASKQ_URL and ASKQ_TOKEN.

It runs on the release's own code, so it imports nothing of the tests'.
"""

import csv
import os
from pathlib import Path

import askq.api
from askq.api import AskqError, Client, Paused

assert Path(askq.api.__file__).is_relative_to(os.environ["PYTHONPATH"])
SUM, ANSWER = "What is 1 plus 17, times 3?", "The answer is 54."


def raised(kind, function, *arguments):
    try:
        function(*arguments)
    except kind as error:
        return error
    raise AssertionError(f"{function.__name__} did not raise {kind.__name__}")


with Client() as client:
    run = client.submit(SUM, critique=False, idempotency_key="first")
    assert [step.kind for step in client.steps(run)] == ["reply", "tool"] * 2 + ["reply", "end"]
    assert client.wait(run).answer == client.get_run(run.id).answer == ANSWER
    assert client.submit(SUM, critique=False, idempotency_key="first").id == run.id
    assert client.wait(client.submit("And?", previous_run_id=run.id)).answer == "Answer to: And?"

    *_, failed, _, end = client.steps(client.submit('Call calculate {"expression": "1/0"}'))
    assert (failed.failed, end.status) == (True, "succeeded")

    money = {"price": (1, 100), "max_output_tokens": 20, "max_cost": 0.0001}
    batch = client.submit_batch([SUM, "Loop 3 times", "Never"], max_iterations=3, **money)
    assert raised(Paused, client.wait, batch).batch.reason == "spend_cap"
    assert client.pause(batch).status == "paused"
    assert client.cancel([*client.runs(batch)][2]).status == "cancelled"
    ended = sorted((r.row, r.status) for r in client.results(client.resume(batch, max_cost=1)))
    assert ended == [(1, "succeeded"), (2, "stopped"), (3, "cancelled")]
    batch = client.wait(client.retry(batch, reason="max_iterations", max_iterations=9))
    assert [run.answer for run in client.runs(batch, status="succeeded")] == [
        ANSWER,
        "Looped 3 times.",
    ]
    assert [*client.steps([*client.runs(batch)][1])][-1].status == "succeeded"

    Path("t.csv").write_text("id,label\n1,bug\n2,other\n")
    template = 'Call final_answer {"kind": "{label}"}'
    batch = client.submit_file("t.csv", template=template, expected="label", fields="kind: str")
    assert client.wait(batch).correct == 2
    client.export(batch, "out.csv")
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [row["kind"] for row in rows] == ["bug", "other"]
    client.delete(batch)
    assert raised(AskqError, client.get_batch, batch.id).status == 404
