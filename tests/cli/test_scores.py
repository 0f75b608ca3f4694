"""Scoring, scoring again, repeats and comparing, from the command line."""

import json
import re

from tests.model_server import drop, raw, say

SUMS = "question,gold,other\n" + "".join(
    f'q{i},"{i} + 0 = {i}\n#### {i}",{i % 2}\n' for i in range(4)
)
SCORER = "def half(answer, expected, row):\n    return 0.5 if row['other'] == '1' else 0\n"


def column(askq, name):
    return [row[name].lower() for row in askq.rows()]


def test_a_score_of_zero_is_explained_and_no_way_of_scoring_asks_again(askq, model):
    for number in range(3):
        model.script(f"q{number}", f"It is {number}.")
    model.script("q3", say("Three", finish="length"))
    run = ("run", askq.write("q.csv", SUMS), "--expected", "gold", "--name", "first try")
    said = askq(*run, code=1).stdout
    assert 'compared "It is 0." with "0 + 0 = 0 #### 0"' in said

    said = askq(*run, "--expected-pattern", "#### (.*)", code=1).stdout
    assert re.search(r"Accuracy: 75.0% \(95% .*\), 3 correct of 4. Of the 3 .* 100.0%", said)
    assert column(askq, "correct") == ["true"] * 3 + [""]

    report = askq.json("score", "first try", "--expected", "other", "--expected-pattern", "")
    assert (report["correct"], report["expected"]) == (2, 4)
    askq("score", "first try", "--scorer", f"{askq.write('s.py', SCORER)}:half")
    assert column(askq, "score") == ["0.0", "0.5", "0.0", ""]
    assert model.stats().calls == 4

    model.script(
        re.compile(r'(?s)You are a grader.*"It is 1'), '{"reason": "Off.", "correct": false}'
    )
    model.script(re.compile("You are a grader"), 'So: {"reason": "Right.", "correct": true}')
    for _ in range(2):
        askq(*run, "--judge", "The number must agree.", "--max-cost", 1, code=1)
        assert column(askq, "judge_reason") == ["right.", "off.", "right.", ""]
        assert column(askq, "correct") == ["true", "false", "true", ""]
    assert askq.rows()[1]["answer"] == "It is 1."
    assert model.stats().calls == 7
    assert "#### 2" in json.dumps(model.requests()[4:])
    assert askq.json("status", "first try")["tokens"] == sum(model.stats()[-2:])


def test_repeats_vote_and_two_batches_are_compared_row_by_row(askq, model):
    labels = ["bug", "bug", "billing", "billing"]
    askq.write("q.csv", "text,gold\n" + "".join(f"t{i},{x}\n" for i, x in enumerate(labels)))
    model.script("t0", "Bug.", "billing", "bug")
    model.script(re.compile(r"^t"), "bug")
    model.script(re.compile(r"Label t[01]"), "bug")
    model.script(re.compile(r"Label"), "billing")
    said = askq("run", "q.csv", "--expected", "gold", "--repeat", 3, "--name", "a").stdout
    assert column(askq, "agreement") == ["0.667", "1.0", "1.0", "1.0"]
    assert column(askq, "correct") == ["true", "true", "false", "false"]
    assert "5 correct of 12" in said
    assert "6 billing taken for bug" in said

    askq(
        "run",
        "q.csv",
        "--expected",
        "gold",
        "--template",
        "Label {text}",
        "--name",
        "b",
        "-o",
        "b.csv",
    )
    found = askq.json("compare", "a", "b")
    assert (found["paired"], found["better"], found["worse"]) == (4, 3, 0)
    assert round(found["difference"], 3) == 0.583
    assert "+58.3 points" in askq("compare", "a", "b").stdout


def test_compared_cost_leaves_out_removed_rows_and_shows_lost_calls_apart(askq, model):
    def costing(usd):
        choice = {"message": {"role": "assistant", "content": "Yes."}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 10 * usd, "cost": usd}
        return raw({"choices": [choice], "usage": usage})

    model.script("kept", costing(1))
    model.script("removed", drop(), costing(2))
    model.script("added", costing(4))
    money = ("--price", "0,100000", "--max-output-tokens", 100, "--max-cost", 100)
    first = askq("run", askq.questions(["kept", "removed"]), *money).stdout
    second = askq("run", askq.questions(["kept", "added"]), *money).stdout
    said = askq("compare", *(re.search(r"batch_\w+", out)[0] for out in (first, second))).stdout
    costs = re.search(r"^cost +(.*?)  +(.*?) *$", said, re.MULTILINE).groups()
    assert costs == tuple(f"${usd}.00, and up to $10.00 on lost calls" for usd in (3, 5))


def test_edits_move_neither_a_score_nor_a_comparison(askq, model):
    askq.write("q.csv", "text,gold\nq0,1\nq1,2\nq2,3\n")
    model.script("q0", "1")
    model.script("q1", "2", "7")
    model.script("q2", "3", say("Three", finish="length"))
    run = ("run", "q.csv", "--expected", "gold", "--name")
    askq(*run, "a")
    askq(*run, "b", "--system", "Hurry.", "-o", "b.csv", code=1)
    for row in askq.rows("b.csv")[1:]:
        askq("edit", row["run_id"], row["gold"])
    score = askq.json("score", "b")
    assert (score["correct"], score["expected"], score["edited"]) == (1, 3, 2)
    said = askq("compare", "a", "b").stdout
    assert "-66.7 points" in said
    assert "B: Edited rows: 2." in said
    assert re.search(r"q1 +2 +2 +7 +A", said)


def test_run_writes_a_files_answers_though_its_scorer_raises(askq, model):
    program = "from askq.local import run; run('q.csv', out='{}', scorer=lambda a, e, row: 1 / 0)"
    askq.questions(["q"])
    for out in ("first.csv", "again.csv"):
        done = askq.python(program.format(out))
        assert "raised ZeroDivisionError" in done.stderr
        assert askq.rows(out)[0]["answer"] == "Answer to: q"


def test_a_price_that_names_no_model_is_refused_unless_it_is_only_the_variable(askq):
    askq.env["ASKQ_PRICE"], score = "1,2", ("score", f"batch_{'0' * 19}")
    assert "must say whose" in askq(*score, "--price", "3,4", code=2).output
    assert "There are no batches" in askq(*score, code=2).output
