"""Reading, finding, editing and comparing answers."""

import re

from playwright.sync_api import expect

from tests.model_server import call, drop, error, standard_question

from .hands import (
    box,
    button,
    expect_error,
    expect_status,
    held_back,
    look,
    press,
    rows,
    show,
    tab_to,
    type_in,
)

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def uploaded(service, text, **fields):
    form = {"files": {"file": ("tickets.csv", text)}, "data": fields}
    return service.wait(service.call("POST", "/api/batches", 202, **form))


def typed(kind, version="1.10"):
    return call("final_answer", f'{{"kind": "{kind}", "version": {version}}}')


def test_wrong_rows_are_edited_and_redone_in_place_by_keys(page, service, model):
    model.script(re.compile("Look again"), typed("billing"))
    model.script(re.compile("Ticket"), typed("bug"))
    lines = "".join(f"T-{n},Ticket {n},{'billing' if n % 2 else 'bug'}\n" for n in range(1, 7))
    fields = "kind: bug|billing, version: float"
    batch = uploaded(service, f"id,question,kind\n{lines}", fields=fields, expected="kind")
    show(page, batch)
    tab_to(page, page.get_by_role("button", name="Wrong 3")).press("Enter")
    expect(rows(page)).to_have_count(3)
    names = ["Row", "id", "question", "kind", "version", "Expected", "Status"]
    expect(page.locator("table.rows th")).to_have_text(names)
    cells = ["1", "T-1", "Ticket 1", "bug", "1.10", "billing", "Wrong"]
    expect(rows(page).first.locator("td")).to_have_text(cells)

    page.keyboard.type("je")
    type_in(page, "bi", "ten")
    expect_error(page, "version", "Give a number")
    look(page, "edit")
    page.get_by_role("button", name="All").click()
    expect(page.get_by_text("Save or cancel the open edit first.")).to_be_visible()
    box(page, "version").fill("2.50")
    page.keyboard.press("Enter")
    expect(rows(page).nth(1)).to_be_focused()
    page.keyboard.type("r")
    type_in(page, "Look again.")
    expect(rows(page).nth(2)).to_be_focused()
    expect(rows(page).locator(".badge")).to_have_text(["Model was wrong", "Correct", "Wrong"])
    first = service.get(f"/api/batches/{batch['id']}/runs")["items"][0]
    assert (first["answer"], first["edited"]) == ('{"kind":"billing","version":2.50}', True)
    page.keyboard.type("t")
    expect(page.locator(".outcome")).to_contain_text("1.10")
    page.get_by_role("link", name="tickets.csv").click()
    expect(rows(page)).to_have_count(2)
    expect(rows(page).last).to_be_focused()


def test_filter_search_and_page_survive_reload_and_back(page, service, model):
    model.script(re.compile(r"^Odd"), error(400, "The maximum context length is 8192."))
    model.script("Even 118", "In der Straße.")
    batch = service.wait(service.submit([f"{'Odd' if n % 2 else 'Even'} {n}" for n in range(120)]))
    show(page, batch)
    page.get_by_role("button", name="Did not succeed").click()
    expect(rows(page).last).to_contain_text("Odd 99")
    look(page, "failures")
    rows(page).last.focus()
    page.keyboard.type("jjj")
    for after in (page.reload, lambda: (page.keyboard.type("jt"), page.go_back()), bool):
        expect(rows(page)).to_have_count(10)
        expect(rows(page).first).to_contain_text("Odd 101")
        after()
    page.go_back()
    expect(rows(page).first).to_contain_text("Odd 1")
    expect(rows(page)).to_have_count(50)

    model.reset()
    press(page, "Retry: Too long for the model")
    press(page.locator("dialog"), "Retry")
    expect(page.get_by_text("No rows match.")).to_be_visible()
    page.get_by_role("button", name="All").click()
    page.keyboard.type("/STRASSE")
    expect(rows(page)).to_have_text([re.compile("Even 118")])
    page.reload()
    expect(rows(page)).to_have_count(1)
    expect(box(page, "Search questions and answers")).to_have_value("STRASSE")


def test_typing_outlasts_a_slow_page_and_a_look_at_the_transcript(page, service, model):
    model.script(re.compile("^q"), "A")
    show(page, batch := service.wait(service.submit([f"q{n}" for n in range(1, 53)])))
    expect(rows(page)).to_have_count(50)
    rows(page).last.focus()
    with held_back(page, re.compile("cursor="), "j"):
        page.keyboard.type("eNot in")
    page.keyboard.type(" our")
    expect(box(page, "Your answer")).to_have_value(typed := re.compile("^A?Not in ourA?$"))
    rows(page).first.get_by_role("link", name="51").click()
    expect(page.get_by_text("Not saved yet. Edit row 51 again")).to_be_visible()
    page.go_back()
    expect(rows(page).first).to_be_focused()
    page.keyboard.type("e")
    expect(box(page, "Your answer")).to_have_value(typed)
    page.keyboard.press("Control+Enter")
    expect(rows(page).first).to_contain_text("Edited")
    assert model.stats().calls == 52

    def lose_reply(route):
        route.fetch()
        service.wait(batch)
        route.abort()

    page.route("**/redo", lose_reply, times=1)
    page.keyboard.type("r")
    type_in(page, "Look again.")
    expect(page.get_by_role("alert").get_by_text("not answering")).to_be_visible()
    page.reload()
    expect(rows(page).last).to_be_focused()
    page.keyboard.type("r")
    expect(page.get_by_text("typed and not saved")).to_be_visible()
    press(page, "Ask again")
    expect(page.get_by_text("Queued row 52")).to_be_visible()
    service.wait(batch)
    assert model.stats().calls == 53


def test_keys_go_where_they_are_meant_and_the_place_is_kept(page, service, model):
    def edited():
        runs = service.get(f"/api/batches/{batch['id']}/runs")["items"]
        return {run["row"]: run["answer"] for run in runs if run["edited"]}

    model.script(re.compile("^q"), "A")
    show(page, batch := service.wait(service.submit([f"q{n}" for n in range(1, 61)])))
    expect(page.locator(".keys")).to_be_in_viewport()
    box(page, "Go to row").fill("3")
    page.keyboard.press("Enter")
    expect(rows(page).first).to_be_focused()
    page.keyboard.type("e")
    box(page, "Your answer").fill("Mine")
    with held_back(page, "**/answer", "Control+Enter"):
        page.keyboard.type("eour policy")
    expect(rows(page).first).to_contain_text("Mine")
    expect(box(page, "Your answer")).to_have_value(re.compile("^A?our policyA?$"))

    box(page, "Search questions and answers").press_sequentially("q4")
    expect(page.get_by_text("Not saved yet. Edit row 4 again")).to_be_visible()
    page.keyboard.type("4\n")
    expect(rows(page).first).to_be_focused()
    press(page, "Vouch")
    expect(page.get_by_text("Vouched for row 44.")).to_be_visible()
    page.keyboard.type("e")
    box(page, "Your answer").fill("")
    press(page, "Save")
    expect(page.get_by_text("That leaves the answer empty.")).to_be_visible()
    press(page, "Cancel")
    assert edited() == {3: "Mine", 44: "A"}

    page.keyboard.type("e")
    path = f"/api/runs/{batch['id'].replace('batch', 'run')}_44/answer"
    service.call("PUT", path, 200, json={"answer": "Theirs"})
    box(page, "Your answer").fill("Ours")
    press(page, "Save")
    expect(page.get_by_text("Row 44 was not saved.")).to_be_in_viewport()
    expect(rows(page).first).to_contain_text("Theirs")
    look(page, "conflict")
    press(page, "Go back to it")
    expect(page.get_by_text("changed since you typed this")).to_be_visible()
    assert edited()[44] == "Theirs"
    press(page, "Save")
    expect(rows(page).first.locator("td.answer")).to_have_text("Ours")

    show(page, batch)
    rows(page).nth(29).click()
    top = page.evaluate("() => scrollY")

    def turn_and_go_back():
        button(page, "Next").dispatch_event("click")  # A click would scroll first.
        expect(rows(page)).to_have_count(10)
        page.go_back()

    for away in (page.reload, turn_and_go_back):
        away()
        expect(rows(page).nth(29)).to_be_focused()
        assert page.evaluate("() => scrollY") == top > 0


def test_100_000_rows_are_searched_paged_cancelled_and_deleted(page, service):
    show(page, service.submit([f"q{i}" for i in range(1, 100_001)], agent="nobody"))
    expect(page.get_by_text("No worker serves the agent")).to_be_visible()
    box(page, "Search questions and answers").fill("q99999")
    expect(rows(page)).to_have_text([re.compile("99,999")])
    box(page, "Go to row").fill("123456")
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_text([re.compile("q100000")])
    box(page, "Go to row").fill("99990")
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_count(11)
    press(page, "Previous")
    expect(rows(page)).to_have_count(50)
    press(page, "Pause")
    expect(page.get_by_text("Someone paused it.")).to_be_visible()
    for name in ("Cancel", "Cancel batch", "Delete", "Delete batch"):
        press(page, name)
    expect(page.get_by_text("No batches yet")).to_be_visible()


def test_two_batches_are_compared(page, service, model):
    text = "question,sum\n" + "".join(f'"{standard_question(i)}",{3 * i + 51}\n' for i in range(8))
    model.script(standard_question(5), drop(), "It is 7.", "It is 66.")
    uploaded(service, text, expected="sum", price="0,10000", max_output_tokens=100, max_cost=50)
    show(page, uploaded(service, text, expected="sum", system="Be exact."))
    expect_status(page, "Finished")
    tab_to(page, page.get_by_role("button", name="Compare")).press("Enter")
    tab_to(page, page.locator("dialog .primary")).press("Enter")
    expect(page.get_by_text("+12.5 points")).to_be_visible()
    expect(page.get_by_text("so it may be chance")).to_be_visible()
    expect(page.get_by_role("row", name="System prompt")).to_contain_text("Be exact.")
    spend = page.get_by_role("row", name="Spend $")
    expect(spend).to_contain_text("$2.20, and up to $1.00 more on lost calls")
    expect(page.locator(".changes tbody tr")).to_have_text([re.compile("is 7.*is 66.*Better")])
    look(page, "compare")
    page.get_by_role("link", name="Batches").first.click()
    expect(page.get_by_text("8 of 8")).to_have_count(2)
    look(page, "batches")


def test_markup_shows_as_text(page, service, model):
    question = f'Call calculate {{"expression": "{MARKUP}"}}'
    model.script("plain", MARKUP)
    runs = [service.wait(service.ask(text)) for text in (question, "plain")]
    places = ["", *(f"runs/{r['id']}" for r in runs), *(f"batches/{r['batch_id']}" for r in runs)]
    for place in places:
        page.goto(f"{service.url}/#/{place}")
        expect(page.get_by_text(MARKUP).first).to_be_visible()
        assert page.locator("main img, main b:text('bold')").count() == 0
