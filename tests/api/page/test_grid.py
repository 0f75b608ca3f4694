"""A job's cells as a grid: watching, opening and editing them, and what they cost."""

import re

from playwright.sync_api import expect

from askq.api import Client
from tests.api.test_grid_review import submitted
from tests.model_server import call, error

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
    type_in,
)

JOB = """
[columns.kind]
ask = "Classify: {body}"
type = "complaint|praise"
expected = "label"

[columns.reply]
ask = "Reply to {body}"
when = "kind == 'complaint'"
model = "gpt-5.4-nano"
fallback = "gpt-5.4-mini"
fallback_after = "0s"

[columns.french]
ask = "In French: {reply}"
expected = "id"
"""
TICKETS = "id,body,label\nT1,It broke,complaint\nT2,<b>Lovely</b>,complaint\nT3,Too long,praise\n"


def upload(service, lines, **data):
    return service.call("POST", "/api/batches", 202, files={"file": ("t.csv", lines)}, data=data)


def triage(service, model):
    model.script("Classify: It broke", call("final_answer", {"kind": "complaint"}))
    model.script("Classify: <b>Lovely</b>", call("final_answer", {"kind": "praise"}))
    model.script("Classify: Too long", error(400, "The maximum context length is 8192."))
    return upload(service, TICKETS, job=JOB)


def cells(page):
    return page.get_by_role("grid").locator(".cell")


def opened(page):
    return page.get_by_role("complementary", name="Cell")


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def test_cells_fill_and_an_edit_outdates_the_later_ones_until_they_are_run(page, service, model):
    model.configure(hold=True)
    show(page, triage(service, model))
    expect(cells(page)).to_contain_text(["Running", "Waits for kind", "Waits for reply"])
    expect(page.get_by_label("Waiting")).to_have_text("4 wait for other cells of the row.")
    look(page, "grid-filling")
    model.configure(hold=False)
    expect(cells(page)).to_contain_text(
        [
            *("complaint✓Correct", "Answer to: Reply to It broke", "In French"),
            *("praise≠Wrong", "Skipped", "Skipped"),
            *("Failed", "No input", "No input"),
        ]
    )
    expect(page.get_by_role("row").nth(2)).to_contain_text("T2<b>Lovely</b>")
    expect(page.get_by_label("Summary")).to_contain_text(re.compile("of kind.*of french"))
    spend = page.get_by_label("Spend by column and model")
    expect(spend.get_by_role("listitem", name="reply, gpt-5.4-nano")).to_contain_text("$0.0")

    keys(page, "j", "ArrowRight", "Enter")
    expect(opened(page)).to_contain_text(re.compile("Answered bygpt-5.4-nano.*Iteration 1"))
    keys(page, "ArrowDown")
    expect(opened(page)).to_contain_text("It is asked only when kind == 'complaint'.")
    keys(page, "ArrowDown")
    expect(opened(page).get_by_role("button")).to_have_text(["Close", "Edit"])
    keys(page, "ArrowUp", "ArrowLeft", "e")
    expect(opened(page)).to_contain_text("makes reply and french outdated")
    type_in(page, "c")
    expect(page.get_by_role("row").nth(2).locator(".cell")).to_contain_text(
        ["Edited", "Outdated", "Outdated"]
    )
    look(page, "grid-outdated")
    page.reload()
    expect(opened(page)).to_contain_text("Row 2, kind")
    page.get_by_role("button", name="Outdated 2").click()
    expect(cells(page)).to_have_count(3)
    calls = model.stats().calls
    keys(page, "n")
    press(page, "Run the outdated cells")
    expect(cells(page).last).to_contain_text("In French: Answer to: Reply to <b>Lovely</b>")
    expect(button(page, "Run the outdated cells")).to_have_count(0)
    assert model.stats().calls == calls + 2


def test_a_cell_is_edited_in_its_columns_type(page, service, model):
    show(page, batch := submitted(service, model))
    expect(cells(page)).to_have_count(4)
    keys(page, "j", "e")
    type_in(page, "x")
    expect_error(page, "size", "Give a whole number")
    box(page, "size").fill("5")
    keys(page, "Enter")
    expect(cells(page)).to_contain_text(["5✎Edited", "Outdated"])
    expect(page.locator(".stat").first).to_have_text("Done3of 4 cells")
    keys(page, "ArrowDown")
    button(page, "Vouch").focus()
    with held_back(page, "**/answer", "Enter"):
        theirs = f"/api/runs/{batch['id'].replace('batch', 'run')}_3/answer"
        service.call("PUT", theirs, 200, json={"answer": "7"})
    expect(page.get_by_text("Row 2, size was not saved.")).to_be_visible()
    expect(cells(page).nth(2)).to_contain_text("7")
    expect(page.locator(".stat").first).to_have_text("Done2of 4 cells")
    keys(page, "ArrowUp", "ArrowRight", "t")
    expect(page.locator("h1")).to_contain_text("Row 1, reply")


def test_keys_cross_pages_and_a_search_leads_to_its_cell(page, service):
    lines = "x\n" + "".join(f"v{n}.\n" for n in range(1, 53))
    show(page, service.wait(upload(service, lines, ask=["a=One {x}", "b=Two {x}"])))
    expect(cells(page)).to_have_count(100)
    current = page.locator(".cell:focus")
    keys(page, "j", "End")
    with held_back(page, re.compile("cursor="), "PageDown"):
        keys(page, "e", "Control+a", *"Our", "Backspace", "t", "Tab", "Enter", "ArrowUp")
    expect(current).to_have_text("Answer to: Two v50.")
    page.reload()
    expect(current).to_be_in_viewport()
    keys(page, "ArrowDown")
    expect(current).to_have_text("Out✎Edited")
    keys(page, "/")
    page.keyboard.type("two v7.\n")
    expect(current).to_have_text("Answer to: Two v7.")
    expect(cells(page)).to_have_count(2)
    page.get_by_label("In column").select_option("a")
    expect(page.get_by_text("No rows match.")).to_be_visible()


def test_only_who_may_steer_redoes_the_fallbacks_answers(page, service, model):
    model.script("Reply to It broke", error(402, "Insufficient credits."), "Sorry.", "So sorry.")
    batch, bob = service.wait(triage(service, model)), service.key("bob")
    service.call(
        "PUT", f"/api/batches/{batch['id']}/shared/{bob.name}", 200, json={"may": "review"}
    )
    page.goto(bob.link)
    expect(page.locator("#top .caller")).to_contain_text(bob.name)
    show(page, batch)
    cells(page).filter(has_text="Fallback").click()
    expect(opened(page)).to_contain_text("gpt-5.4-mini, the fallback")
    cells(page).filter(has_text="Failed").click()
    keys(page, "r", "e")
    type_in(page, "p")
    expect(opened(page)).to_contain_text(f"Edited by {bob.name}")
    expect(page.get_by_text("Edits have outdated 2 cells")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Redo|Retry|Run the"))).to_have_count(0)

    page.goto(service.link)
    expect(page.locator("#top nav")).to_contain_text("Keys")
    show(page, batch)
    page.get_by_role("button", name="Redo the fallback").click()
    press(page, "Ask again")
    expect(cells(page).nth(2)).to_contain_text("In French: So sorry.")
    expect(page.get_by_text("Fallback")).to_have_count(0)


def test_a_samples_outdated_cells_are_run_without_the_rest(page, service, model):
    lines = "x\n" + "".join(f"{n}\n" for n in range(9))
    show(page, upload(service, lines, ask=["a={x}", "b={a}"], sample=2))
    expect_status(page, "Sample done")
    expect(cells(page)).to_have_count(4)
    keys(page, "j", "e", "Control+a")
    type_in(page, "Mine")
    press(page, "Run the outdated cells")
    expect(cells(page).nth(1)).to_have_text("Answer to: Mine")
    expect_status(page, "Sample done")
    assert model.stats().calls == 5


def test_a_cheap_models_promise_and_saving_are_shown(page, service, model):
    draft, sure = ({"spam": True} | more for more in ({"confidence": 90}, {}))
    for question in (questions := [f"Is {n} spam?" for n in range(24)]):
        model.script(question, call("final_answer", draft), call("final_answer", sure))
    with Client(service.url, service.token) as client:
        how = {"fields": "spam: bool", "model": "gpt-5.5", "cheap": "gpt-5.4-nano", "agree": 0.8}
        show(page, {"id": client.submit_batch(questions, **how).id})
    expect(page.get_by_label("The cheap model")).to_contain_text(
        re.compile(r"Kept cheap12.*Saved about\$0.*at least 80% of the answers are what gpt-5.5")
    )
    expect(page.get_by_text("With 95% confidence")).to_have_count(1)
    expect(page.get_by_label("Spend by model").get_by_role("listitem")).to_have_count(2)
    expect(rows(page).filter(has_text="Kept cheap")).to_have_count(12)
    look(page, "cheap")


def test_two_grids_are_compared_in_the_column_that_is_chosen(page, service):
    for word in ("Two", "Other"):
        batch = service.wait(upload(service, "x\n1\n", ask=["a=One {x}", f"b={word} {{x}}"]))
    show(page, batch)
    press(page, "Compare")
    box(page, "Column").select_option("b")
    press(page, "Compare")
    expect(page.get_by_label("Changed rows")).to_contain_text("Answer to: Other 1")
