"""`when` and `--where`: they mean what Python's do, and never skip a row by a misreading."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askq.core.comparing import Habits
from askq.core.conditions import MAX_CHARS, MAX_DEPTH, Condition
from askq.core.errors import Refusal

numbers, words = st.integers(-3, 3), st.sampled_from(["red", "dark blue", "it's", "or"])
signs = st.sampled_from(["==", "!=", "<", "<=", ">", ">="])
counts = st.sampled_from(["n", "`Order total`"])
comparisons = st.one_of(
    st.builds("{} {} {}".format, counts, signs, counts | numbers),
    st.builds("{} {} {} {} {}".format, numbers, signs, counts, signs, numbers),
    st.builds("word {} {!r}".format, st.sampled_from(["==", "!="]), words),
    st.builds("word {} {}".format, st.sampled_from(["in", "not in"]), st.lists(words, min_size=1)),
    st.builds("n {} {}".format, st.sampled_from(["in", "not in"]), st.lists(numbers, min_size=1)),
    st.just("flag"),
)
conditions = st.recursive(
    comparisons,
    lambda inner: st.one_of(
        st.builds("not {}".format, inner),
        st.builds("({})".format, inner),
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
    max_leaves=6,
)
rows = st.fixed_dictionaries(
    {"n": numbers, "Order total": numbers, "word": words, "flag": st.booleans()}
)


@given(conditions, rows)
def test_a_condition_means_what_python_makes_of_it_however_the_row_was_saved(text, row):
    code = text.replace("`Order total`", "total")
    meant = eval(code, row | {"total": row["Order total"]})  # noqa: S307
    saved = {
        "n": f" {row['n']}.0",
        "Order total": f"${row['Order total']}.00",
        "word": row["word"].upper() + " ",
        "flag": "Yes" if row["flag"] else "FALSE",
    }
    condition = Condition(text)
    assert condition.holds(row) is condition.holds(saved) is meant
    assert condition.may_hold({"n": row["n"], "word": row["word"]}) in (None, meant)
    names = {name: f"a `{name}" for name in row}
    assert Condition(condition.renamed(names)).holds({names[n]: row[n] for n in row}) is meant


@given(
    st.lists(st.sampled_from([*"()[],`'\"<>=!&|~.-% 1ab\\", " not ", " in ", " and ", "=="])),
    st.none() | st.text() | st.floats() | st.booleans() | st.lists(st.text(), max_size=2),
)
def test_any_text_on_any_value_holds_or_does_not_or_is_refused(pieces, value):
    with suppress(Refusal):
        condition = Condition("".join(pieces))
        assert condition.holds(dict.fromkeys(condition.names, value)) in (True, False)


@pytest.mark.parametrize(
    ("text", "holds_for", "not_for"),
    [
        ("x > 100", ["$1,250.50", "1.250,50 €", "1 250", "USD 101", 100.5], ["(200)", "12,5", ""]),
        ("x <= 100", ["100.00", "-$5"], [None, " ", "N/A"]),
        ("x != 100", [None, "soon", "A17"], ["1e2"]),
        ("x > 10%", ["15%", 0.15], ["9.5 %"]),
        ("x == ''", [None, " ", []], ["0", "n/a"]),
        ("x == '007'", ["007", 7], ["7"]),
        ("x == true", ["TRUE", "y", 1, "WAHR"], ["no", "", 0]),
        ("x <= '2025-03-04'", ["2025-03-04 10:00", "4 Mar 2025", "04.03.2025"], ["3/14/2025"]),
        ("x == '2025-03-04'", ["2025-03-04T00:00:00", "March 4, 2025"], ["2025-04-03"]),
        ("'late' in x", [["Late", "lost"], "It came LATE."], [["later"], None]),
        ("x != 'tbd' and x > 1", ["2"], ["TBD"]),
    ],
)
def test_values_compare_as_their_owner_reads_them(text, holds_for, not_for):
    held = [value for value in holds_for + not_for if Condition(text).holds({"x": value})]
    assert held == holds_for


@pytest.mark.parametrize(
    ("text", "value", "said"),
    [
        ("x > 100", "soon", '"soon" is not a number'),
        ("x == 100", "100 kg", '"100 kg" is not a number'),
        ("x > 10", "15%", "Write 10%"),
        ("x > 2024", "2025-03-04", "Put a date in quotation marks"),
        ("x > '2025-01-01'", "3/4/2025", "the day or the month first"),
        ("x > 'low'", "high", "have no order"),
        ("not x", "maybe", "neither true nor false"),
        ("x == 'a'", ["a"], "not a single value"),
    ],
)
def test_what_cannot_be_compared_is_refused(text, value, said):
    with pytest.raises(Refusal, match=said):
        Condition(text).holds({"x": value})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("kind = 'a'", "character 6, where it has: = 'a'\nTo compare, write =="),
        ("Order total > 1", "backticks"),
        ("kind == 'a' or 'b'", "names no column"),
        ("kind == 'a", "Close the quotation"),
        ("body.str.contains('a')", "no methods"),
        ("(a or b", "ends where it needs a closing parenthesis"),
        ("(" * (MAX_DEPTH + 1) + "a" + ")" * (MAX_DEPTH + 1), "nested"),
        ("a or " * (MAX_CHARS // 5) + "a", "characters"),
    ],
    ids=range(8),
)
def test_a_mistake_says_where_it_is_and_what_to_do(text, said):
    with pytest.raises(Refusal, match=said):
        Condition(text)


@pytest.mark.parametrize(
    ("other", "value", "meant"),
    [
        ("12,5", "1.250", "1250"),
        ("12.5", "1.250", "1.250"),
        ("13/4/2025", "3/4/2025", "2025-04-03"),
        ("4/13/2025", "3/4/2025", "2025-03-04"),
    ],
)
def test_a_value_with_two_readings_is_read_as_its_column_is(other, value, meant):
    habits = Habits()
    habits.learn(other)
    assert habits.settled(value) == meant
