import json
from enum import Enum

import pytest
from pydantic import BaseModel

from askq.core.answer_type import AnswerType
from askq.core.field_list import parse_fields
from askq.core.field_types import fields_of
from askq.core.patterns import SlowPattern, compiled
from askq.scoring.fields import fitting
from askq.scoring.matching import may_match
from askq.scoring.rule import Pair, Rule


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
        ("0.333", "1/3", True),
        ("0.3", "1/3", False),
        ("1/3", "0.33", True),
        ("6/8", r"\frac{3}{4}", True),
        ("€5", "£5", False),
        ("It costs $5, or $6 abroad: $5", "€5", False),
        ("5 EUR", "$5", False),
        ("$5", "5 €", False),
        ("5 €", "EUR 5", True),
        ("$5$", "€5", True),
        ("2e-9", "1e-9", False),
        ("3 45", "3:45", False),
        ("3.45", "3:45", False),
        ("3 : 45 PM", "3:45 pm", True),
        ("3 5 days", "3-5 days", False),
        ("1 2 cup", "½ cup", False),
        ("1/2 cup", "½ cup", True),
        ("1,000 km", "1000 km", True),
        ("2024/01/05", "2024-01-05", True),
        ("x 2", "x^2", False),
        ("a/b", "a*b", False),
        ("x + 1", "x+1", True),
        ("03:45", "3:45", True),
        ("100000001", "100000000.0", False),
        ("no", "0.0", True),
        (r"So it is $\boxed{\dfrac{\sqrt3}{2}}$.", r"\frac{\sqrt{3}}{2}", True),
        (r"\boxed{\frac{3}{2}}", r"\frac{\sqrt{3}}{2}", False),
        ("A and C fail.\n**Answer:** B", "B", True),
        ("B fails.\nAnswer: C", "B", False),
        ("Yes", "1", True),
        ("0", "FALSE", True),
        ("true", "0.0", False),
        ("No", "N", True),
        ("F", "N", False),
        ("Lisboa.", '["Lisbon", "Lisboa"]', True),
        ("Lisbon", "['Lisbon', 'Lisboa']", True),
        ("Lisbon Lisboa", '["Lisbon", "Lisboa"]', False),
        ("It is 4.", '["four", 4]', True),
        ("2, 1, 3", "[1, 2, 3]", False),
        ("1, 2, 3", "[1, 2, 3]", True),
        ("bug, billing", "billing, bug", True),
        ("Answer: Bug; billing.", "billing, bug", True),
        ("- bug\n- billing", "billing, bug", True),
        ("bug, billing, other", "billing, bug", False),
        ("2, 1", "1, 2", False),
        ("No, yes", "Yes, no", False),
        ("A, B, B", "A, A, B", False),
        ("(3, 4)", "4", False),
        ("The answer isn't 5", "5", False),
        ("2 + 3 = 5, she says. It cannot be $5.", "5", False),
        ("答案不是5", "5", False),
        ("It is more than 5.", "5", False),
        ("The answer is not **5**, but 6.", "6", True),
        ("Those who did not pass: 5", "5", True),
        ("Between 3 and 5.", "5", False),
        ("It takes 3 to 5 days.", "5", False),
        ("It goes from 3 to 5.", "5", True),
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


@pytest.mark.parametrize(
    ("value", "expected", "correct"),
    [
        (["bug", "billing"], "billing, bug", True),
        (["bug", "billing"], "Billing; Bug", True),
        (["bug", "billing"], '["billing", "bug"]', True),
        (["bug"], "billing, bug", False),
        (["bug"], '["billing", "bug"]', False),
        (["bug", "billing"], "bug", False),
        (["a b", "c"], "a, b c", False),
        (["Food, drink", "bug"], "bug, Food, drink", True),
        ([], "[]", True),
        ([1, 2.0], "1, 2", True),
        ([2, 1], "1, 2", False),
        ([1, 2], "2", False),
        ([False, True], "true, false", False),
        (["b", "a", "a"], "a, b, a", False),
        ("bug", '["billing", "bug"]', True),
        (True, "1", True),
        (False, "0", True),
        (True, "0", False),
        (None, "0", False),
        ({"a": 1, "b": 2}, '{"x": {"b": 2, "a": 1}}', True),
    ],
)
def test_a_field_is_compared_as_its_type(value, expected, correct):
    assert Rule(["x"]).grade(json.dumps({"x": value}), expected) is correct


@pytest.mark.parametrize(
    ("fields", "expected", "field"),
    [
        ("plan, total: float", ["18", "2.5"], "total"),
        ("confidence: float, total: float", ["1", "2.5"], "total"),
        ("reasoning, city", ["Paris"], "city"),
        ("work, final_answer", ["Paris"], "final_answer"),
        ("count: int, city", ["Paris"], "city"),
        ("summary, kind: bug|other", ["Bug", "other", "typo"], "kind"),
        ("tone: calm|angry, kind: bug|other", ["bug"], "kind"),
        ("count: int, urgent: bool", ["1", "0"], "urgent"),
        ("urgent: bool, count: int", ["1", "0", "0", "7"], "count"),
        ("vendor, due: date?", ["2024-01-05"], "due"),
        ("title, tags: list[str]", ["a, b", "c"], "tags"),
        ("title, tags: list[a|b|c]", ["a, b", "c"], "tags"),
        ("city, country", ["Paris"], "city"),
    ],
)
def test_the_expected_values_tell_which_field_is_compared(fields, expected, field):
    assert fitting(fields_of(parse_fields(fields)).values(), expected) == field


def test_a_models_optional_enum_is_known_for_its_choices():
    class Ticket(BaseModel):
        summary: str
        kind: Enum("Kind", {"bug": "bug", "other": "other"}) | None

    assert fitting(fields_of(AnswerType(Ticket).schema).values(), ["bug"]) == "kind"


@pytest.mark.parametrize(
    ("answer", "expected", "may"),
    [
        ("The seeds just pass through you.", "Nothing happens", True),
        ("Paris, France", "Paris", True),
        ("bug and billing", "billing, bug", True),
        ("法国的首都是巴黎这座城市", "巴黎", True),
        ("Lyon", "Paris", False),
        ("She has eighteen left.", "18", True),
        ("She has 17 left.", "18", False),
        (r"18 less 1 is \boxed{17}", "18", False),
    ],
)
def test_the_rule_knows_where_it_cannot_tell(answer, expected, may):
    assert Rule().grade(answer, expected) is False
    assert may_match(answer, expected) is may


def test_patterns_pick_the_part_to_compare():
    rule = Rule(expected_pattern=r"#### (.+)", answer_pattern=r"\d+ eggs")
    assert rule.pairs("3 eggs, no, 72 eggs in 2 days", "48 + 24\n#### 72") == [
        Pair("72 eggs", "72")
    ]
    assert rule.grade("72", "#### 72") is False
    assert rule.grade("72 eggs", "72") is None


def test_a_pattern_cannot_keep_a_worker_busy():
    with pytest.raises(SlowPattern, match="--answer-pattern is too slow"):
        Rule(answer_pattern="(a|aa)+$").grade("a" * 100 + "!", "a")
    for pattern in ("(", "((a{999}){999}){999}"):
        with pytest.raises(ValueError, match=r"^it"):
            compiled(pattern)


def test_nor_can_the_pattern_of_a_schema():
    typed = AnswerType({"properties": {"id": {"pattern": "^(a|aa)+$"}}})
    assert typed.checked('{"id":"aa"}') and typed.checked('{"id":1}')
    with pytest.raises(ValueError, match="does not match"):
        typed.checked('{"id":"b"}')
    with pytest.raises(ValueError, match="too slow"):
        typed.checked(json.dumps({"id": "a" * 36 + "!"}))


@pytest.mark.parametrize(
    ("fields", "expected", "same", "other"),
    [
        ((), "18", ["The answer is 18.", "She makes $18.00", "18"], "It is 17."),
        ((), "a, b", ["a, b", "B; A"], "a, c"),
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
