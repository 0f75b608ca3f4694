import pytest

from askq.agent.scoring.rule import Rule, compiled


@pytest.mark.parametrize(
    ("answer", "expected", "correct"),
    [
        ("  PARIS. ", "Paris", True),
        ("Not Paris", "Paris", False),
        ("Yes!", "TRUE", True),
        ("C", "C++", False),
        ("?", "!", False),
        ("137 boxes of 24 hold 3,288 eggs.", "3288", True),
        ("3288, or perhaps 12", "3288", False),
        ("It grows to $1,967.1513.", "1967.15", True),
        ("1967.16", "1967.15", False),
        ("She makes $18.", "18.", True),
        ("41.9", "42", False),
        ("42.0000001", "42", True),
        ("\N{MINUS SIGN}$5", "-5", True),
        ("5", "-5", False),
        ("0.5", ".5", True),
        ("1500", "1.5e3", True),
        ("12345678901234567891", "12345678901234567890", False),
        ("No idea.", "7", False),
        ("5 °C", "-5 °C", False),
        ("\N{MINUS SIGN}5°c.", "-5 °C", True),
        ("B", "B-", False),
        ("5 °C", "\N{EN DASH}5 °C", False),
        ("3\N{EN DASH}5 days", "3-5 days", True),
        ("दिन", "दान", False),
        ("<positive>", "<negative>", False),
        (".5 mg", "5 mg", False),
        ("b-.", "B-", True),
        ("Well known", "well-known", True),
        (">5", "<5", False),
        ("It is < 5.", "<5", True),
        ("<5", "5", False),
        ("≥ 5 kg", ">=5 kg", True),
        ("2 + 3 -> 5", "5", True),
        ("<answer>5</answer>", "5", True),
        ("1.5 kg", "1,5 kg", False),
        ("15%", "15%", True),
        ("0.15", "15%", True),
        ("15 %", "0.15", True),
        ("0.15%", "15%", False),
        ("1500", "15", False),
    ],
)
def test_text_is_normalised_and_numbers_have_a_tolerance(answer, expected, correct):
    assert Rule().grade(answer, expected) is correct


@pytest.mark.parametrize(
    ("expected", "correct"),
    [
        ("Bug", True),
        ("billing", False),
        ('{"urgent": "yes"}', True),
        ('{"category": "bug", "urgent": false}', False),
        ("{broken", False),
    ],
)
def test_typed_answer_is_compared_by_field(expected, correct):
    fields = ["category", "urgent"]
    assert Rule(fields).grade('{"urgent":true,"category":"bug"}', expected) is correct
    assert Rule(fields).grade("A summary, and not JSON.", expected) is False


@pytest.mark.parametrize(
    ("column", "correct"), [("Urgent", True), ("gold_urgent", True), ("gold", False)]
)
def test_a_column_named_for_a_field_is_compared_with_that_field(column, correct):
    rule = Rule(["category", "urgent"], column)
    assert rule.grade('{"urgent":true,"category":"bug"}', "yes") is correct


def test_patterns_pick_the_part_to_compare():
    rule = Rule(expected_pattern=r"#### (.+)", answer_pattern=r"\d+ eggs")
    assert rule.pairs("3 eggs, no, 72 eggs in 2 days", "48 + 24\n#### 72") == [("72 eggs", "72")]
    assert rule.grade("72", "#### 72") is False
    assert rule.grade("72 eggs", "72") is None


def test_a_pattern_cannot_keep_a_worker_busy():
    assert Rule(answer_pattern="(a|aa)+$").grade("a" * 100 + "!", "a") is False
    for pattern in ("(", "((a{999}){999}){999}"):
        with pytest.raises(ValueError, match=r"^it"):
            compiled(pattern)


@pytest.mark.parametrize(
    ("fields", "expected", "same", "other"),
    [
        ((), "18", ["The answer is 18.", "She makes $18.00", "18"], "It is 17."),
        ((), None, ["3,000", "3000."], "2999"),
        (
            ("label", "why"),
            "ham",
            ['{"label":"ham","why":"a"}', '{"label":"ham"}'],
            '{"label":"x"}',
        ),
        (
            ("label", "why"),
            None,
            [
                f'{{"label":"ham","why":"{word} of one who is a friend"}}'
                for word in ("Note", "Mail")
            ],
            '{"label":"spam","why":"Note of one who is a friend"}',
        ),
    ],
)
def test_answers_vote_on_the_part_that_is_compared(fields, expected, same, other):
    (meaning,) = {Rule(fields).meaning(answer, expected) for answer in same}
    assert Rule(fields).meaning(other, expected) != meaning
