"""One run: asking, its transcript, following it up, and trying it again."""

import re

from playwright.sync_api import expect

from tests.model_server import REVIEW, call, say, standard_answer, standard_question

from .hands import box, button, expect_error, expect_status, look, press, show, tab_to


def test_a_question_by_keyboard_becomes_a_live_transcript_and_a_conversation(page, model):
    model.configure(hold=True, hold_from_turn=1)
    tab_to(page, page.get_by_role("link", name="Ask a question")).press("Enter")
    expect(box(page, "Question")).to_be_focused()
    page.keyboard.type(standard_question(25))
    page.reload()
    expect(box(page, "Question")).to_have_value(standard_question(25))
    tab_to(page, box(page, "Model")).type("gpt-5.4")
    tab_to(page, page.get_by_text("More settings")).press("Enter")
    tab_to(page, box(page, "System prompt")).type("Be brief.")
    tab_to(page, page.get_by_label("get_current_date")).press("Space")
    look(page, "ask")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".result")).to_contain_text("42")
    expect(page.get_by_text("Working…")).to_be_visible()
    model.configure(hold=False)
    expect(page.locator(".outcome")).to_contain_text(standard_answer(25))

    model.script("As JSON?", r'{"v": 1.10, "account": 12345678901234567891, "fees": ["\u00a35"]}')
    tab_to(page, box(page, "Follow-up question")).type("As JSON?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".outcome dd")).to_have_text(["1.10", "12345678901234567891", '["£5"]'])
    expect(page.locator(".earlier p")).to_have_text([standard_question(25), standard_answer(25)])
    sent = model.requests()[-1]
    assert (sent["model"], sent["messages"][0]["content"]) == ("gpt-5.4", "Be brief.")
    assert [each["function"]["name"] for each in sent["tools"]] == ["calculate"]
    look(page, "follow-up")
    page.get_by_role("link", name="The question before").click()
    expect(page.locator(".outcome")).to_contain_text(standard_answer(25))
    page.get_by_role("link", name="Follow-up").click()
    expect(page.locator(".outcome")).to_contain_text("1.10")


def test_each_critique_shows_once_whoever_asked_for_it(page, service, model):
    scores = [f'{{"score": {n}, "suggestions": "Advice {n}."}}' for n in (3, 4, 9)]
    model.script(REVIEW, *scores)
    drafts = call("self_critique", {"draft": "First."}), say("Second."), say("Third.")
    model.script(re.compile("^(Q|An answer needs)"), *drafts)
    show(page, service.wait(service.ask("Q", critique=7)))
    expect(page.locator(".timeline > .succeeded")).to_be_visible()
    everything = page.locator(".timeline").text_content()
    assert re.findall(r"Advice \d", everything) == ["Advice 3", "Advice 4", "Advice 9"]
    look(page, "critique")


def test_a_retry_needs_a_higher_limit_and_the_view_follows_its_new_steps(page, service):
    show(page, service.wait(service.ask("Loop 9 times", max_iterations=4)))
    expect(page.get_by_text("Retry with more iterations per run.")).to_be_visible()
    tab_to(page, button(page, "Retry")).press("Enter")
    for typed in ("", "4"):
        box(page, "Iterations per run").fill(typed)
        page.keyboard.press("Enter")
        expect_error(page, "Iterations per run", "Give more than 4")
    box(page, "Iterations per run").fill("12")
    page.keyboard.press("Enter")
    expect_status(page, "Succeeded")
    expect(page.get_by_text("Iteration 10")).to_be_in_viewport()
    expect(page.locator(".timeline > .succeeded")).to_be_in_viewport()

    press(page, "Edit")
    box(page, "Your answer").fill("Nine.")
    press(page, "Save")
    expect(page.locator(".outcome")).to_contain_text("as editedNine.")

    stopped = service.wait(service.ask("Loop 9 times", max_iterations=1))
    service.call("PUT", f"/api/runs/{stopped['id']}/answer", 200, json={"answer": "Mine"})
    show(page, stopped)
    expect(page.locator(".timeline")).to_contain_text(re.compile("Stopped(?!.*Retried).*Ended by"))
