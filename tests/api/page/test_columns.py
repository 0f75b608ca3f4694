"""Columns in the form, a job as a file, and running a batch again with changes."""

import re
from collections import Counter

from playwright.sync_api import expect

from tests.model_server import call
from tests.stack import Askq

from .hands import box, button, choose, expect_error, expect_status, look, press
from .test_new import preview

TICKETS = "body,Order total\n" + "".join(f"Ticket {n}.,{n}\n" for n in range(24))


def column(page, number):
    return page.get_by_role("region", name=f"Column {number}")


def fill(part, **boxes):
    for label, text in boxes.items():
        box(part, label).fill(text)


def script(model):
    model.script(re.compile("^Classify"), call("final_answer", {"kind": "bug"}))
    model.script(re.compile("^(Reply|Translate|Ticket)"), "Sorry.")


def test_columns_are_tried_then_run_and_the_command_gives_the_same(page, service, model, tmp_path):
    script(model)
    choose(page, "tickets.csv", TICKETS)
    expect_error(page, "Question column", "has no column named")
    press(page, "Add a column")
    first, second = column(page, 1), column(page, 2)
    expect(box(first, "Name")).to_be_focused()
    fill(first, Name="reply", Question="Reply to {bdy}", Model="gpt-5.4-nano")
    expect_error(first, "Question", 'no column named "bdy"')
    press(page, "Add a column")
    fill(second, Name="kind", Type="bug|other", Question='Classify "this":\n')
    press(second, "Add {body} to kind")
    fill(first, Question="Reply to {body}", Condition="kind == 'bgu'")
    expect_error(first, "Condition", "Its choices are: bug, other")
    press(page, "Move kind up")
    expect_error(second, "Condition", "Its choices are: bug, other")
    box(second, "Condition").fill("kind == 'bug' and 1 < ")
    press(second, "Add {Order total} to reply")
    box(first, "Type").fill("bol")
    expect_error(first, "Type", 'unknown type "bol"')
    box(first, "Type").fill("bug|other")
    expect(preview(page)).to_contain_text("Up to 48 cells will be asked")
    look(page, "columns")
    with page.expect_download() as download:
        press(page, "Download the job")
    download.value.save_as(tmp_path / download.value.suggested_filename)

    press(page, "Try 20 rows")
    expect_status(page, "Sample done")
    press(page, "Run the rest")
    expect_status(page, "Finished")
    paid = Counter(each.question for each in model.ledger())
    assert (len(paid), paid.total()) == (46, 46)
    [batch] = service.get("/api/batches")["items"]
    assert "tier" not in batch["settings"], "or running it again would unfold every setting"
    (tmp_path / "page.csv").write_text(service.http.get(f"/api/batches/{batch['id']}/results").text)

    (tmp_path / "tickets.csv").write_text(TICKETS)
    with Askq(tmp_path, warm=True, **model.env) as askq:
        askq("run", "tickets.csv", "--job", "tickets.toml", "-o", "out.csv")
        assert askq.rows("out.csv") == askq.rows("page.csv")
    assert Counter(each.question for each in model.ledger()) == paid + paid

    choose(page, "tickets.csv", TICKETS)
    (tmp_path / "code.toml").write_text('\nagents = "mine.py"')
    box(page, "Use a job file").set_input_files(tmp_path / "code.toml")
    expect(page.get_by_text("code.toml, line 2: A request cannot set agents.")).to_be_visible()
    box(page, "Use a job file").set_input_files(tmp_path / "tickets.toml")
    expect(box(second, "Condition")).to_have_value("kind == 'bug' and 1 < `Order total`")
    expect(preview(page)).to_contain_text("46 answers will be kept, and 0 asked for")


def test_a_column_is_added_to_a_finished_batch_in_another_browser(page, service, model):
    script(model)
    form = {"column": "body", "where": "`Order total` < 3", "system": "Be kind.", "name": "May"}
    service.wait(
        service.call("POST", "/api/batches", 202, files={"file": ("t.csv", TICKETS)}, data=form)
    )
    page.get_by_role("link", name="May").click()
    look(page, "again-links")
    page.get_by_role("link", name="Add a column").click()
    expect(box(column(page, 1), "Question")).to_have_value("{body}")
    press(page, "Remove column 2")
    expect(preview(page)).to_contain_text("3 answers will be kept, and 0 asked for")
    press(page, "Add a column")
    fill(column(page, 2), Name="french", Question="Translate {answer}")
    page.reload()
    expect(box(page, "System prompt")).to_have_value("Be kind.")
    expect(preview(page)).to_contain_text("french: 3 to ask, since the column is new")
    look(page, "again")
    press(page, "Run all")
    expect_status(page, "Finished")
    assert Counter(each.question[:6] for each in model.ledger()) == {"Ticket": 3, "Transl": 3}

    page.get_by_role("link", name="Run again with changes").click()
    box(column(page, 2), "Model").fill("gpt-5.4-nano")
    expect(preview(page)).to_contain_text("3 answers will be kept, and 3 asked for")
    expect(preview(page)).to_contain_text("since its model, prompt or type has changed")
    expect(button(page, "Leave out")).to_be_visible()


def test_a_folder_is_the_rows_and_is_kept_for_running_again(page, service, model, tmp_path):
    model.script(re.compile("total"), "12")
    (folder := tmp_path / "invoices").mkdir()
    for name in "ab":
        (folder / f"{name}.txt").write_text(f"Invoice {name}.")
    page.get_by_role("link", name="Upload a file").click()
    box(page, "Choose a folder").set_input_files(folder)
    expect_error(page, "Template", "invoices is a folder")
    box(page, "Template").fill("What is the total of ")
    press(page, "Add {file} to the template")
    expect(preview(page)).to_contain_text("What is the total of a.txt")
    expect(preview(page)).to_contain_text("each row's own files")
    press(page, "Run all 2")
    page.get_by_role("link", name="Add a column").click()
    fill(column(page, 2), Name="french", Question="Translate {answer}")
    expect(preview(page)).to_contain_text("2 answers will be kept, and 2 asked for")
