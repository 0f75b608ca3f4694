"""Equal questions are paid for once."""

import re

from tests.model_server import error, standard_answer, standard_question


def test_equal_questions_share_an_answer_and_a_failure_and_its_retry(askq, model):
    model.script("bad", error(400, "maximum context length exceeded"), "Better.")
    rows = [(standard_question(i % 3), 51) for i in range(240)] + [("bad", ""), ("bad", "")]
    askq.write("q.csv", "question,gold\n" + "".join(f'"{q}",{gold}\n' for q, gold in rows))
    options = ("run", "q.csv", "--expected", "gold")
    assert (
        "238 questions equal an earlier one: --dedupe"
        in askq(*options, "--sample", 1, "--max-cost", 0, code=3).stderr
    )

    done = askq(*options, "--dedupe", "--max-cost", 1, code=1)
    answered = askq.rows()
    assert [row["answer"] for row in answered[:240]] == [standard_answer(i % 3) for i in range(240)]
    assert [row["correct"].lower() for row in answered[3:6]] == ["true", "false", "false"]
    assert [row["reason"] for row in answered[240:]] == ["context_overflow"] * 2
    assert model.stats()[:2] == (9, 1)
    paid = sum(float(row["cost_usd"]) for row in answered)
    saved = float(re.search(r"once saved \$([\d.]+\d)", done.stdout)[1])
    assert abs(saved - 79 * paid) < 0.001

    askq(*re.search(r"askq (retry \S+ --reason context_overflow)", done.stdout)[1].split())
    assert [row["answer"] for row in askq.rows()[240:]] == ["Better."] * 2
    assert model.stats().calls == 10
