"""From a file to its download: the preview, the sample, and what can go wrong in the form."""

import os
import re

import openpyxl
from playwright.sync_api import expect

from tests.model_server import call, standard_answer, standard_question
from tests.sheets.files import cells_in, workbook
from tests.sheets.forms import VENDOR, made
from tests.stack import until

from .hands import (
    box,
    button,
    choose,
    expect_error,
    expect_status,
    look,
    press,
    rows,
    tab_to,
    type_in,
)

TICKETS = "subject,body\nLogin,It fails.\nInvoice,It is late.\n"


def sums(count):
    lines = "".join(f'"{standard_question(i)}",{(i + 17) * 3}\n' for i in range(count))
    return f"ask,sum\n{lines}"


def preview(page):
    return page.get_by_role("region", name="Preview")


def pick(page, name):
    page.get_by_role("radio", name=name).check()


def asked(page):
    return preview(page).locator(".first p")


def test_a_file_is_previewed_sampled_run_and_downloaded_by_keyboard(page, service, model):
    choose(page, "Summen für März.csv", sums(60))
    expect(preview(page)).to_contain_text("60 questions will be asked")
    expect(preview(page)).to_contain_text(standard_question(0))
    expect(page.locator(".field:visible"), "the first screen stays simple").to_have_count(8)
    tab_to(page, box(page, "Expected column")).type("sum")
    look(page, "upload")
    tab_to(page, button(page, "Try 20")).press("Enter")

    expect_status(page, "Sample done")
    expect(rows(page)).to_have_count(20)
    assert model.stats().calls == 60
    tiers = page.locator(".tier")
    expect(tiers.nth(2)).to_contain_text("3 waves")
    (low, high), _, (half, _) = (
        map(float, re.findall(r"\$([\d.]+)", text)) for text in tiers.all_inner_texts()
    )
    assert low <= 3 * sum(entry.cost_usd for entry in model.ledger()) <= high
    assert half < low
    look(page, "sample")
    tab_to(page, page.get_by_role("radio").first).press("ArrowDown")
    tab_to(page, box(page, "Spend cap (USD)")).type("2\n")
    assert service.get("/api/batches")["items"][0]["held"] == 40, "Enter alone spends nothing"
    page.reload()
    expect(box(page, "Spend cap (USD)")).to_have_value("2")
    tab_to(page, button(page, "Run the rest")).press("Enter")

    expect(page.get_by_text("60 correct of 60")).to_be_visible()
    assert [entry.tier for entry in model.ledger()] == ["default"] * 60 + ["flex"] * 120
    assert service.get("/api/batches")["items"][0]["max_cost"] == 2
    with page.expect_download() as download:
        tab_to(page, page.get_by_role("link", name="Download", exact=True)).press("Enter")
    assert download.value.suggested_filename == "Summen für März.answers.csv"
    assert standard_answer(59) in download.value.path().read_text()


def test_a_workbook_is_filled_in_on_a_phone_and_no_sheet_is_dropped_unsaid(page, model, tmp_path):
    model.script(re.compile(r"\?$"), call("final_answer", {"answer": "Yes", "comment": "Long"}))
    page.set_viewport_size({"width": 375, "height": 800})
    choose(page, "vendor.xlsx", VENDOR)
    expect(preview(page)).to_contain_text("“Privacy” seems to hold questions too")
    press(page, "Read “Privacy” too")
    page.get_by_label("own cells").check()
    pick(page, "answer on Security in C: Response")
    pick(page, "answer on Privacy in C: Response")
    press(page, "Fill another column")
    pick(page, "comment on Security in D: Notes")
    pick(page, "comment on Privacy in D: Notes")
    page.get_by_text("More about the file").click()
    box(page, "Rows").fill("5-6")
    expect(preview(page)).to_contain_text("2 on Security, 2 on Privacy")
    expect(preview(page)).to_contain_text("answer: Yes | No")
    look(page, "workbook")
    press(page, "Run all 4")

    expect_status(page, "Finished")
    rows(page).last.get_by_text("Privacy 6?").click()
    press(page, "Edit")
    box(page, "answer").select_option("No")
    look(page, "workbook-review")
    press(page, "Save")
    expect(rows(page).last).to_contain_text("Edited")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert path.name == "vendor.answers.xlsx"
    cells = openpyxl.load_workbook(path)["Privacy"]["C5:D6"]
    assert [cell.value for row in cells for cell in row] == ["Yes", "Long", "No", "Long"]


def test_each_mistake_shows_at_its_box_and_nothing_is_billed(page, service, model):
    choose(page, "tickets.csv", TICKETS)
    expect_error(page, "Question column", "Its columns are: subject, body")
    look(page, "no-column")
    for typed, said in [("{subject} {bdy}", '"bdy"'), ("{subject} {body", "only one brace")]:
        box(page, "Template").fill(typed)
        expect_error(page, "Template", said)
    box(page, "Template").fill("Classify:\n{subject}\n")
    press(page, "Add {body} to the template")
    expect(preview(page)).to_contain_text("It fails.")

    for typed, said in [("urgent: bol", 'unknown type "bol"'), ("urgent bool", "looks mistyped")]:
        box(page, "Answer fields").fill(typed)
        page.keyboard.press("Control+Enter")
        expect_error(page, "Answer fields", said)
    box(page, "Answer fields").clear()
    folded = [("Iterations per run", "0", "at least 1"), ("Deadline", "soon", "07:00")]
    for label, typed, said in folded:
        page.get_by_text("More settings").click()
        box(page, label).fill(typed)
        page.get_by_text("More settings").click()
        page.get_by_role("button", name="Run all").click()
        expect_error(page, label, said)
        expect(box(page, label)).to_be_focused()
        box(page, label).clear()
        page.get_by_text("More settings").click()
    box(page, "Spend cap (USD)").fill("1,5")
    page.keyboard.press("Control+Enter")
    expect_error(page, "Spend cap (USD)", "no comma")

    box(page, "Spend cap (USD)").fill("1.5")
    box(page, "Model").fill("our-own-model")
    expect(page.get_by_text("does not know the price of our-own-model")).to_be_visible()
    page.keyboard.press("Control+Enter")
    expect(box(page, "USD per million input tokens")).to_be_focused()
    look(page, "price")
    assert not service.get("/api/batches")["items"]
    expect(button(page, "Run all 2")).to_be_visible()
    type_in(page, "1", "2")
    expect_status(page, "Finished")
    sent = sorted(entry.question for entry in model.ledger())
    assert sent == ["Classify:\nInvoice\nIt is late.", "Classify:\nLogin\nIt fails."]
    assert service.get("/api/batches")["items"][0]["settings"]["price"] == {"our-own-model": [1, 2]}


def test_a_price_does_not_pass_to_another_model(page, service):
    choose(page, "sums.csv", sums(2))
    box(page, "Model").fill("our-own-model")
    expect(page.get_by_text("does not know the price")).to_be_visible()
    for side in ("input", "output"):
        box(page, f"USD per million {side} tokens").fill("0")
    box(page, "Model").clear()
    press(page, "Run all 2")
    expect_status(page, "Finished")
    assert service.get("/api/batches")["items"][0]["cost_usd"] > 0


def test_a_header_with_a_comma_is_followed_to_the_next_sheet(page):
    reply = "Response (Yes, No)"
    sheets = {"A": [["Question", reply], ["A?"]], "B": [["Question", "Owner", reply], ["B?"]]}
    choose(page, "forms.xlsx", workbook(**sheets))
    page.get_by_label("own cells").check()
    pick(page, f"answer in B: {reply}")
    press(page, "Read “B” too")
    expect(preview(page)).to_contain_text(f"On B, answer goes into C: {reply}.")


def test_the_header_row_and_the_column_are_picked_in_the_grid_by_keyboard(page):
    top = [["Client:", "Acme"], ["Date:", "May"], ["1", "Area", "Control"]]
    body = [["2", "Is it IT?", "Disks are encrypted"], ["3", "HR", None], ["4", "HR", "We vet"]]
    choose(page, "form.xlsx", workbook(S=top + body))
    expect(asked(page).first).to_have_text("May")
    tab_to(page, page.get_by_role("radio", name="Question in B: Acme")).press("ArrowRight")
    keys = tab_to(page, page.get_by_role("radio", name="Header in row 1"))
    keys.press("ArrowDown")
    keys.press("ArrowDown")
    expect(page.get_by_role("radio", name="Question in C: Control")).to_be_checked()
    expect(asked(page)).to_have_text(["Disks are encrypted", "We vet"])
    expect(preview(page)).to_contain_text("2 questions will be asked")
    look(page, "top-of-a-sheet")


def test_the_grid_shows_the_header_that_is_used(page):
    choose(page, "form.xlsx", workbook(S=[["Supplier form"], [], ["Ask"], ["Safe?"], ["Fast?"]]))
    expect(asked(page).first).to_have_text("Ask")
    expect(page.get_by_role("radio", name="Header in row 1")).to_be_checked()
    press(page, "Use row 3")
    expect(asked(page)).to_have_text(["Safe?", "Fast?"])


def test_a_cover_is_passed_over_and_one_letter_serves_two_headers(page):
    sheets = {
        "Cover": [["Supplier", "Acme", "Year", "2026"], ["Contact", "Jo", "Phone", "1"]],
        "A": [["Ref", "Area", "Control"], [1, "IT", "We encrypt"], [2, "IT", "We back up"]],
        "B": [["Ref", "Control", "Item"], [1, "C-1", "We vet"]],
    }
    choose(page, "form.xlsx", workbook(**sheets))
    expect_error(page, "Question column", 'sheet "A" has no column named')
    pick(page, "Question in C: Control")
    box(page, "B").check()
    pick(page, "Question on B in C: Item")
    expect(asked(page)).to_have_text(["We encrypt", "We back up", "We vet"])
    look(page, "two-sheets")


def test_a_changed_file_a_left_form_and_a_lost_reply(page, service, tmp_path):
    (path := tmp_path / "tickets.csv").write_text(TICKETS)
    page.get_by_role("link", name="Upload a file").click()
    box(page, "File").set_input_files(path)
    box(page, "Template").fill("{subject}")
    expect(preview(page)).to_contain_text("2 questions")
    page.get_by_role("link", name="Workers").click()
    page.go_back()
    expect(preview(page)).to_contain_text("Invoice")

    path.write_text(f"{TICKETS}Crash,It stops.\n")
    os.utime(path, (1e9, 1e9))
    press(page, "Run all 2")
    expect(page.get_by_text("Choose the file again.").first).to_be_visible()
    box(page, "File").set_input_files(path)
    expect(preview(page)).to_contain_text("3 questions")

    # The request is made again from here, since a browser shows no test the files of a form.
    def lose_reply(route):
        key = {"Idempotency-Key": route.request.headers["idempotency-key"]}
        form = {
            "files": {"file": (path.name, path.read_bytes())},
            "data": {"template": "{subject}"},
        }
        service.call("POST", "/api/batches", 202, headers=key, **form)
        route.abort()

    page.route("**/api/batches", lose_reply, times=1)
    press(page, "Run all 3")
    expect(page.get_by_text("never started twice")).to_be_visible()
    page.reload()
    box(page, "File").set_input_files(path)
    expect(box(page, "Template")).to_have_value("{subject}")
    press(page, "Run all 3")
    expect_status(page, "Finished")
    assert len(service.get("/api/batches")["items"]) == 1
    until(lambda: page.evaluate("() => !sessionStorage['draft upload'].includes('subject')"))


def test_resuming_a_sample_never_lets_the_other_rows_go(page, service, model):
    choose(page, "sums.csv", sums(40))
    expect(preview(page)).to_contain_text("40 questions")
    box(page, "Spend cap (USD)").fill("0.001")
    press(page, "Try 20")
    expect(page.get_by_text("It has reached its spend cap.")).to_be_visible()
    press(page, "Resume")
    for typed in ("", "0.001"):
        box(page, "Spend cap (USD)").fill(typed)
        page.keyboard.press("Enter")
        expect_error(page, "Spend cap (USD)", "Give more than 0.001")
    look(page, "higher-cap")
    box(page, "Spend cap (USD)").fill("$1")
    page.keyboard.press("Enter")
    expect_status(page, "Sample done")
    rows(page).first.focus()
    page.keyboard.type("r")
    page.keyboard.press("Control+Enter")
    until(lambda: model.stats().calls == 63)
    expect_status(page, "Sample done")
    page.get_by_role("link", name="Change something").click()
    expect(preview(page)).to_contain_text("20 answers will be kept, and 20 asked for")
    expect(page.get_by_text("You have tried a sample of this file.")).to_be_visible()
    [batch] = service.get("/api/batches")["items"]
    assert batch["held"] == 20
    service.post(f"/api/batches/{batch['id']}/cancel")
    expect(page.get_by_text("You have tried a sample of this file.")).to_be_hidden()


def test_a_condition_picks_the_rows_that_are_asked(page, model):
    choose(page, "sums.csv", sums(30))
    page.get_by_text("More about the file").click()
    box(page, "Where").fill("sum < 57")
    expect(preview(page)).to_contain_text("2 questions will be asked")
    press(page, "Run all 2")
    expect_status(page, "Finished")
    assert model.stats().calls == 6


def test_run_all_starts_only_as_many_as_its_button_says(page, service):
    choose(page, "sums.csv", sums(300))
    page.get_by_text("More about the file").click()
    box(page, "Rows").fill("1-5")
    page.get_by_text("More settings").click()
    box(page, "Repeats").fill("3")
    expect(preview(page)).to_contain_text("5 questions will be asked, 3 times each")
    stale = button(page, "Run all 15").element_handle()
    box(page, "Rows").evaluate(
        "(box, all) => { box.value = ''; box.dispatchEvent(new Event('input')); all.click() }",
        stale,
    )
    expect(page.get_by_text("The number of questions has changed.")).to_be_visible()
    expect(button(page, "Run all 900")).to_be_visible()
    assert not service.get("/api/batches")["items"]


def test_sheets_whose_questions_stand_in_different_columns(page):
    def draw(book):
        book.add_worksheet("Read me").write("A1", "Please fill in all the tabs.")
        for name, header in [("A", "id,Question"), ("B", "id,Control"), ("C", "Control,id")]:
            sheet, names = book.add_worksheet(name), header.split(",")
            sheet.write_row(0, 0, names)
            sheet.write_row(1, 0, ["1" if each == "id" else f"Is {name} safe?" for each in names])

    choose(page, "forms.xlsx", made(draw))
    expect(preview(page).get_by_role("button")).to_have_text(["Read “B” too", "Read “C” too"])
    press(page, "Read “B” too")
    expect(preview(page).locator(".first p")).to_have_text(["Is A safe?", "Is B safe?"])
    press(page, "Read “C” too")
    expect(preview(page).locator(".first p")).to_have_text([f"Is {name} safe?" for name in "ABC"])
    page.get_by_label("own cells").check()
    for name, letter in zip("ABC", "CDE", strict=True):
        pick(page, f"answer on {name} in {letter}: empty")
    expect(preview(page)).to_contain_text("On C, answer goes into E.")
    look(page, "columns-for-each-sheet")
    press(page, "Run all 3")
    expect_status(page, "Finished")
    with page.expect_download() as download:
        page.get_by_role("link", name="Report").click()
    assert download.value.suggested_filename == "forms.answers.report.xlsx"
    report = cells_in(download.value.path().read_bytes())
    assert [row[1].value for row in report[:-2]] == ["cell", "C2", "D2", "E2"]
    assert report[-1][0].value == "Documents: none."
