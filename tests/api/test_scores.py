"""Scores over HTTP: what they are called, what they count, and what they may cost the service."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.model_server import call

SLOW = r"^(\w|\w\w|\s)+$"
LONG = "The answer to this question takes a good many words to give and it is 7."
GRADER = re.compile("You are a grader")


def path(batch, *more):
    return "/".join(["/api/batches", batch["id"], *more])


def finished(service, questions, **settings):
    return service.wait(service.submit(questions, **settings))


def typed(service, model, name, answers, **settings):
    for number, answer in enumerate(answers):
        model.script(f"{name}{number}", call("final_answer", answer))
    rows = "".join(json.dumps({"n": str(n)}) + "\n" for n in range(len(answers)))
    return upload(service, "q.jsonl", rows, template=f"{name}{{n}}", **settings)


def upload(service, name, content, status=202, **form):
    batch = service.call("POST", "/api/batches", status, files={"file": (name, content)}, data=form)
    return service.wait(batch) if status == 202 else batch


def slow_notes(service, batch):
    return [note for note in service.get(path(batch))["notes"] if "is too slow" in note]


@pytest.mark.parametrize("setting", ["answer_pattern", "expected_pattern"])
def test_a_slow_pattern_is_refused_and_changes_no_score(service, model, setting):
    model.script(re.compile("q"), LONG)
    batch = finished(service, ["q1", "q2"], expected=[LONG] * 2)
    for method, to in (("POST", path(batch, "score")), ("PATCH", path(batch))):
        assert "is too slow" in service.call(method, to, 422, json={setting: SLOW})["detail"]
    assert service.get(path(batch)) == batch
    assert service.get(path(batch, "score"))["correct"] == 2


def test_a_worker_that_meets_a_slow_pattern_keeps_the_answers_and_marks_none(service, model):
    model.script(re.compile("q"), LONG)
    batch = finished(service, ["q1", "q2"], expected=["7"] * 2, answer_pattern=SLOW, repeat=2)
    assert (batch["counts"]["succeeded"], batch["graded"], model.stats().calls) == (4, 0, 4)
    [note] = slow_notes(service, batch)
    score = service.get(path(batch, "score"))
    assert (score["accuracy"], score["notes"]) == (None, [note])
    assert service.get(path(batch, "compare", batch["id"]))["difference"] is None

    assert service.post(path(batch, "score"), answer_pattern=r"\d+")["correct"] == 4
    assert not slow_notes(service, batch)


def test_a_slow_pattern_for_votes_does_not_keep_the_answers_from_their_file(service, model):
    model.script("q", LONG)
    batch = finished(service, ["q"], answer_pattern=SLOW, repeat=2)
    assert service.get(path(batch, "results"))["answer"] == LONG
    assert slow_notes(service, batch)


def test_the_service_answers_while_it_applies_a_pattern(service, model):
    model.script(re.compile("q"), "a" * 18 + ".")  # Not quite too slow.
    batch = finished(service, [f"q{n}" for n in range(100)], expected=["7"] * 100)
    with ThreadPoolExecutor(1) as thread:
        scoring = thread.submit(service.post, path(batch, "score"), answer_pattern=SLOW)
        answered = 0
        while not scoring.done():
            answered += service.http.get("/healthz").status_code == 200
    assert scoring.result()["scored"] == 100
    assert answered > 20


def test_the_field_is_chosen_by_the_expected_values_and_named(service, model):
    model.script("q", call("final_answer", {"plan": "Add 2 and 3.", "sure": True, "total": 5}))
    fields = "plan, sure: bool, total: float"
    batch = finished(service, ["q"] * 3, expected=[5, 1, 4], fields=fields)
    score = service.get(path(batch, "score"))
    assert (batch["correct"], score["fields"], score["undecided"]) == (1, ["total"], 0)
    assert '"total"' in score["notes"][0]
    assert service.post(path(batch, "score")) == score


def test_sentences_give_a_lower_bound_and_classes_do_not(service, model):
    lost, stolen = "card was lost or mislaid", "card was stolen by someone"
    model.script(re.compile("q"), lost)
    classes = finished(service, ["q"] * 4, expected=[lost, stolen] * 2)
    assert service.get(path(classes, "score"))["undecided"] == 0
    prose = finished(service, ["q"] * 2, expected=[lost, "The card went missing"])
    score = service.get(path(prose, "score"))
    assert (score["accuracy"], score["undecided"]) == (0.5, 1)
    assert "lower bound" in score["notes"][0]


def test_labels_in_another_order_are_correct_and_that_is_said(service, model):
    model.script("q", "bug, billing")
    batch = finished(service, ["q"] * 2, expected=["billing, bug", "bug, billing"])
    score = service.get(path(batch, "score"))
    assert score["accuracy"] == 1 and "in another order: 1." in score["notes"][0]


def test_a_judge_is_given_the_rows_cells_and_is_called_a_judge(service, model):
    model.script(re.compile(r"(?s)You are a grader.*Mentions Oslo, as \{x\}"), '{"correct": true}')
    model.script(GRADER, '{"correct": false}')
    rows = "question,Must have,other\nq1,Oslo,Rome\nq2,Rome,Rome\n"
    batch = upload(service, "q.csv", rows, judge="Mentions {must have}, as {{x}}")
    score = service.get(path(batch, "score"))
    assert (score["correct"], score["measure"]) == (1, "Passed by the judge")
    assert score["graded_itself"]

    service.post(path(batch, "score"), judge="Mentions {other}, as {{x}}")
    assert service.wait(batch)["correct"] == 0
    assert model.stats().calls == 5  # The second row's rubric reads as it did.
    assert "Mentions Rome" in json.dumps(model.requests()[-1])
    assert "{Musthave}" in upload(service, "q.csv", rows, 422, judge="Has {Musthave}")["detail"]
    service.post(path(batch, "score"), 422, judge="Has {Musthave}")


def test_duplicates_share_a_verdict_on_the_same_case(service, model):
    model.script(GRADER, '{"correct": true}')
    batch = finished(service, ["q"] * 5, expected=[*"aaaab"], dedupe=True, judge="Be fair.")
    assert (batch["correct"], model.stats().calls) == (5, 3)
    service.post(path(batch, "score"), judge="Be kind.")
    assert (service.wait(batch)["correct"], model.stats().calls) == (5, 5)


def changed_rows(service, a, b):
    found = service.get(path(a, "compare", b["id"]))
    return [(each["a"]["row"], each["difference"]) for each in found["changes"]]


def test_rows_differ_by_what_is_compared_whether_or_not_it_is_right(service, model):
    answers = {"-1": "-2", "It is 4.": "So 4", "5": "It is 5.", "6": "5"}
    for number, pair in enumerate(answers.items()):
        model.script(f"q{number}", *pair)
    a, b = (
        finished(service, [f"q{n}" for n in range(4)], expected=[5] * 4, fresh=True)
        for _ in range(2)
    )
    assert changed_rows(service, a, b) == [(4, 1), (1, 0)]
    again = finished(service, [f"q{n}" for n in range(4)], expected=[5] * 4)
    assert "give `fresh`" in service.get(path(b, "compare", again["id"]))["notes"][0]


def test_an_answer_without_a_verdict_is_not_taken_for_a_wrong_one(service, model):
    model.script(GRADER, '{"correct": true}', "I cannot say.")
    a, b = (finished(service, ["q"], judge="Be fair.", fresh=True) for _ in range(2))
    found = service.get(path(a, "compare", b["id"]))
    assert (found["worse"], found["b"]["score"]["undecided"]) == (0, 1)


def test_a_free_value_beside_the_same_label_is_no_change(service, model):
    fields = "kind: bug|other, hours: float, title"
    before = [{"kind": "bug", "hours": 1, "title": "Crash"}] * 2
    after = [{"kind": kind, "hours": 2, "title": "It fails"} for kind in ("bug", "other")]
    a = typed(service, model, "a", before, fields=fields)
    assert changed_rows(service, a, typed(service, model, "b", after, fields=fields)) == [(2, None)]
