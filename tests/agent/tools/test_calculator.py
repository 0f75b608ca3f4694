import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askq.agent import ToolError, calculate
from askq.agent.tools.builtin import evaluate
from tests.agent.support import seeded


def worked_out(expression):
    return calculate.execute(json.dumps({"expression": expression}))


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("1000 * (1 + 0.07) ^ 10", "1967.15135728957"),
        ("2 * 3 ^ 2 - -2 ^ 2", "22"),
        ("2 ^ 3 ^ 2", "512"),
        ("2 ^ 100", str(2**100)),
        ("0.1 + 0.2", "0.3"),
        ("-0.0 * 5", "0"),
        ("7 // 2 + 7 % 4 + 1 / 4", "6.25"),
        ("SQRT(16) + math.floor(pi) + max(1, 2) + factorial(3)", "15"),
        ("round(ln(e ^ 2) / 3, 2)", "0.67"),
        ("6 \N{MULTIPLICATION SIGN} 7", "42"),
        (42, "42"),
    ],
)
def test_arithmetic_is_right(expression, result):
    assert worked_out(expression) == result


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        *[(huge, "too large") for huge in ("9**9**9**9", "pow(9, 9^9)", "0.1 ^ -(10^9)", "1e999")],
        *[(huge, "too large") for huge in ("factorial(10^9)", "comb(10^9, 10^8)", "9^999 * 9^999")],
        ("1 / 0", "division by zero"),
        ("(-8) ^ 0.5", "not a real number"),
        ("sqrt(-1)", "Error: "),
        ("1" * 3000, "longer than"),
        *[(code, "not arithmetic") for code in ("__import__('os')", "(1).real", "[1] * 9", "x")],
        *[(text, "not arithmetic") for text in ("", "1,000", "1if 1else 2", "1.or 2", "1 # + 2")],
        ("(" * 999, "not arithmetic"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_worked_out_is_refused_with_the_reason(expression, complaint):
    assert complaint in worked_out(expression)


SUMS = st.recursive(
    st.integers(-(10**12), 10**12).map(lambda n: (f"({n})", n)),
    lambda inner: st.builds(
        lambda a, b, sign: (
            f"({a[0]} {sign} {b[0]})",
            {"+": a[1] + b[1], "-": a[1] - b[1], "*": a[1] * b[1]}[sign],
        ),
        inner,
        inner,
        st.sampled_from("+-*"),
    ),
    max_leaves=12,
)


@seeded
@given(SUMS)
def test_whole_numbers_are_exact(pair):
    assert evaluate(pair[0]) == str(pair[1])


NUMBERS = st.sampled_from(["0", "1", "-1", "9", "0.5", "1e308", "10^999", "1000", "pi", "2j", "\0"])
FORMS = ["{}^{}", "{}*{}", "{}/{}", "{}%{}", "{}{}", "round({},{})", "perm({},{})", "log({},{})"]


@seeded
@given(
    st.recursive(
        NUMBERS,
        lambda inner: st.builds(
            lambda f, *two: f"({f.format(*two)})", st.sampled_from(FORMS), inner, inner
        ),
        max_leaves=6,
    )
)
def test_any_expression_gives_a_bounded_number_or_a_tool_error(expression):
    try:
        result = evaluate(expression)
    except ToolError as error:
        assert str(error).endswith(".")
    else:
        assert len(result) <= 1001
        assert isinstance(json.loads(result), int | float)
