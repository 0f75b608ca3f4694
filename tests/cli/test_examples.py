"""The commands that the manual gives for examples/, and the Makefile's demo."""

import re
import shlex
import shutil
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from askq.agent.final_answer import NOT_FOUND
from askq.local.model import DownloadRefused, model_file
from tests.model_server import call

ROOT = Path(__file__).parents[2]


def command_in(page, example, askq):
    """The words of the page's command for that example, which is put in the user's folder."""
    shutil.copytree(ROOT / "examples", askq.folder / "examples")
    text = (ROOT / page).read_text().replace("\\\n", "")
    return shlex.split(re.search(rf"askq (run examples/{example}.*)", text)[1])


def test_the_questionnaire_is_filled_in_with_checked_quotations(askq, model):
    def answer(quotation):
        return call("final_answer", {"quotations": [quotation], "answer": "No", "comment": "35"})

    model.script(
        re.compile("Question: Are backups"), answer("for ever"), answer("kept for 35 days")
    )
    model.script(re.compile("Question: (?!Are backups)"), call(NOT_FOUND, {"what_is_missing": "?"}))
    askq(*command_in("README.md", "questionnaire", askq))
    book = openpyxl.load_workbook(askq.folder / "filled.xlsx")
    assert [book["Questionnaire"][cell].value for cell in ("C11", "D11", "C17")] == [
        "No",
        "35",
        None,
    ]
    assert "askq report" not in book
    header, *rows = openpyxl.load_workbook(askq.folder / "filled.report.xlsx").active.values
    report = {row[1]: dict(zip(header, row, strict=True)) for row in rows}
    assert re.fullmatch(
        r'data.md, .* > Backups: ".*kept for 35 days.*"', report["C11"]["citations"]
    )
    assert (report["C11"]["needs_review"], report["C17"]["needs_review"]) == (None, "not_found")


def test_tickets_become_typed_columns(askq, model):
    def answer(category, urgent):
        return call("final_answer", {"category": category, "urgent": urgent})

    model.script(re.compile("Charged twice"), answer("money", True), answer("billing", True))
    model.script(re.compile("Dark mode"), answer("theme", False))
    model.script(re.compile("Export|VAT|sign in"), answer("bug", False))
    askq(*command_in("docs/answers.md", "tickets", askq), code=1)
    header, *rows = openpyxl.load_workbook(askq.folder / "tickets.xlsx").active.values
    assert header[-2:] == ("category", "urgent")
    assert (rows[0][0], *rows[0][-2:]) == ("0101", "billing", True)
    assert (rows[2][header.index("reason")], rows[2][-1]) == ("invalid_answer", None)


def test_answers_are_scored(askq, model):
    model.script(re.compile("grow to"), "After 10 years it is $1,967.1514.")
    model.script(re.compile("prime"), "Yes.")
    done = askq(*command_in("docs/scores.md", "scoring", askq))
    assert [row["correct"].lower() for row in askq.rows("scores.csv")] == ["true"] * 3 + ["false"]
    assert "Accuracy: 75.0% (95% interval 30.1% to 95.4%), 3 correct of 4." in done.stdout


@pytest.mark.model
@pytest.mark.timeout(1800)
def test_demo_answers_plain_questions_itself_and_the_others_from_a_real_tool_call(askq, model):
    try:
        model_file("local")
    except DownloadRefused as refusal:
        pytest.skip(f"THE LOCAL MODEL WAS NOT TESTED. {refusal}")
    askq(*command_in("Makefile", "questions.csv", askq), timeout_s=1500)
    expected = ["Canberra", "7006652", "Shelley", str(date.today().year), "3288", "onjour", "87"]
    for row, answer in zip(askq.rows("answers.csv"), expected, strict=True):
        if answer.isdigit():
            assert re.search(rf"\w+ -> .*{answer}", askq("logs", row["run_id"]).stdout)
        assert answer in row["answer"].replace(",", "")
    assert model.ledger() == []


def test_each_contract_is_a_row_that_can_quote_only_itself(askq, model):
    german = {"answer": "German", "quotations": ["These terms are governed by German law"]}
    model.script(re.compile("Which law"), call("final_answer", german))
    model.script(re.compile("Is liability"), call(NOT_FOUND, {"what_is_missing": "?"}))
    askq(*command_in("docs/documents.md", "contracts/ --ask", askq))
    header, *rows = openpyxl.load_workbook(askq.folder / "review.xlsx").active.values
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(row["file"], row["law"], row["law_needs_review"]) for row in rows] == [
        ("cleaning.md", "German", "unsupported"),
        ("confidentiality.pdf", "German", "unsupported"),
        ("consulting.docx", "German", "unsupported"),
        ("hosting.html", "German", None),
    ]
    assert {row["liability_needs_review"] for row in rows} == {"not_found"}
