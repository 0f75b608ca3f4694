"""The page, in headless Chromium. With SCREENSHOTS=FOLDER, pictures are kept there."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.model_server import error, standard_answer, standard_question
from tests.needs import need

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"

expect.set_options(timeout=30_000)


@pytest.fixture
def page(service):
    """Signed in. It may throw no error, open no alert, and load nothing from elsewhere."""
    need(chromium := shutil.which("chromium"), "Chromium")
    troubles = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog))
        page.on("request", lambda r: r.url.startswith(service.url) or troubles.append(r.url))
        page.goto(service.link)
        expect(page.get_by_text("No batches yet")).to_be_visible()
        yield page
        browser.close()
    assert troubles == []


def look(page, name):
    """In light and dark, and on a phone, where nothing may stick out."""
    for scheme, width in [("dark", 375), ("dark", 1200), ("light", 1200)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{scheme}-{width}.png"))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_signing_in_and_out_and_what_goes_wrong(page, service):
    assert service.token not in page.url + page.evaluate("() => document.cookie")
    look(page, "empty")
    page.get_by_role("link", name="Workers").click()
    expect(page.get_by_text("0 of 200 slots in use")).to_be_visible()
    expect(page.get_by_role("link", name="Open Flower")).to_have_attribute("href", "/flower")
    look(page, "workers")
    page.context.set_offline(True)
    expect(page.get_by_text("The service is not answering.")).to_be_visible()
    page.context.set_offline(False)
    page.goto(f"{service.url}/#/batches/batch_0")
    expect(page.get_by_text("Nothing here")).to_be_visible()
    press(page, "Sign out")
    for token, shown in [("wrong", "not this service's token"), (service.token, "Nothing here")]:
        page.get_by_label("Token or link").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(shown)).to_be_visible()


def test_question_asked_by_keyboard_becomes_a_live_transcript(page, model):
    model.configure(hold=True, hold_from_turn=1)
    page.get_by_role("link", name="New").press("Enter")
    expect(page.get_by_role("textbox", name="Question")).to_be_focused()
    page.keyboard.type(standard_question(25))
    page.get_by_text("More settings").press("Enter")
    page.get_by_label("Lowest critique score").fill("7")
    look(page, "ask")
    page.keyboard.press("Enter")
    expect(page.locator(".result")).to_contain_text("42")
    expect(page.get_by_text("Working…")).to_be_visible()
    model.configure(hold=False)
    expect(page.locator(".outcome")).to_contain_text(standard_answer(25))
    expect(page.get_by_text("Critique: 8/10")).to_be_visible()
    look(page, "run")


def test_markup_shows_as_text(page, service, model):
    question = f'Call calculate {{"expression": "{MARKUP}"}}'
    model.script("plain", MARKUP)
    runs = [service.wait(service.ask(text)) for text in (question, "plain")]
    places = ["", *(f"runs/{r['id']}" for r in runs), *(f"batches/{r['batch_id']}" for r in runs)]
    for place in places:
        page.goto(f"{service.url}/#/{place}")
        expect(page.get_by_text(MARKUP).first).to_be_visible()
        assert page.locator("main img, main b:text('bold')").count() == 0


def test_uploaded_batch_is_resumed_retried_and_downloaded(page, model):
    model.configure(latency_s=0.05, jitter_s=0.2)
    model.script(re.compile(r"is \d*7 plus"), error(400, "The maximum context length is 8192."))
    rows = "".join(f'"{standard_question(i)}",{(i + 17) * 3}\n' for i in range(120))
    page.get_by_role("link", name="Upload a file").click()
    file = {"name": "sums.csv", "mimeType": "text/csv", "buffer": f"ask,sum\n{rows}".encode()}
    page.get_by_label("File").set_input_files(file)
    page.get_by_label("Expected answers").fill("sum")
    page.get_by_label("Spend cap").fill("0.022")
    page.get_by_label("Question column").fill("nope")
    press(page, "Start batch")
    expect(page.locator(".refusal")).to_contain_text("ask, sum")
    page.get_by_label("Question column").fill("ask")
    press(page, "Start batch")

    expect(page.get_by_text("It has reached its spend cap.")).to_be_visible()
    look(page, "paused")
    press(page, "Resume")
    page.get_by_label("Spend cap").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".title .badge")).to_have_text("Finished")
    expect(page.get_by_text("108 correct of 120")).to_be_visible()
    look(page, "batch")
    page.get_by_role("button", name="Failed").click()
    expect(page.locator("tbody tr")).to_have_count(12)
    model.reset()
    press(page, "Retry: Too long for the model")
    expect(page.get_by_text("120 correct of 120")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert standard_answer(117) in download.value.path().read_text()
    page.get_by_role("link", name="Batches").first.click()
    expect(page.get_by_text("120 of 120")).to_be_visible()
    look(page, "batches")


def test_100_000_rows_are_paged_paused_cancelled_and_deleted(page, service):
    batch = service.submit([f"q{i}" for i in range(1, 100_001)], agent="nobody")
    page.goto(f"{service.url}/#/batches/{batch['id']}")
    expect(page.get_by_text("No worker serves the agent")).to_be_visible()
    page.get_by_label("Go to row").fill("99990")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="q100000")).to_be_visible()
    press(page, "Previous")
    expect(page.locator("tbody tr")).to_have_count(50)
    press(page, "Pause")
    expect(page.get_by_text("Someone paused it.")).to_be_visible()
    for button in ("Cancel", "Cancel batch", "Delete", "Delete batch"):
        press(page, button)
    expect(page.get_by_text("No batches yet")).to_be_visible()
