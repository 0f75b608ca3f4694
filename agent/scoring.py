"""Whether an answer matches the expected one. The rule is described in docs/answers.md."""

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

TOLERANCE = 1e-6

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(\.\d+)?(?:e[-+]?\d+)?")
_BOOLEANS = {"yes": "true", "no": "false"}


def is_correct(answer: str, expected: str, fields: Sequence[str] = ()) -> bool:
    """For a typed answer, `expected` is a JSON object of fields, or the first field's value."""
    if not fields:
        return _matches(answer, expected)
    try:
        given: dict[str, Any] = {**json.loads(answer)}
    except (ValueError, TypeError):  # The summary of a run that was stopped.
        return False
    wanted: dict[str, Any] = {fields[0]: expected}
    if expected.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            wanted = json.loads(expected)
    return all(_matches(_text(given.get(name)), _text(value)) for name, value in wanted.items())


def _matches(answer: str, expected: str) -> bool:
    answer, expected = _normal(answer), _normal(expected)
    wanted = _NUMBER.fullmatch(expected.strip("$€£% "))
    if not wanted:
        return _words(answer) == _words(expected)
    found = [match[0] for match in _NUMBER.finditer(answer)]
    if not found:
        return False
    got, number = found[-1].replace(",", ""), wanted[0].replace(",", "")
    if not wanted[1] and "e" not in number:
        if got.lstrip("-").isdecimal():  # A float would lose all but 15 digits.
            return Decimal(got) == Decimal(number)
        return abs(float(got) - float(number)) <= TOLERANCE
    # An expected 1967.15 has been rounded, so 1967.1513 matches it.
    rounding = 0.5 * 10.0 ** (1 - len(wanted[1])) if "e" not in wanted[0] else 0
    return math.isclose(float(got), float(number), rel_tol=TOLERANCE, abs_tol=rounding)


def _normal(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    return re.sub(r"-[$€£]", "-", text).strip()


def _words(text: str) -> list[str]:
    words: list[str] = re.findall(r"[\w+#]+", text)
    return [_BOOLEANS.get(word, word) for word in words] or [text]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
