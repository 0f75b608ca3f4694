"""Each route, as a client in any language meets it."""

import asyncio
import csv
import io
import json

import httpx2
import openpyxl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.api.serving import events_in, serve
from tests.model_server import error, standard_answer, standard_question
from tests.stack import until


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def test_question_is_accepted_awaited_and_its_steps_paged(service):
    run = service.wait(service.ask(standard_question(1)))
    assert (run["answer"], run["iterations"]) == (standard_answer(1), 3)
    first = service.get(f"/api/runs/{run['id']}/steps", limit=4)
    rest = service.get(f"/api/runs/{run['id']}/steps", cursor=first["next"])
    assert [step["kind"] for step in rest["items"]] == ["reply", "end"]
    assert (len(first["items"]), rest["next"]) == (4, None)


def test_batch_is_listed_filtered_retried_and_exported(service, model):
    model.script("q3", error(400, "maximum context length"), "Mended.")
    batch = service.wait(service.submit([f"q{i}" for i in range(7)]))
    path = f"/api/batches/{batch['id']}"
    assert (batch["counts"]["succeeded"], batch["reasons"]) == (6, {"context_overflow": 1})
    page = service.get(f"{path}/runs", status="succeeded", limit=4)
    assert [run["row"] for run in page["items"]] == [1, 2, 3, 5]
    assert len(service.get(f"{path}/runs", status="succeeded", cursor=page["next"])["items"]) == 2
    assert service.get(f"{path}/runs", reason="context_overflow")["items"][0]["row"] == 4

    service.wait(service.post(f"{path}/retry", reason="context_overflow"))
    exported = {f: service.http.get(f"{path}/results?format={f}") for f in ("csv", "jsonl", "xlsx")}
    assert "content-length" not in exported["csv"].headers
    assert list(csv.DictReader(io.StringIO(exported["csv"].text)))[3]["answer"] == "Mended."
    assert json.loads(exported["jsonl"].text.splitlines()[3])["answer"] == "Mended."
    assert (
        openpyxl.load_workbook(io.BytesIO(exported["xlsx"].content)).active["B5"].value == "Mended."
    )
    service.call("DELETE", path, 204)
    service.get(path, 404)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "\ufeffid;Question\r\n007;Why?\r\n"),
        ("q.tsv", "id\tquestion\n007\tWhy?\n"),
        ("q.json", '[{"id": "007", "question": "Why?"}]'),
        ("q.jsonl", '{"id": "007", "question": "Why?"}'),
        ("q.xlsx", workbook(["id", "question"], ["007", "Why?"])),
    ],
    ids=lambda each: each if str(each).startswith("q.") else "",
)
def test_upload_keeps_the_users_columns(service, name, content):
    form = {"files": {"file": (name, content)}, "data": {"max_cost": "1", "price": "1,2"}}
    batch = service.wait(service.call("POST", "/api/batches", 202, **form))
    (row,) = service.get(f"/api/batches/{batch['id']}/results", format="json")
    assert (batch["max_cost"], row["id"], row["answer"]) == (1, "007", "Answer to: Why?")


def test_bad_row_is_named_and_nothing_is_submitted(service):
    good = [f"q{i}" for i in range(5000)]
    assert "questions.5000" in service.post("/api/batches", 422, questions=[*good, 7])["detail"]
    file = {"file": ("q.csv", "\n".join(["id,question", *(f"1,{q}" for q in good), "1,a,b"]))}
    assert "5002" in service.call("POST", "/api/batches", 422, files=file)["detail"].replace(
        ",", ""
    )
    assert service.redis.client.keys("askq:batch*") == []


@pytest.mark.parametrize(
    ("path", "body"), [("/api/runs", {"question": "a"}), ("/api/batches", {"questions": ["a"]})]
)
def test_idempotency_key_gives_the_first_result_and_refuses_another_body(
    service, model, path, body
):
    key = {"headers": {"Idempotency-Key": "k"}}
    first, second = (service.call("POST", path, 202, json=body, **key) for _ in range(2))
    assert service.wait(first)["id"] == second["id"]
    service.call("POST", path, 409, json=body | {"system": "Other."}, **key)
    assert model.stats().calls == 1


def test_previous_run_continues_a_conversation_once_it_has_ended(service, model):
    model.configure(hold=True)
    first = service.ask("one")
    service.post("/api/runs", 409, question="two", previous_run_id=first["id"])
    model.configure(hold=False)
    service.wait(service.ask("two", previous_run_id=service.wait(first)["id"]))
    said = [message["content"] for message in model.requests()[-1]["messages"][1:]]
    assert said == ["one", "Answer to: one", "two"]


def test_pause_resume_and_cancel(service, model):
    batch = service.wait(service.submit(["a", "b"], max_cost=0))
    path = f"/api/batches/{batch['id']}"
    assert (batch["status"], batch["reason"]) == ("paused", "spend_cap")
    service.post(f"{path}/resume", 409, system="Too late.")
    model.configure(hold=True)
    assert service.post(f"{path}/resume", max_cost=1)["status"] == "running"
    assert service.post(f"{path}/pause")["reason"] == "user"
    run = f"/api/runs/{service.get(f'{path}/runs')['items'][0]['id']}"
    assert service.post(f"{run}/cancel")["status"] == "cancelled"
    assert service.post(f"{run}/retry")["status"] == "queued"
    assert service.post(f"{path}/cancel")["counts"]["cancelled"] == 2


async def test_waiting_clients_share_the_services_redis_connections(service, model):
    model.configure(hold=True)
    batch, redis = service.submit([f"q{i}" for i in range(150)]), service.redis.client
    runs = service.get(f"/api/batches/{batch['id']}/runs", limit=150)["items"]
    until(lambda: model.stats().in_flight)
    before = redis.info()["connected_clients"]
    options = {"headers": service.http.headers, "timeout": 60, "trust_env": False}
    async with httpx2.AsyncClient(limits=httpx2.Limits(), **options) as http:
        waits = asyncio.gather(
            *(http.get(f"{service.url}/api/runs/{r['id']}?wait=50") for r in runs)
        )
        await asyncio.to_thread(until, lambda: len(redis.pubsub_channels("askq:run_*")) == 150)
        assert redis.info()["connected_clients"] <= before + 2
        model.configure(hold=False)
        assert {reply.json()["status"] for reply in await waits} == {"succeeded"}


def test_events_resume_after_the_last_id(service):
    path = f"/api/runs/{service.ask(standard_question(1))['id']}/events"
    events = events_in(service.http.get(path).text)
    assert [event[:2] for event in events] == [*(("step", str(i)) for i in range(6)), ("end", "")]
    assert events_in(service.http.get(path, headers={"Last-Event-ID": "3"}).text) == events[4:]


def test_stream_ends_although_the_worker_and_redis_died(crew, redis, model):
    worker = crew.worker()
    model.configure(hold=True, hold_from_turn=1)
    with serve(crew.askq) as service:
        run = service.ask(standard_question(1))
        with service.http.stream("GET", f"/api/runs/{run['id']}/events") as stream:
            until(lambda: model.stats().calls == 2)
            redis.kill()
            assert "cannot reach Redis" in service.get("/api/batches", 503)["detail"]
            service.get("/healthz", 503)
            redis.start()
            worker.workers()[0].kill()
            until(lambda: model.stats().calls == 3)
            model.configure(hold=False)
            events = events_in(stream.read().decode())
    assert [id for _, id, _ in events[:-1]] == [str(i) for i in range(7)]
    assert events[2][2]["cause"] == "worker_lost"
    assert (events[-1][0], events[-1][2]["answer"]) == ("end", standard_answer(1))


def test_metrics_count_what_happened(service, model):
    def metrics():
        families = text_string_to_metric_families(service.http.get("/metrics").text)
        return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}

    before = metrics()
    model.script("busy", error(429, "Slow down."), "Fine.")
    model.script("long", error(400, "maximum context length"))
    service.wait(service.submit(["busy", "long", "plain"]))
    service.submit(["a", "b", "c"], agent="nobody")
    tokens = ("askq_tokens_total",)
    until(lambda: metrics()[tokens] - before[tokens] >= sum(model.stats()[-2:]))
    grown = {name: value - before[name] for name, value in metrics().items()}
    assert grown["askq_runs_total", "", "succeeded"] == 2
    assert grown["askq_runs_total", "context_overflow", "failed"] == 1
    assert (grown["askq_backlog_runs",], grown["askq_throttled_calls_total",]) == (3, 1)
    assert grown["askq_model_call_seconds_bucket", "+Inf"] >= 2
    assert min(grown["askq_backlog_age_seconds",], grown["askq_cost_usd_total",]) > 0


def test_typed_answers_are_scored_through_the_service(service):
    question = 'Call final_answer {"kind": "bug", "urgent": true}'
    fields = "kind: bug|other, urgent: bool"
    batch = service.wait(service.submit([question] * 2, fields=fields, expected=["bug", "other"]))
    rows = service.get(f"/api/batches/{batch['id']}/results", format="json")
    assert [(r["kind"], r["urgent"], r["correct"]) for r in rows] == [
        ("bug", True, True),
        ("bug", True, False),
    ]
    assert (batch["correct"], batch["graded"]) == (1, 2)
