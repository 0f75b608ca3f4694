"""A job file that is sent to the service is held to all that a request is."""

import json

import pytest

from askq.api import Client
from tests.api.serving import serve
from tests.stack import Askq

ROWS = b"id,body\n1,It broke\n2,Why?\n"
FIRST = '[columns.a]\nask = "{body}"\n'
SECOND = '[columns.b]\nask = "Shorten {a}"\n'


@pytest.fixture(scope="module")
def strict(_service, tmp_path_factory):
    limits = ("--ceiling", "max_cost=5", "--ceiling", "timeout=60", "--allow-models", "one,two")
    with (
        Askq(tmp_path_factory.mktemp("strict"), warm=True, ASKQ_REDIS=_service.redis.url) as askq,
        serve(askq, *limits) as service,
    ):
        yield service


def send(service, status, **form):
    form = {"dry_run": "true"} | form
    return service.call("POST", "/api/batches", status, data=form, files={"file": ("t.csv", ROWS)})


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ('model = "dear"', 403, "does not allow"),
        ("timeout = 61", 403, "at most 60"),
        ("price = [0, 0]", 403, "sets no price"),
        ('params = { base_url = "x" }', 422, "only in the worker's agents file"),
        ('schema.properties.b = { type = "string", pattern = "a+" }', 422, "not taken over HTTP"),
        ('schema = "answer.json"', 422, "names no file"),
        ('tools = "tools.py"', 422, "tools"),
        *(
            (f'{key} = "x"', 422, key)
            for key in ("docs", "agents", "mcp", "scorer", "attach_root", "redis", "webhook", "out")
        ),
        ("keep_days = 9", 422, "keep_days"),
        ("max_cost = 6", None, "max_cost"),
    ],
)
def test_neither_the_top_nor_a_column_gets_round_a_rule(strict, line, status, said):
    assert said in send(strict, status or 403, job=f"{line}\n{SECOND}{FIRST}")["detail"]
    detail = send(strict, status or 422, job=f"{FIRST}{SECOND}{line}")["detail"]
    assert detail.startswith("`job`, line 5: ")
    assert said in detail


def test_a_path_is_not_read(strict, tmp_path):
    (path := tmp_path / "job.toml").write_text(FIRST)
    assert "not its name" in send(strict, 422, job=str(path))["detail"]


def test_what_a_job_leaves_out_is_lowered_to_the_ceilings(strict, service):
    job = f'name = "mine"\n{FIRST}{SECOND}model = "two"'
    batch = send(strict, 202, job=job, dry_run="")
    assert (batch["max_cost"], batch["settings"]["timeout"], batch["total"]) == (5, 60, 4)
    stored = service.redis.client.hget(f"askq:{batch['id']}", "columns")
    assert [each["settings"]["model"] for each in json.loads(stored)] == ["one", "two"]
    assert strict.get("/api/batches/mine")["id"] == batch["id"]


def test_the_client_sends_a_job_files_text(service, tmp_path):
    (rows := tmp_path / "t.csv").write_bytes(ROWS)
    (job := tmp_path / "job.toml").write_text(f'where = "id == 1"\n{FIRST}')
    with Client(service.url, service.token) as client:
        more = {"ask": {"b": "Shorten {a}"}, "where": "id == 2"}
        shown = client.submit_file(rows, dry_run=True, job=job, **more).questions
    assert [(each.column, each.question) for each in shown] == [("a", "Why?"), ("b", "Shorten {a}")]
