"""A grid's sample, summary and scores, from the command line."""

import re

from tests.model_server import call, error, say

JOB = """
[columns.kind]
ask = "Classify {body}"
type = "bad|good"
model = "gpt-5.4-nano"
expected = "label"

[columns.reply]
ask = "Reply to {body}"
when = "kind == 'bad'"
model = "gpt-5.4-mini"

[columns.french]
ask = "Translate {reply}"
model = "gpt-5.4-nano"
"""


def tickets(askq, model, rows, job=JOB, is_bad=lambda n: n % 3 == 0):
    """The label is wrong in the first row, and `gold` is right in every other row."""
    lines = ["n,body,label,gold"]
    for n in range(rows):
        kind = "bad" if is_bad(n) else "good"
        model.script(f"Classify t{n}", call("final_answer", {"kind": kind}))
        lines.append(f"{n},t{n},{kind if n else 'good'},{'no' if n % 2 else f'Reply to t{n}'}")
    return "run", askq.write("t.csv", "\n".join(lines)), "--job", askq.write("job.toml", job)


def sums(line):
    return [float(each) for each in re.findall(r"\$([\d.]+\d)", line)]


def line_of(start, text):
    return next(line for line in text.splitlines() if line.strip().startswith(start))


def test_a_sample_is_of_picked_rows_and_its_forecast_holds_what_is_then_paid(askq, model):
    run = (*tickets(askq, model, 80), "--where", "n >= 20", "--name", "grid")
    done = askq(*run, "--sample", 12)
    asked = [entry.question for entry in model.ledger() if entry.question.startswith("Classify")]
    assert sorted(int(each[10:]) // 5 for each in asked) == [*range(4, 16)]
    assert "80 rows and 3 columns, with up to 180 cells to fill" in done.stderr
    assert "Projected for all 60 rows, from these 12" in done.stdout
    assert "kind (gpt-5.4-nano): 48 more cells" in done.stdout
    assert re.search(r"reply \(gpt-5.4-mini\): 4 to 26 more cells.* 3 of 12 rows", done.stdout)
    assert "french (gpt-5.4-nano): 4 to 26 more cells" in done.stdout
    sampled = askq.json("status", "grid")
    assert (sampled["sample"], sampled["held"], sampled["parked"]) == (12, 3 * 48, {})

    after = askq(*run)
    low, high, least_left, most_left = sums(line_of("cost", done.stdout))
    paid = askq.json("status", "grid")["cost_usd"]
    assert low < paid < high
    assert least_left < paid - sampled["cost_usd"] < most_left
    assert "of 240 cells, 100 succeeded, 140 left empty." in after.stdout
    assert "18 of them already answered" in after.stderr
    assert "Kept 18 earlier answers" in after.stdout

    more = '[columns.gist]\nask = "Gist of {french}"\n[columns.last]\nask = "Last {gist}"'
    askq.write("job.toml", JOB + more)
    added = askq(*run, "--sample", 12)
    assert "kind (gpt-5.4-nano): no cell is left to ask." in added.stdout
    assert len(re.findall(r"(?m)^  (gist|last) .*: 17 more cells", added.stdout)) == 2


def test_a_condition_that_never_held_in_the_sample_may_still_hold(askq, model):
    job = JOB.replace('"gpt-5.4-mini"', '"gpt-5.4-mini"\nprice = "1000,1000"')
    said = askq(*tickets(askq, model, 40, job, lambda n: n < 2), "--sample", 4).stdout
    reply = line_of("reply (", said)
    assert re.search("0 to 18 more cells.* 0 of 4 rows.* a guess", reply)
    assert sums(reply)[0] == 0
    assert 1 < sums(reply)[1] <= sums(line_of("cost", said))[1]


def test_a_plain_sample_is_among_the_picked_rows_and_the_others_have_not_succeeded(askq, model):
    file = askq.write("q.csv", "n,question\n" + "".join(f"{n},q{n}\n" for n in range(100)))
    done = askq("run", file, "--where", "n < 10", "--sample", 2)
    assert sorted(entry.question for entry in model.ledger()) == ["q4", "q8"]
    assert "10 questions picked from 100 rows." in done.stderr
    assert "Projected for all 10 rows" in done.stdout
    assert "8 queued, 2 succeeded, 90 skipped" in done.stdout
    assert "Kept" not in done.stdout
    low, high = sums(line_of("cost", done.stdout))
    assert low < 5 * sum(entry.cost_usd for entry in model.ledger()) < high < 2 * low


def test_a_missing_input_follows_from_a_failure_and_one_retry_mends_both(askq, model):
    run = tickets(askq, model, 4)
    too_long = error(400, "The maximum context length is 8.")
    model.script("Classify t3", too_long, call("final_answer", {"kind": "bad"}))
    said = askq(*run, code=1).stdout
    assert "of 12 cells, 5 succeeded, 1 failed, 4 left empty, 2 without an input." in said
    assert re.search(r"(?m)^  kind: 3 answered, 1 failed, \$0.0", said)
    assert re.search(r"(?m)^  reply: 1 answered, 2 left empty, 1 without an input, \$0.0", said)
    assert "2 cells had no input, since another cell" in said
    assert "Kept 5 earlier answers" in askq(*run, code=1).stdout
    [retry] = re.findall(r"askq (retry \S+ --reason \S+)", said)
    assert "of 12 cells, 8 succeeded, 4 left empty." in askq(*retry.split()).stdout


def test_a_limit_that_a_column_has_for_itself_is_to_be_raised_in_the_job(askq, model):
    run = tickets(askq, model, 1, JOB + "max_output_tokens = 50")
    model.script(re.compile("Translate"), say("Bon", finish="length"))
    said = askq(*run, code=1).stdout
    assert "The column french has its own max_output_tokens" in said
    assert "--max-output-tokens 1" not in said


def test_each_column_has_its_own_score_and_scoring_again_asks_nothing(askq, model):
    run = (*tickets(askq, model, 7), "--name", "grid")
    model.script("Classify t6", error(400, "The maximum context length is 8."))
    assert re.search(
        r"Accuracy, in the column kind: 71.4% .* 5 correct of 7", askq(*run, code=1).stdout
    )
    assert askq.json("score", "grid")["column"] == "kind"
    calls = len(model.ledger())

    scored = JOB.replace("when =", 'expected = "gold"\nanswer_pattern = "to: (.*)"\nwhen =')
    askq.write("job.toml", scored)
    said = askq(*run, code=1).stdout
    assert re.search(r"in the column reply: 33.3% .* 1 correct of 3", said)
    assert "one of: kind, reply." in askq("score", "grid", code=2).stderr
    report = askq.json("score", "grid", "--column", "reply", "--expected", "body")
    assert (report["correct"], report["expected"], report["failed"]) == (0, 3, 1)
    assert askq.json("score", "grid", "--column", "kind")["correct"] == 5
    askq.json("score", "grid", "--column", "french", "--expected", "gold")
    again = askq(*run, code=1).stdout
    assert ("1 correct of 3" in again, "column french" in again) == (True, False)
    assert len(model.ledger()) == calls

    model.script(re.compile("You are a grader"), '{"reason": "Right.", "correct": true}')
    askq.write("job.toml", scored + 'judge = "Is it French, for {body}?"')
    for _ in range(2):
        assert "Passed by the judge, in the column french: 66.7%" in askq(*run, code=1).stdout
    assert [body["model"] for body in model.requests()[calls:]] == ["gpt-5.4-nano"] * 2


def test_a_column_is_compared_by_the_field_that_fits_its_expected_answers(askq, model):
    job = '[columns.a]\nask = "A {body}"\n[columns.b]\nask = "Sort {body}"\nexpected = "label"\n'
    run = tickets(askq, model, 4, job + 'fields = "size: int, kind: bad|good"')
    model.script(re.compile("Sort"), call("final_answer", {"size": 1, "kind": "good"}))
    assert "3 correct of 4" in askq(*run, "--name", "one").stdout
    model.script(re.compile("Order"), call("final_answer", {"size": 1, "kind": "bad"}))
    askq.write("job.toml", job.replace("Sort", "Order") + 'fields = "size: int, kind: bad|good"')
    askq(*run, "--name", "two")
    assert "column b" in askq("compare", "one", "two").stdout
    found = askq.json("compare", "one", "two")
    assert (found["paired"], found["better"], found["worse"]) == (4, 1, 3)
    assert askq.json("compare", "one", "two", "--column", "a")["changed"] == 0


def test_a_scorer_is_for_the_one_column_with_expected_answers(askq, model):
    code = "def half(answer, expected, row):\n    return 0.5 * (row['n'] == '1')\n"
    scorer = ("--scorer", f"{askq.write('s.py', code)}:half")
    run = tickets(askq, model, 2, JOB.replace('expected = "label"', ""))
    assert "cannot tell which column" in askq(*run, *scorer, code=2).stderr
    askq.write("job.toml", JOB)
    assert "Mean score, in the column kind: 25.0%" in askq(*run, *scorer).stdout
