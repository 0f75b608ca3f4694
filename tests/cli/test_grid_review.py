"""Editing and redoing a grid's cells, through the commands."""

import re

from tests.guarantees.test_running_again import change

ASKS = ["--ask", "gist=Gist: {question}", "--ask", "french=French: {gist}"]


def test_only_run_and_resume_ask_what_an_edit_has_outdated(askq, model):
    words = ["run", askq.questions("ab"), *ASKS]
    id = re.search(r"batch_\w+", askq(*words).stderr)[0]
    change(askq, 1, gist="mine")
    assert "q.answers.csv has been changed" in askq(*words, "--dry-run").stdout
    askq("results", id, "-o", "q.answers.csv")
    assert "outdated 2 cells" in askq("edit", id.replace("batch", "run") + "_1", "yours").stdout
    assert [row["french_needs_review"] for row in askq.rows()] == ["outdated"] * 2
    assert f"outdated 2 cells. To ask again: askq resume {id}" in askq("status", id).stdout
    assert model.stats().calls == 4
    askq("resume", id)
    french = ["Answer to: French: yours", "Answer to: French: mine"]
    assert ([row["french"] for row in askq.rows()], model.stats().calls) == (french, 6)

    change(askq, 0, gist="new")
    said = askq(*words).output
    assert "french: 1 kept; up to 1 to ask" in said
    assert "Kept 3 earlier answers" in said
    assert (askq.rows()[0]["french"], model.stats().calls) == ("Answer to: French: new", 7)
    assert not [*askq.folder.glob("*.kept*")]


def test_edits_stay_when_the_input_and_the_job_each_gain_a_column(askq, model):
    words = ["run", askq.questions("ab"), *ASKS]
    askq(*words)
    change(askq, 0, french="à moi")
    change(askq, 1, gist="mine")
    askq(*words)
    askq.write("q.csv", "question,who\nb,Bo\na,Al\n")
    askq(*words, "--ask", "hello=Greet {who}")
    found = [(row["edited"], row["french"]) for row in askq.rows()]
    assert found == [("gist", "Answer to: French: mine"), ("french", "à moi")]
    assert model.stats().calls == 4 + 1 + 2


def test_a_column_or_a_row_is_redone_and_the_rest_follows(askq, model):
    words = ["run", askq.questions("abc"), *ASKS, "--where", "question != 'a'"]
    id = re.search(r"batch_\w+", askq(*words).stderr)[0]
    assert "Its columns are: gist, french." in askq("redo", id, "--column", "x", code=2).stderr
    said = askq("redo", id, "--column", "french").stdout
    assert "Asking 2 cells again. 1 were skipped" in said
    assert model.stats().calls == 6
    model.script(re.compile("Shorter"), "short")
    assert "Asking 1 cell again." in askq("redo", id, "--rows", 3, "--note", "Shorter.").stdout
    assert [row["french"][-7:] for row in askq.rows()] == ["", "Gist: b", ": short"]
    assert model.stats().calls == 8


def test_a_frame_gains_the_jobs_columns(askq):
    done = askq.python(
        "import pandas as pd; from askq.local import run\n"
        "df = pd.DataFrame({'n': [1, 2]}, list('xy'))\n"
        "df = run(df, ask={'a': 'A {n}', 'b': 'B {a}'}, where='n > 1')\n"
        "print(*df.columns, *df.status, df.b['y'], df.b.isna()['x'])"
    )
    columns = "n a b status reason tokens cost_usd"
    assert done.stdout == f"{columns} skipped succeeded Answer to: B Answer to: A 2 True\n"
