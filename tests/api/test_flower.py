"""The real Flower, over HTTP and in Chromium. With SCREENSHOTS=FOLDER, pictures are kept there."""

import os
import re
import time
from pathlib import Path

import flower.urls
import httpx2
import pytest
from flower.events import EventsState
from playwright.sync_api import expect, sync_playwright

from askq.agent.steps import End
from askq.core.own_links import as_seen_from
from askq.workers.attempts import Outcome
from askq.workers.flower.server import as_shown, take_event
from askq.workers.flower.sign_in import own_logins
from tests.api.serving import TOKEN, printed
from tests.api.test_up import start_up
from tests.model_server import call, error, say
from tests.needs import chromium
from tests.stack import until

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
SECRET = "sk-" + "a1" * 15

expect.set_options(timeout=30_000)


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        yield browser
        browser.close()


def keep_picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"flower-{name}.png"), full_page=True)


def test_a_link_to_every_address_leads_to_the_one_that_the_visitor_used():
    assert as_seen_from("http://0.0.0.0:5555", "lab.corp:8000") == "http://lab.corp:5555"
    assert as_seen_from("http://[::]:5555", "[fd00::7]") == "http://[fd00::7]:5555"
    for given in ("http://10.0.0.0:5555", "http://127.0.0.1:5555", "/flower"):
        assert as_seen_from(given, "lab.corp:8000") == given


def test_only_an_answer_looks_like_one_and_each_task_leads_to_its_run(askq, model, browser):
    def states():
        tasks = http.get("/api/tasks").json()
        return [tasks.get(f"{run.id}-1", {}).get("state") for run in runs]

    up, client, http = start_up(askq)
    address, token = printed(up, r"askq: +(\S+)").split("/#token=")
    key = askq.env["OPENAI_API_KEY"]
    with client, http:
        refusal = http.get("/", auth=None).text
        assert re.search(r"User: +askq\nPassword: +askq's token.*#token=", refusal, re.DOTALL)
        assert token not in refusal + printed(up, r"(Flower: .*user askq.*)")
        until(lambda: http.get("/workers?json=1").json()["data"])
        model.script("long", error(400, f"maximum context length {MARKUP} {key} {SECRET}"))
        model.script("busy", call("calculate", {"expression": "1+1"}), say("So far, two."))
        model.script("broke", error(429, "You exceeded your current quota", "insufficient_quota"))
        runs = [client.wait(client.submit(q, max_iterations=1)) for q in ("fine", "long", "busy")]
        runs.append(client.submit("broke"))
        until(lambda: states()[-1] == "RETRY")
        model.configure(hold=True)
        runs.append(client.submit("unwanted"))
        until(lambda: model.stats().in_flight)
        client.cancel(runs[-1])
        model.configure(hold=False)
        until(lambda: states() == ["SUCCESS", "FAILURE", "FAILURE", "RETRY", "REVOKED"])
        everything = http.get("/api/tasks").text
        assert key not in everything
        assert SECRET not in everything

    page = browser.new_page(http_credentials={"username": "askq", "password": token})
    troubles = []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))
    results = [
        "succeeded",
        "failed: Too long for the model (context_overflow). "
        f"The provider answered 400: maximum context length {MARKUP}",
        "stopped: Out of iterations (max_iterations). The run used all of its iterations.",
        "handed back: Its batch was paused",
        "cancelled",
    ]
    page.goto(str(http.base_url.join("/tasks")))
    for run, result in zip(runs, results, strict=True):
        row, link = page.get_by_role("row").filter(has_text=run.id), f"{address}/#/runs/{run.id}"
        expect(row).to_contain_text(result)
        expect(row.get_by_role("link", name="Transcript")).to_have_attribute("href", link)
    keep_picture(page, "tasks")
    for run, result in [(runs[1], results[1]), (runs[3], results[3])]:
        page.goto(str(http.base_url.join(f"/task/{run.id}-1")))
        link = f"{address}/#/runs/{run.id}"
        expect(page.get_by_role("main")).to_contain_text(f"askq logs {run.id}")
        expect(page.get_by_role("main")).to_contain_text(result)
        expect(page.get_by_role("link", name="Transcript")).to_have_attribute("href", link)
        expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    keep_picture(page, "task")
    assert troubles == []


def test_every_route_but_the_health_check_needs_the_password(fleet):
    fleet.env |= {"FLOWER_BASIC_AUTH": "ops:hunter22", "FLOWER_URL_PREFIX": "view"}
    command = fleet.start("flower", "--flower-port", 0, "--token", TOKEN)
    address = printed(command, r"Flower: (\S+) .*FLOWER_BASIC_AUTH")
    patterns = [r.regex.pattern if hasattr(r, "regex") else r[0] for r in flower.urls.handlers]
    paths = {re.sub(r"\(.*\)|\.\*", "/x", p).replace("//", "/").rstrip("$?") for p in patterns}
    assert {"/metrics", "/api/tasks", "/logout"} < paths
    with httpx2.Client(base_url=f"{address}/view", timeout=60, trust_env=False) as http:
        assert http.get("/healthcheck").text == "OK"
        for path in paths - {"/healthcheck"} | {"/static/js/flower.js"}:
            for method in ("GET", "POST", "OPTIONS"):
                reply = http.request(method, path)
                assert reply.status_code == 401, (method, path)
                assert reply.headers["www-authenticate"].startswith("Basic ")
        for wrong in [("askq", TOKEN), ("ops", ""), ("ops", "hüntér")]:
            reply = http.get("/metrics", auth=wrong)
            assert reply.status_code == 401
            assert "FLOWER_BASIC_AUTH" in reply.text
            assert "hunter22" not in reply.text + command.output
        assert "flower_events_total" in http.get("/metrics", auth=("ops", "hunter22")).text
    assert "Traceback" not in command.output


@pytest.mark.parametrize("value", ["hunter22", "ops:hüntér22"])
def test_a_password_with_which_nobody_could_sign_in_is_refused(monkeypatch, value):
    monkeypatch.setenv("FLOWER_BASIC_AUTH", value)
    with pytest.raises(ValueError, match="USER:PASSWORD") as refusal:
        own_logins()
    assert "22" not in str(refusal.value)


RECEIVED, STARTED = {"type": "task-received"}, {"type": "task-started"}
SKIPPED = {"type": "task-retried", "exception": Outcome("skipped").words, "traceback": ""}
ENDINGS = {
    "SUCCESS": {"type": "task-succeeded", "result": "succeeded"},
    "FAILURE": {"type": "task-failed", "exception": "failed: Empty reply"},
    "RETRY": {"type": "task-retried", "exception": "handed back: Its batch was paused."},
    "REVOKED": {"type": "task-revoked", "terminated": True},
}


def task_after(*events, age_s=0):
    state, at = EventsState(), time.time() - age_s
    for clock, event in enumerate(events):
        sent = {"uuid": "run-1", "hostname": "w", "timestamp": at, "local_received": at}
        take_event(state, event | sent | {"clock": clock})
    return as_shown(state.tasks["run-1"])


@pytest.mark.parametrize("state", ENDINGS)
def test_a_doubled_message_changes_nothing_whenever_it_comes(state):
    ending, both = ENDINGS[state], [RECEIVED, STARTED]
    alone = task_after(*both, ending)
    for rest in ([*both, SKIPPED, ending], [*both, ending, SKIPPED], [ending, *both, SKIPPED]):
        task = task_after(*both, *rest)
        assert (task.state, task.result) == (state, alone.result)
    assert task_after(*both, *both, SKIPPED).state == "STARTED"
    assert task_after(*both, *both, SKIPPED, SKIPPED).result == SKIPPED["exception"]


def test_a_task_whose_worker_has_gone_silent_is_shown_as_lost():
    assert task_after(RECEIVED, STARTED, age_s=600).state == "LOST"
    assert task_after(RECEIVED, STARTED, ENDINGS["SUCCESS"], age_s=600).state == "SUCCESS"


def test_an_answer_that_needs_review_says_so():
    end = End(status="succeeded", answer="The documents do not say.", needs_review=["not_found"])
    assert Outcome.of(end).words == "succeeded: Needs review: not_found"


def test_a_long_error_is_cut_short_and_its_control_characters_are_spelled():
    words = Outcome.of(End(status="failed", reason="refused", error="\u202eno " * 9000)).words
    assert words.startswith("failed: Refused by the model (refused). \\u202eno")
    assert len(words) < 1000
