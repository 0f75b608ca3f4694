"""The Python client, against the real service."""

import csv
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from askq.api import AskqError, AsyncClient, Client, Paused, bodies
from askq.api.client import options
from tests.api.serving import serve
from tests.model_server import error, standard_answer, standard_question
from tests.stack import free_port, until

ROOT = Path(__file__).parents[2]


@pytest.fixture
def client(service):
    with Client(service.url, service.token) as client:
        yield client


def test_question_is_followed_and_continued(client, model):
    model.script("next", "Line\u2028break")
    run = client.submit(standard_question(2))
    assert [step.kind for step in client.steps(run)][-3:] == ["tool", "reply", "end"]
    assert client.wait(run).answer == standard_answer(2)
    *_, end = client.steps(client.submit("next", previous_run_id=run.id))
    assert end.answer == "Line\u2028break"


def test_file_is_answered_retried_exported_and_deleted(client, model, tmp_path):
    class Ticket(BaseModel):
        kind: Literal["bug", "other"]

    (tmp_path / "t.csv").write_text("id,label\n1,bug\n2,other\n")
    model.script(re.compile("other"), error(400, "maximum context length"))
    template = 'Call final_answer {"kind": "{label}"}'
    given = {"template": template, "expected": "label", "schema": Ticket, "price": (1, 2)}
    batch = client.wait(client.submit_file(tmp_path / "t.csv", **given))
    assert [run.row for run in client.runs(batch, status="failed")] == [2]
    model.reset()
    assert client.wait(client.retry(batch, reason="context_overflow", timeout=9)).correct == 2
    client.export(batch, tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["kind"] for row in rows] == ["bug", "other"]
    client.delete(batch)
    with pytest.raises(AskqError, match="There is no run or batch") as refused:
        client.get_batch(batch.id)
    assert refused.value.status == 404


async def test_results_come_as_they_finish_and_each_once(service, model):
    model.configure(hold=True, hold_from_turn=1)
    async with AsyncClient(service.url, service.token) as client:
        batch = await client.submit_batch([*map(standard_question, range(2)), "quick"])
        results = client.results(batch)
        assert (await anext(results)).answer == "Answer to: quick"
        with pytest.raises(TimeoutError):
            await client.wait(batch, 0.05)
        await client.cancel(await anext(client.runs(batch)))
        await client.cancel(batch)
        assert [(run.row, run.status) async for run in results] == [
            (1, "cancelled"),
            (2, "cancelled"),
        ]


def test_waiting_on_a_paused_batch_says_why(client, monkeypatch):
    monkeypatch.setattr("askq.api.client.asynchronous.LOOK_AGAIN_S", 0.2)
    run = client.submit("a", max_cost=0)
    batch = client.get_batch(run.batch_id)
    for wait in (
        lambda: client.wait(run),
        lambda: client.wait(batch),
        lambda: list(client.steps(run)),
        lambda: list(client.results(batch)),
    ):
        with pytest.raises(Paused, match=r"paused \(spend_cap\)"):
            wait()
    assert client.wait(client.resume(batch, max_cost=1)).status == "finished"


def test_batches_are_listed_sampled_and_scored_and_a_set_is_read(client, tmp_path, monkeypatch):
    monkeypatch.setattr("askq.api.client.asynchronous.PAGE_ITEMS", 1)
    assert [agent.name for agent in client.list_agents()] == ["default"]
    (tmp_path / "a.md").write_text("We close at noon.")
    documents = client.upload_documents("hours", tmp_path / "a.md")
    assert [each.text for each in client.passages(documents, "a.md")] == ["We close at noon."]
    (tmp_path / "t.csv").write_text("q\nWhy?\n")
    grid = client.submit_file(tmp_path / "t.csv", ask={"a": "{q}", "b": "{a}"})
    assert [run.column for run in client.runs(grid, column="b")] == ["b"]
    job = {"questions": [*"abc"], "expected": [*"abc"], "sample": 1}
    batch = client.submit_batch(**job, max_cost=0)
    client.forecast(client.sample(batch, 2, max_cost=1))
    assert client.get_batch(batch).counts["succeeded"] == client.get_score(batch).scored == 2
    assert client.submit_batch(**job, fresh_settings=True).max_cost is None
    assert [each.id for each in client.batches()] == [batch.id, grid.id]


@pytest.mark.parametrize(
    ("body", "keywords", "given_otherwise"),
    [
        (bodies.NewRun, options.RunOptions, {"question"}),
        (bodies.NewBatch, options.BatchOptions, {"questions"}),
        (bodies.Upload, options.FileOptions, {"file", "files", "dry_run"}),
        (bodies.RedoRows, options.RedoOptions, set()),
    ],
)
def test_every_field_of_a_request_is_a_keyword(body, keywords, given_otherwise):
    fields = {*body.model_json_schema()["properties"]}
    assert fields - keywords.__optional_keys__ == given_otherwise


def test_both_clients_have_the_same_methods():
    assert [name for name in dir(AsyncClient) if name[0] != "_" and name not in dir(Client)] == []


def test_mistakes_are_named(service, client):
    with pytest.raises(AskqError, match="max_cots: there is no such field"):
        client.submit("a", max_cots=1)
    with pytest.raises(TypeError, match="submit_file"):
        client.submit_batch("questions.csv")
    with Client(service.url, "wrong") as stranger, pytest.raises(AskqError, match="token"):
        stranger.submit("a")
    nowhere = Client(f"http://127.0.0.1:{free_port()}", "t", patience_s=0)
    with nowhere, pytest.raises(AskqError, match="No answer from askq"):
        nowhere.submit("a")


def test_submission_whose_reply_is_lost_is_made_once(crew, redis):
    with serve(crew.askq) as service, Client(service.url, service.token) as client:
        client.submit("first")
        # The service gives up on a frozen Redis, which carries out what it was sent on waking.
        redis.process.send_signal(signal.SIGSTOP)
        with ThreadPoolExecutor() as threads:
            submitting = threads.submit(client.submit_batch, ["a", "b"])
            service.get("/healthz", 503)
            until(lambda: service.command.descendants())[0].kill()
            redis.process.send_signal(signal.SIGCONT)
            assert submitting.result().total == 2
        assert len(service.get("/api/batches")["items"]) == 2


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_manuals_client_code_runs_and_imports_no_server(service, tmp_path, page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    code = "".join(block for block in blocks if "askq.api" in block)
    code += "import sys; assert not {'fastapi', 'redis', 'celery'} & {*sys.modules}"
    (tmp_path / "questions.csv").write_text("question\nWhy?\n")
    env = {"ASKQ_URL": service.url, "ASKQ_TOKEN": service.token}
    words = [sys.executable, "-W", "error", "-c", code]
    done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Answer to:" in done.stdout
