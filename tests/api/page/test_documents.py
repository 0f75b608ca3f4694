"""A colleague with only a browser answers from their own documents."""

import re

from playwright.sync_api import expect

from tests.api.page.hands import box, choose, expect_status, look, press, rows
from tests.model_server import call


def folder_of(tmp_path, files):
    for name, text in files.items():
        (path := tmp_path / "Policies" / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_text(text)
    return tmp_path / "Policies"


def test_a_folder_is_uploaded_chosen_changed_and_deleted(page, service, model, tmp_path):
    quoted = {"answer": "Yes", "quotations": ["Backups are kept"]}
    model.script(re.compile("Question: Backups"), call("final_answer", quoted))
    files = {"it/backups.md": "Backups are kept for 35 days.", "old.doc": "x", ".env": "KEY=1"}
    page.goto(service.key("alice").link)
    page.get_by_role("link", name="Documents").click()
    box(page, "Upload a folder").set_input_files(folder_of(tmp_path, files))
    press(page, "Upload")
    expect(page.get_by_role("region", name="Skipped")).to_contain_text("old.doc")
    look(page, "set")
    page.get_by_role("link", name="it/backups.md").click()
    expect(page.locator(".set-text")).to_contain_text("35 days")

    choose(page, "q.csv", "question\nBackups?\n")
    expect(page.locator(".preview")).to_contain_text("Documents: none.")
    box(page, "Documents").select_option(label="Policies")
    box(page, "Checked quotations").check()
    expect(page.locator(".preview")).to_contain_text('Documents: "Policies"')
    look(page, "picker")
    press(page, "Run all 1")
    expect_status(page, "Finished")
    page.get_by_role("link", name="Open “Policies”").click()
    changed = {"name": "new.md", "mimeType": "", "buffer": b"Backups are kept for 90 days."}
    box(page, "Replace it/backups.md").set_input_files(changed)
    expect(page.locator(".changes")).to_contain_text("1 replaced")
    page.go_back()
    expect(page.locator(".used")).to_contain_text("It has changed since")
    look(page, "used")

    page.get_by_role("link", name="Documents").click()
    expect(page.locator(".room")).to_contain_text("of 200 MB")
    look(page, "sets")
    (tmp_path / "Policies/old.doc").unlink()
    box(page, "Upload a folder").set_input_files(tmp_path / "Policies")
    box(page, "Replace all the files of my set of that name").check()
    press(page, "Upload")
    expect(page.get_by_role("region", name="Read")).to_be_visible()
    expect(page.get_by_role("region", name="Skipped")).to_be_hidden()
    box(page, "Add a folder").set_input_files(tmp_path / "Policies/it")
    expect(page.locator(".changes")).to_have_text("0 files added, 0 replaced.")
    press(page, "Delete")
    press(page, "Delete the set")
    expect(page.get_by_text("No documents yet")).to_be_visible()


def test_a_folder_is_the_rows_or_holds_their_files(page, tmp_path):
    folder = folder_of(tmp_path, {"eu/Köln.txt": "German law", "ohio.txt": "Ohio law"})
    page.get_by_role("link", name="New", exact=True).click()
    box(page, "Choose a folder").set_input_files(folder)
    box(page, "Template").fill("Which law?")
    press(page, "Run all 2")
    expect(rows(page).filter(has_text="eu/Köln.txt")).to_contain_text("German law")
    expect(page.locator(".used")).to_have_text("Documents: each row's own files.")

    choose(page, "q.csv", "question,doc\nWhich law?,ohio.txt\n")
    page.get_by_text("More about the file").click()
    box(page, "Column of file names").select_option(label="doc")
    box(page, "Choose their folder").set_input_files(folder)
    expect(page.locator(".preview")).to_contain_text("each row's own files")
    look(page, "attach")
    press(page, "Run all 1")
    expect(rows(page)).to_contain_text("Ohio law")
