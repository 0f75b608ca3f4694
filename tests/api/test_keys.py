"""What a colleague's key may do over HTTP. test_every_route.py has what it may see."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from askq.api import AskqError, Client, Paused
from tests.api.serving import serve
from tests.model_server import call, say, standard_question
from tests.stack import until

CSV = {"file": ("q.csv", b"text\nWhy?\n")}


def test_two_batches_together_keep_to_the_budget_and_go_on_when_it_is_raised(service, model):
    ann = service.key("ann", 0.01)
    model.configure(latency_s=0.02)
    lists = [[*map(standard_question, range(start, start + 15))] for start in (0, 15)]
    batches = [ann.submit(each, max_output_tokens=20, max_cost=0.02) for each in lists]
    with Client(ann.url, ann.token) as client, Client(service.url, service.token) as operator:
        for batch in batches:
            with pytest.raises(Paused, match=f"key_budget.*more than {ann.name} has left"):
                client.wait(batch["id"])
        bill = sum(entry.cost_usd for entry in model.ledger())
        assert 0.008 < bill <= 0.01
        client.delete(batches[0]["id"])
        assert client.own_key().spent_usd == pytest.approx(bill)
        operator.set_budget(ann.name, 1)
        assert client.wait(batches[1]["id"]).status == "finished"


def test_names_idempotency_keys_and_reuse_are_each_ones_own(service, model):
    callers = [service, service.key("ann"), service.key("bob")]
    request = {"json": {"questions": ["Q"], "name": "weekly"}, "headers": {"Idempotency-Key": "1"}}
    ids = [each.wait(each.call("POST", "/api/batches", 202, **request))["id"] for each in callers]
    assert len({*ids}) == model.stats().calls == 3
    for each, id in zip(callers, ids, strict=True):
        assert each.get("/api/batches/weekly")["id"] == id
        assert each.get("/api/approvals", of="weekly")["items"] == []
        assert each.call("POST", "/api/batches", 202, **request)["id"] == id
        assert each.submit(["Q"], name="weekly")["id"] == id
    service.key("eve").get("/api/batches/weekly", 404)


def test_key_sets_no_price_by_any_road(service):
    ann = service.key("ann")
    ann.post("/api/runs", 403, question="Q", price=[0, 0])
    ann.post("/api/batches", 403, questions=["Q"], price={"*": [0, 0]})
    ann.post("/api/runs", 422, question="Q", params={"service_tier": "flex"})
    column = '[columns.a]\nask = "{text}"\n'
    for form in [
        {"price": "0,0", "column": "text"},
        {"job": f'price = "0,0"\n{column}'},
        {"job": f'{column}price = "0,0"'},
    ]:
        refusal = ann.call("POST", "/api/batches", 403, data=form, files=CSV)
        assert "Only the operator can set a price" in refusal["detail"]
    run = ann.wait(ann.ask("Q"))
    path = f"/api/batches/{run['batch_id']}"
    for action in ("resume", "retry", "score"):
        ann.post(f"{path}/{action}", 403, price=[0, 0])
    ann.post(f"{path}/sample", 403, sample=1, price=[0, 0])
    ann.post(f"/api/runs/{run['id']}/retry", 403, price=[0, 0])
    ann.call("PATCH", path, 403, json={"price": [0, 0]})

    service.call("PATCH", path, 200, json={"price": [0, 0]})
    ann.call("PATCH", path, 403, json={"model": "gpt-5.4"})
    follow_up = ann.ask("And?", previous_run_id=run["id"])
    assert "price" not in ann.get(f"/api/batches/{follow_up['batch_id']}")["settings"]


@pytest.mark.parametrize(
    "settings", [{"model": "odd"}, {"fallback": "odd"}, {"judge": "Kind?", "judge_model": "odd"}]
)
def test_model_with_no_price_is_refused_under_a_budget(service, settings):
    refusal = service.key("ann", 5).post("/api/batches", 422, questions=["Q"], **settings)
    assert "The price of odd is not known" in refusal["detail"]
    service.key("bob").submit(["Q"], **settings)


def test_column_whose_model_has_no_price_is_named(service):
    job = '[columns.a]\nask = "{text}"\n[columns.b]\nask = "{a}"\nfallback = "odd"'
    refusal = service.key("ann", 5).call("POST", "/api/batches", 422, data={"job": job}, files=CSV)
    assert "line 5: The price of odd is not known" in refusal["detail"]


def test_unpriced_batch_that_is_under_way_pauses_when_its_key_is_given_a_budget(service, model):
    ann = service.key("ann")
    model.configure(hold=True)
    run = ann.ask(standard_question(1), model="odd")
    until(lambda: model.stats().in_flight)
    service.call("PATCH", f"/api/keys/{ann.name}", 200, json={"budget_usd": 5})
    model.configure(hold=False)
    batch = ann.wait({"id": run["batch_id"]})
    assert (batch["reason"], model.stats().calls) == ("bad_request", 1)
    assert "Ask the operator" in batch["message"]


def test_who_steers_spends_the_owners_budget_and_cannot_change_its_limits(service):
    ann, bob = service.key("ann", 5), service.key("bob", 0)
    batch = ann.wait(ann.submit(["Q"], max_cost=1))
    path = f"/api/batches/{batch['id']}"
    ann.call("PUT", f"{path}/shared/nobody", 404)
    ann.call("PUT", f"{path}/shared/{bob.name}", 200, json={"may": "steer"})
    assert [each["key"] for each in bob.get("/api/batches")["items"]] == [ann.name]
    bob.post(f"{path}/resume", 403, max_cost=2)
    again = bob.wait(bob.post(f"{path}/redo", rows="1"))
    assert again["cost_usd"] > batch["cost_usd"]
    spent = [each.get("/api/service")["key"]["spent_usd"] for each in (ann, bob)]
    assert spent == [again["cost_usd"], 0]


@pytest.mark.parametrize(("ending", "status"), [("revoke", 401), ("renew", 401), ("unshare", 404)])
def test_sessions_waits_and_streams_end_with_the_key_or_the_share(service, model, ending, status):
    model.configure(hold=True)
    ann, run = service.key("ann"), service.ask("Q")
    share, path = f"/api/batches/{run['batch_id']}/shared/{ann.name}", f"/api/runs/{run['id']}"
    service.call("PUT", share, 200)
    with httpx2.Client(base_url=ann.url, trust_env=False) as page, ThreadPoolExecutor() as threads:
        page.post("/api/session", headers=ann.http.headers)
        assert page.get(path).status_code == 200
        waiting = threads.submit(ann.http.get, path, params={"wait": 50})
        with page.stream("GET", f"{path}/events", timeout=10) as stream:
            until(lambda: service.redis.client.pubsub_channels(f"askq:key:{ann.name}"))
            if ending == "unshare":
                service.call("DELETE", share, 200)
            else:
                service.post(f"/api/keys/{ann.name}/{ending}")
            with pytest.raises(httpx2.RemoteProtocolError):
                stream.read()
        assert waiting.result().status_code == page.get(path).status_code == status


def test_edits_marks_and_approvals_say_who_made_them(fleet, model):
    model.script("Q", call("calculate", {"expression": "1+1"}), say("2"))
    fleet.start("worker", "--approve", "calculate")
    with serve(fleet) as service:
        ann, bob = service.key("ann"), service.key("bob")
        batch = ann.wait(ann.submit(["Q", "R"]))
        path = f"/api/batches/{batch['id']}"
        assert bob.get("/api/approvals")["items"] == []
        for may in ("review", "steer"):
            ann.call("PUT", f"{path}/shared/{bob.name}", 200, json={"may": may})
            [asked] = bob.get("/api/approvals")["items"]
            assert asked["may_decide"] == (may == "steer")
        run = f"/api/runs/{asked['run_id']}"
        for who, status in ((bob, 200), (bob, 200), (ann, 409)):
            who.call("POST", f"{run}/approve", status, headers={"Idempotency-Key": "1"})
        ann.wait(batch)

        ann.post(f"{path}/audit")
        for who, row in zip((bob, service), ann.get(f"{path}/audit/rows")["items"], strict=True):
            who.post(f"{path}/audit/marks", marks=[{"run_id": row["id"], "right": True}])
        marked = ann.get(f"{path}/audit/rows")["items"]
        assert [row["marked_by"] for row in marked] == [bob.name, "operator"]
        assert ann.get(f"{path}/audit")["items"][0]["marked_by"] == {bob.name: 1, "operator": 1}

        for who in (ann, bob):
            edited = who.call("PUT", f"{run}/answer", 200, json={"answer": f"Says {who.name}"})
            assert edited["edited_by"] == who.name
    log = fleet("logs", asked["run_id"]).stdout
    assert f"approved by {bob.name}" in log
    assert f"by {ann.name}: Says {ann.name}" in log


def test_client_overwrites_no_unseen_edit_of_another_key(service, model):
    ann = service.key("ann")
    model.configure(hold=True)
    with Client(ann.url, ann.token) as client, Client(service.url, service.token) as operator:
        queued = client.submit("Q")
        model.configure(hold=False)
        client.wait(queued)
        client.edit(queued, "First")
        seen = client.edit(queued, "Second")
        with pytest.raises(AskqError, match="changed since"):
            client.edit(queued, "Third", version=queued.version)
        operator.edit(seen, "The operator's")
        with pytest.raises(AskqError, match="changed since"):
            client.edit(seen, "Third")
        assert client.edit(client.get_run(seen), "Third").answer == "Third"


def test_mark_on_anothers_run_changes_nothing(service):
    ann, bob = service.key("ann"), service.key("bob")
    theirs, own = ann.wait(ann.ask("Q")), bob.wait(bob.submit(["Q"]))
    bob.post(f"/api/batches/{own['id']}/audit")
    mark = {"run_id": theirs["id"], "right": False, "correction": "Mine"}
    bob.post(f"/api/batches/{own['id']}/audit/marks", 422, marks=[mark])
    assert ann.get(f"/api/runs/{theirs['id']}") == theirs
