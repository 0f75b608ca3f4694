"""Signing in, watching a batch through trouble, and deciding on its calls."""

import re

import httpx2
from playwright.sync_api import expect

from tests.api.serving import serve
from tests.model_server import call, calls, error, say
from tests.stack import until

from .hands import (
    box,
    button,
    expect_error,
    expect_status,
    look,
    press,
    rows,
    show,
    tab_to,
    type_in,
)


def test_signing_out_ends_the_session_and_signing_in_keeps_the_place(page, service):
    assert service.token not in page.url + page.evaluate("() => document.cookie")
    look(page, "empty")
    page.get_by_role("link", name="Workers").click()
    expect(page.get_by_text("0 of 200 slots in use")).to_be_visible()
    flower = page.get_by_role("link", name="Open Flower")
    expect(flower).to_have_attribute("href", "http://127.0.0.1:5555")
    expect(page.get_by_text("The user is askq, and the password is")).to_be_visible()
    look(page, "workers")
    page.goto(f"{service.url}/#/older/batch_0")
    expect(page.get_by_text("No older batches")).to_be_visible()
    page.goto(f"{service.url}/#/batches/batch_0")
    expect(page.get_by_text("Nothing here")).to_be_visible()

    cookies = {each["name"]: each["value"] for each in page.context.cookies()}
    with httpx2.Client(base_url=service.url, cookies=cookies, trust_env=False) as copy:
        assert copy.get("/api/batches").status_code == 200
        press(page, "Sign out")
        expect(box(page, "Token or link")).to_be_focused()
        assert copy.get("/api/batches").status_code == 401
    for token, shown in [("wrong", "not this service's token"), (service.token, "Nothing here")]:
        box(page, "Token or link").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(shown)).to_be_visible()


def test_an_outage_shows_as_waiting_and_a_running_batch_takes_another_cap(page, service, model):
    model.configure(latency_s=0.5)
    show(page, batch := service.submit([f"q{n}" for n in range(20_000)], max_cost=0.5))
    expect(page.get_by_text(re.compile("runs a second now"))).to_be_visible()
    model.configure(fail=error(503, "Down for maintenance."))
    expect(page.get_by_text("Waiting for the provider.")).to_be_visible()
    expect(page.locator(".stat", has_text="Time left")).to_contain_text("Waiting")
    expect(page.get_by_text(re.compile("runs a second now"))).to_have_count(0)
    look(page, "outage")

    tab_to(page, button(page, "Change cap")).press("Enter")
    box(page, "Spend cap (USD)").fill("0")
    page.keyboard.press("Enter")
    expect_error(page, "Spend cap (USD)", "Give more than")
    box(page, "Spend cap (USD)").fill("7")
    page.keyboard.press("Enter")
    expect(page.get_by_text("of $7.00 cap")).to_be_visible()
    assert service.get(f"/api/batches/{batch['id']}")["status"] == "running"


def test_a_batch_that_paused_for_want_of_a_price_asks_for_one(page, service):
    run = service.ask("a", model="our-own-model", max_cost=1)
    show(page, run)
    expect(page.locator(".timeline")).to_contain_text("Waits until its batch goes on")
    expect(page.locator(".notice")).to_contain_text(re.compile("is not known.*Press Resume", re.S))
    look(page, "unpriced")
    press(page, "Resume")
    expect(box(page, "USD per million input tokens")).to_be_focused()
    type_in(page, "1", "2")
    expect_status(page, "Succeeded")


def test_a_batch_that_is_resumed_with_another_model_needs_that_models_price(page, service, model):
    model.configure(models=["gpt-5.4"])
    show(page, batch := service.submit(["a"], name="a", model="mistyped", price=[0, 0], max_cost=1))
    expect(page.get_by_text("No run can work")).to_be_visible()
    press(page, "Resume")
    expect(box(page, "Model")).to_be_focused()
    press(page, "Resume")
    expect(page.get_by_text("It has paused again. No run can work")).to_be_visible()
    press(page, "Resume")
    expect(box(page, "Model")).to_be_focused()
    type_in(page, "gpt-5.4")
    expect(box(page, "USD per million input tokens")).to_be_focused()
    type_in(page, "1", "2")
    expect_status(page, "Finished")
    assert service.wait(batch)["cost_usd"] > 0

    press(page, "Delete")
    expect(page.get_by_role("dialog", name="Delete “a”?")).to_be_visible()
    page.context.clear_cookies()
    expect(box(page, "Token or link")).to_be_focused()
    expect(page.locator("dialog")).to_have_count(0)


def test_under_a_ceiling_on_cost_another_model_is_asked_for_and_no_price(fleet, visit):
    with serve(fleet, "--ceiling", "max_cost=2") as service:
        fleet.start("worker")
        until(lambda: service.get("/api/agents")["items"])
        page = visit(service)
        page.goto(f"{service.url}/#/ask")
        box(page, "Question").fill("Why?")
        box(page, "Model").fill("our-own-model")
        expect(page.get_by_text("This service limits spending")).to_be_visible()
        press(page, "Ask")
        expect(page.get_by_role("alert").get_by_text("no price for our-own-model")).to_be_visible()
        assert not service.get("/api/batches")["items"]

        show(page, service.submit(["a"], model="our-own-model"))
        expect(page.get_by_text("is not known")).to_be_visible()
        press(page, "Resume")
        expect(box(page, "Model")).to_be_focused()
        type_in(page, "gpt-5.4-mini")
        expect_status(page, "Finished")

        with serve(fleet) as earlier:
            show(page, earlier.wait(earlier.ask("Why?", max_cost=5)))
        box(page, "Follow-up question").fill("And then?")
        press(page, "Ask")
        expect(page.locator(".outcome")).to_contain_text("And then?")
        assert service.get("/api/batches")["items"][0]["max_cost"] == 2


def test_approvals_evidence_and_a_service_that_freezes(fleet, model, visit):
    (fleet.folder / "docs").mkdir()
    fleet.write("docs/policy.md", "Refunds are paid within thirty days of the request.")
    quoted = ["Refunds are paid within thirty days"]
    found = call("final_answer", {"answer": "30 days", "quotations": quoted})
    model.script(re.compile(r"Refunds\?"), found)
    model.script(re.compile("Pets"), call("documents_do_not_say", {"what_is_missing": "Pets"}))
    sums = ['{"expression": "1+1", "to": 12345678901234567891}', '{"expression": "2\u202e+2"}']
    sums.append('{"expression": "3+3"}')
    model.script("Q", calls(*(call("pay", each) for each in sums)), say("Done."))
    fleet.write("tools.py", TOOLS)
    with serve(fleet) as service:
        fleet.start("worker", "--tools", "tools.py", "--approve", "pay", "--docs", "docs")
        page = visit(service)
        show(page, service.submit(["Refunds?", "Pets?"], cite=True))
        expect(rows(page).first).to_contain_text("of the request.”policy.md")
        look(page, "quotations")
        page.get_by_role("button", name="Needs review 1").click()
        expect(rows(page)).to_have_text([re.compile("Pets.*its sources do not say")])

        run = service.ask("Q")
        page.get_by_role("link", name="Approvals").click()
        waiting = page.locator(".approvals li")
        expect(waiting).to_contain_text(["12345678901234567891", r"2\u{202e}+2", "3+3"])
        look(page, "approvals")
        places = [each.bounding_box() for each in waiting.all()]
        first = service.get("/api/approvals")["items"][0]
        service.post(f"/api/runs/{run['id']}/approve", call=first["call"])
        expect(waiting.first).to_contain_text("Decided elsewhere")
        assert [each.bounding_box() for each in waiting.all()] == places
        expect(waiting.first.get_by_role("button")).to_have_count(0)
        tab_to(page, waiting.nth(1).get_by_role("button", name="Approve")).press("Enter")
        expect(waiting.nth(1)).to_contain_text("You approved it")
        look(page, "decided")
        press(page, "Clear the decided")
        expect(waiting).to_have_text([re.compile("^Q, row 1Qpay")])
        show(page, run)
        press(page, "Deny")
        expect(page.locator("dialog")).to_contain_text("3+3")
        box(page, "Note for the model").fill("Not this one.")
        press(page, "Deny the call")
        expect(page.locator(".result")).to_contain_text(["Paid 1+1", "Paid 2", "Not this one."])
        until(lambda: service.wait(run)["answer"] == "Done.")

        (server,) = service.command.descendants()
        server.suspend()
        try:
            expect(page.get_by_text("What you see may be out of date.")).to_be_visible()
        finally:
            server.resume()
        expect(page.get_by_text("What you see may be out of date.")).to_be_hidden()


TOOLS = '''
from askq.agent import tool

@tool
def pay(expression: str, to: int = 0) -> str:
    """Pay."""
    return f"Paid {expression}"
'''
