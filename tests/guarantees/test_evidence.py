"""A row's own choices, and checked quotations, through a real worker."""

import re
from pathlib import Path

from askq.core.settings import Settings
from askq.store.inheriting import Source
from askq.store.questions import Question
from askq.store.submitting import Submission
from tests.model_server import call


def test_a_row_without_choices_is_stored_as_the_release_stores_it():
    assert Question("Why?").dumps() == b'["Why?","",null,[]]'


def test_each_row_is_held_to_its_own_choices(crew, model):
    given = {"Encrypted?": ["Yes", "No"], "How often?": ["Daily", "Weekly"], "Who?": None}
    for text in given:
        model.script(text, *(call("final_answer", {"answer": each}) for each in ("Daily", "No")))
    rows = [Question(text, choices={"answer": own} if own else {}) for text, own in given.items()]
    batch = crew.do(crew.store.submit(rows, Submission(settings=Settings(fields="answer"))))
    crew.worker()
    crew.wait(batch.id)
    answers = [run.answer for run in crew.runs(batch.id)]
    assert answers == ['{"answer":"No"}', '{"answer":"Daily"}', '{"answer":"Daily"}']
    for request in model.requests():
        offered = request["tools"][-1]["function"]["parameters"]["properties"]["answer"]
        assert offered.get("enum") == given[request["messages"][1]["content"]]


def test_citations_and_doubts_reach_the_run_and_are_counted(crew, model, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "data.txt").write_text("Backups are encrypted at rest.")
    for text, reply in {
        "Encrypted": call("final_answer", {"answer": "Yes", "quotations": ["encrypted at rest"]}),
        "Tested": call("final_answer", {"answer": "Yes", "quotations": ["tested each week"]}),
        "Insured": call("documents_do_not_say", {}),
    }.items():
        model.script(re.compile(f"Question: {text}"), reply)
    texts = ["Encrypted backups?", "Tested backups?", "Insured?", "Insured?"]
    rows = [Question(text, choices={"answer": ["Yes", "No"]}) for text in texts]
    settings = Settings(fields="answer", cite=True, dedupe=True)
    id = crew.do(crew.store.submit(rows, Submission(settings=settings))).id
    crew.worker("--docs", tmp_path / "docs")
    assert crew.wait(id).needs_review == 3
    assert [
        (run.answer, [*map(str, run.citations)], run.needs_review) for run in crew.runs(id)
    ] == [
        ('{"answer":"Yes"}', ['data.txt: "Backups are encrypted at rest."'], []),
        ('{"answer":"Yes"}', [], ["unsupported"]),
        *[('{"answer":null}', [], ["not_found"])] * 2,
    ]
    assert crew.do(crew.store.batches.details(id)).checks_quotations

    later = crew.do(crew.store.submit(rows[:2], Submission(settings=settings, paused=True))).id
    crew.do(crew.store.inheriting.inherit(later, Source(id)))
    assert crew.batch(later).needs_review == 1


def test_the_answer_file_has_the_evidence_and_the_summary_says_what_to_review(askq, model):
    policies = Path(__file__).parents[2] / "examples/questionnaire/policies"
    quoted = {"answer": "14.", "quotations": ["at least 14 characters"]}
    model.script(re.compile("Question: Password"), call("final_answer", quoted))
    askq.write("q.csv", "question\nPassword length?\nInsured?\n")
    assert "1 answer to review" in askq("run", "q.csv", "--docs", policies, "--cite").stdout
    sentence = "Passwords must be at least 14 characters long."
    assert [(row["citations"], row["needs_review"]) for row in askq.rows()] == [
        (f'access.md, Access control > Passwords: "{sentence}"', ""),
        ("", "unsupported"),
    ]
