"""Auditing by keyboard, and quotations in their passage."""

import re

from playwright.sync_api import expect

from tests.api.serving import serve
from tests.guarantees.test_any_evidence import PAGES
from tests.model_server import call

from .hands import box, look, press, rows, show, tab_to, type_in
from .test_grid import cells, keys, opened, upload


def drawn(page):
    return page.get_by_label("Drawn answer")


def test_a_batch_is_audited_by_keyboard_and_goes_on_after_a_reload(page, service):
    show(page, batch := service.wait(service.submit([f"Q{n}" for n in range(9)])))
    expect(page.get_by_text("To run it again with changes, start it the way")).to_be_visible()
    tab_to(page, page.get_by_role("link", name="Audit")).press("Enter")
    expect(box(page, "Answers to draw")).to_be_focused()
    keys(page, "5", "Enter")
    expect(drawn(page)).to_contain_text("1 of 5")
    keys(page, "n", "b", "y", "s", "n", "e")
    type_in(page, "yes, by now")
    expect(page.get_by_label("Figure")).to_contain_text("1 of 5 were right, and 2 with no mark")
    page.reload()
    expect(drawn(page)).to_contain_text("2 of 5")
    look(page, "audit")
    keys(page, "y", "s", "y", "y")  # The corrected answer stays wrong.
    expect(drawn(page)).to_contain_text("Every answer is marked")
    expect(page.get_by_label("Figure")).to_contain_text("Audit: 3 of 5 were right")
    keys(page, "b", "b")
    expect(drawn(page)).to_contain_text(re.compile("Marked wrong.*yes, by now"))
    show(page, batch)
    expect(page.get_by_label("Summary")).to_contain_text("Audit: 3 of 5 were right")


def test_a_column_is_audited_and_a_refused_mark_is_taken_back(page, service):
    bob = service.key("bob", 1)
    batch = bob.wait(upload(bob, "x\n1\n2\n", ask=["a=One {x}", "b=Two {x}"]))
    page.goto(bob.link)
    expect(page.locator("#top .caller")).to_contain_text(bob.name)
    show(page, batch, "/audit")
    press(page, "b")
    expect(page.get_by_text("Draw a sample of b")).to_be_visible()
    press(page, "Draw")
    expect(drawn(page)).to_contain_text(re.compile("1 of 2.*Two"))
    keys(page, "y", "b")
    expect(drawn(page)).to_contain_text(f"Marked right by {bob.name}")
    expect(page.get_by_label("Figure")).to_contain_text("Audit of b: provisional. 1 of 2")
    page.route("**/audit/marks", lambda route: route.abort())
    keys(page, "s", "y")
    expect(page.get_by_text("1 mark could not be saved.")).to_be_visible()
    expect(drawn(page)).to_contain_text("1 answer still to mark")


def test_a_quotation_is_shown_in_its_passage_with_its_page_and_day(fleet, model, visit):
    long = f"Founded long ago. {'And so on. ' * 30}<i>Acme</i> makes nails. It is a small smithy."
    agents = fleet.write("agents.py", PAGES.replace("Acme makes nails.", long))
    cited = {"quotations": {"makes": ["makes nails"], "size": ["It is a small smithy."]}}
    answer = call("final_answer", cited | {"makes": "nails", "size": "small"})
    for question in ("Acme?", "Who is Acme?"):
        model.script(question, call("visit", {"day": "2026-03-04"}), answer)
    fleet.start("worker", "--agents", agents)
    with serve(fleet) as service:
        page, how = visit(service), {"fields": "makes, size", "cite": True}
        show(page, service.wait(service.submit(["Acme?"], **how)))
        rows(page).click()
        first = page.get_by_role("figure").first
        expect(first).to_contain_text("And so on. <i>Acme</i> makes nails. It is a small smithy.")
        expect(first.get_by_role("mark")).to_contain_text("makes nails")
        expect(first).to_contain_text("read 2026-03-04, for makes")
        expect(first.get_by_role("link")).to_have_attribute("href", "https://acme.example/")
        expect(first).not_to_contain_text("Founded")
        first.get_by_role("button", name="More of the passage").click()
        expect(first).to_contain_text("Founded")
        look(page, "passage")

        show(page, upload(service, "x\nAcme\n", ask="firm=Who is {x}?", **how))
        cells(page).click()
        expect(opened(page).get_by_role("figure").last).to_contain_text("for size")
        expect(opened(page).get_by_role("figure").last).to_contain_text("And so on.")
        look(page, "grid-passage")
