import pytest

from askq.agent.scoring import is_correct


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
        ("41.9", "42", False),
        ("42.0000001", "42", True),
        ("\N{MINUS SIGN}$5", "-5", True),
        ("5", "-5", False),
        ("0.5", ".5", True),
        ("1500", "1.5e3", True),
        ("12345678901234567891", "12345678901234567890", False),
        ("No idea.", "7", False),
    ],
)
def test_text_is_normalised_and_numbers_have_a_tolerance(answer, expected, correct):
    assert is_correct(answer, expected) is correct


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
    assert is_correct('{"urgent":true,"category":"bug"}', expected, fields) is correct
    assert not is_correct("A summary, and not JSON.", expected, fields)
