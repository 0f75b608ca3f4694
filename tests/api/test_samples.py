"""Before the money is spent: a file's outline, a price, a sample and its forecast."""

import pytest

from askq.api import AskqError, Client
from tests.model_server import error, standard_question
from tests.sheets.forms import VENDOR


def test_a_sample_is_forecast_and_sending_it_again_holds_nothing_back(service, model):
    questions, options = [standard_question(i) for i in range(30)], {"idempotency_key": "k"}
    with Client(service.url, service.token) as client:
        batch = client.submit_batch(questions, sample=5, **options)
        forecast = client.forecast(batch)
        assert client.change(batch, max_cost=3).held == 25

        client.resume(batch)
        client.pause(batch)
        assert client.submit_batch(questions, sample=5, **options).held == 0
        with pytest.raises(AskqError, match="different submission"):
            client.submit_batch(questions, **options)
        batch = client.wait(client.resume(batch))
        assert [run.row for run in client.runs(batch, show="sample")] == [6, 11, 15, 20, 28]
        assert forecast.cost_usd.low < batch.cost_usd < forecast.cost_usd.high
        assert [run.row for run in client.runs(batch, search="is 138")] == [30]


def test_a_forecast_counts_equal_questions_once_if_they_are_asked_once(service):
    with Client(service.url, service.token) as client:
        batch = client.submit_batch([f"q{n % 7}" for n in range(100)], sample=20, dedupe=True)
        low, high = client.forecast(batch).cost_usd
        assert low < client.wait(client.resume(batch)).cost_usd < high < 2 * low


def test_there_is_no_forecast_from_nothing(service, model):
    model.script("a", error(400, "The maximum context length is 8192."))
    with Client(service.url, service.token) as client:
        for options, said in [
            ({}, "No sample"),
            ({"sample": 1}, "answered none"),
            ({"sample": 1, "max_cost": 0}, "spend_cap"),
        ]:
            with pytest.raises(AskqError, match=said):
                client.forecast(client.submit_batch(["a"], fresh=True, **options))


def test_the_price_is_known_as_the_worker_would_know_it(service):
    def known(**query):
        return service.get("/api/price", **query)["known"]

    # OpenAI lists this one, but the worker's provider is a server of the user's own.
    assert (known(), known(model="gpt-oss-120b"), known(agent="nobody")) == (True, False, None)


@pytest.mark.parametrize(
    ("name", "content", "outline"),
    [
        ("v.xlsx", VENDOR, {"Start here": None, "Security": "B", "Privacy": "B"}),
        ("q.csv", "Export\n\nnr;Frage;nr\n1;Warum?;2\n", {"": "Frage"}),
        ("q.jsonl", '{"id": 1, "Prompt": "Sum it up."}', {"": "Prompt"}),
        ("q.csv", "", {"": None}),
    ],
    ids=["workbook", "title", "jsonl", "empty"],
)
def test_an_outline_needs_no_column_of_questions(service, name, content, outline):
    sheets = service.call("POST", "/api/outline", 200, files={"file": (name, content)})["items"]
    assert {sheet["sheet"]: sheet["questions"] for sheet in sheets} == outline


def test_an_upload_keeps_its_notes_and_names_its_download(service):
    form = {"files": {"file": ('a "b".xlsx', VENDOR)}, "data": {"column": "B", "name": "Tuesday"}}
    batch = service.call("POST", "/api/batches", 202, **form)
    assert '"Privacy"' in batch["file_notes"][0]
    named = service.http.get("/api/batches/Tuesday/results?format=csv").headers
    assert 'filename="a _22b_22.answers.csv"' in named["content-disposition"]


def test_a_follow_up_keeps_its_parents_settings_and_conversation(service, model):
    def sent_for(parent, **settings):
        service.wait(service.ask("More?", previous_run_id=parent["id"], **settings))
        request = model.requests()[-1]
        said = [message["content"] for message in request["messages"]]
        return request["model"], request.get("seed"), "tools" in request, said

    own = {"model": "m1", "system": "Be brief.", "params": {"seed": 7}, "tools": []}
    parent, turns = service.wait(service.ask("Q", **own)), ["Q", "Answer to: Q", "More?"]
    assert sent_for(parent) == ("m1", 7, False, ["Be brief.", *turns])
    assert sent_for(parent, model="m2", system="No.") == ("m2", None, False, ["No.", *turns])

    line = '{"messages": [{"role": "system", "content": "S"}, {"role": "user", "content": "Q"}]}'
    batch = service.wait(
        service.call("POST", "/api/batches", 202, files={"file": ("c.jsonl", line)})
    )
    (row,) = service.get(f"/api/batches/{batch['id']}/runs")["items"]
    assert sent_for(row)[3] == ["S", *turns]
