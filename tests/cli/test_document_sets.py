import re

from tests.model_server import call


def test_a_set_is_added_used_and_changed_with_the_command(askq, model):
    (askq.folder / "docs").mkdir()
    askq.write("docs/backups.md", "Backups are kept for 35 days.")
    askq.write("docs/leave.md", "Parental leave lasts 28 weeks.")
    askq.write("docs/old.doc", "")
    for question, words in (("Backups", "Backups are kept"), ("Leave", "Parental leave lasts")):
        reply = call("final_answer", {"answer": "Yes", "quotations": [words]})
        model.script(re.compile(f"Question: {question}"), reply)
    (askq.folder / "docs/linked").symlink_to(askq.folder)
    said = askq("documents", "add", "hr", "docs").stdout
    assert "Skipped old.doc: only" in said and "Skipped linked: it is a link" in said
    words = ["run", askq.questions(["Backups?", "Leave?"]), "--documents", "hr", "--cite"]
    assert 'Documents: "hr" of the operator (2 files, 2 skipped' in askq(*words).stdout
    askq.write("leave.md", "Parental leave lasts 30 weeks.")
    assert "1 replaced" in askq("documents", "add", "hr", "leave.md").stdout
    assert "1 row that would now see other passages" in askq(*words).stderr
    assert ("30 weeks" in askq.rows()[1]["citations"], model.stats().calls) == (True, 3)


def test_a_local_folder_is_named_by_its_path(askq):
    (folder := askq.folder.resolve() / "policies").mkdir()
    askq.write("policies/backups.md", "Backups are kept for 35 days.")
    words = ["run", askq.questions(["Backups?"]), "--docs", "policies"]
    for done in (askq(*words), askq(*words, "--dry-run")):
        assert f"Documents: the folder {folder}.\n" in done.stdout
