"""Whether an answer matches the expected one. The rule is described in docs/scores.md."""

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

TOLERANCE = 1e-6
LABEL_WORDS = 5
"""A longer field is prose, such as a reason, which no two answers word alike."""
PATTERN_S = 0.05
"""A pattern may come over HTTP, and must not keep a shared worker busy."""

_NUMBER = r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?P<decimals>\.\d+)?(?:e[-+]?\d+)?"
_QUANTITY = re.compile(
    rf"(?:(?P<bound>(?<![-=<>])[<>]=?|[≤≥≠])\s?)?[$€£]?(?P<number>{_NUMBER})(?P<percent>\s?%)?"
)
# Signs that change a meaning: of a number (-5), of a grade (B-, C++), and of a comparison.
_WORD = re.compile(
    r"(?:(?<!\w)-(?=\.?\d))?(?:\d+\.\d+|(?<![\w.])\.\d+|[\w+#]+)(?:-(?!\S?\w))?|[<>]=?|[≤≥≠%]"
)
_SAME = {"yes": "true", "no": "false", "≤": "<=", "≥": ">="}


class Pair(NamedTuple):
    """What is really compared. The answer is None if its pattern found nothing."""

    answer: str | None
    expected: str


class Rule(NamedTuple):
    fields: Sequence[str] = ()
    """Those of a typed answer."""
    column: str = ""
    """The name of the expected column."""
    expected_pattern: str | None = None
    answer_pattern: str | None = None

    def grade(self, answer: str | None, expected: str | None) -> bool | None:
        """None if there is no answer, or nothing is expected."""
        if answer is None or not (pairs := self.pairs(answer, expected)):
            return None
        return all(got is not None and matches(got, wanted) for got, wanted in pairs)

    def pairs(self, answer: str, expected: str | None) -> list[Pair]:
        """One for each field that is compared."""
        if not (expected := self.expected_part(expected)):
            return []
        if not self.fields:
            return [Pair(picked(self.answer_pattern, answer), expected)]
        wanted = _object_in(expected) or {self.field: expected}
        if (given := _object_in(answer)) is None:
            return [Pair(None, expected)]
        return [
            Pair(picked(self.answer_pattern, _text(given.get(name))), _text(value))
            for name, value in wanted.items()
        ]

    def meaning(self, answer: str, expected: str | None) -> object:
        """The same for two answers that say the same, in the part that would be compared."""
        if pairs := self.pairs(answer, expected):
            parts = [(got or "", wanted) for got, wanted in pairs]
        elif self.fields and (given := _object_in(answer)):
            values = [_text(given.get(name)) for name in self.fields]
            short = [value for value in values if len(value.split()) <= LABEL_WORDS]
            parts = [(value, value) for value in short or values]
        else:
            parts = [(part := picked(self.answer_pattern, answer) or answer, part)]
        return tuple(
            (_as_quantity(like) and _quantity_in(got)) or words_in(got) for got, like in parts
        )

    def expected_part(self, expected: str | None) -> str | None:
        return (picked(self.expected_pattern, expected or "") or "").strip() or None

    @property
    def field(self) -> str:
        """The field that the expected column is named for, as `gold_urgent` is, or the first."""
        column = f" {' '.join(re.findall(r'[a-z0-9]+', self.column.lower()))} "
        names = {name: " ".join(re.findall("[a-z0-9]+", name.lower())) for name in self.fields}
        named = [
            n
            for n, words in names.items()
            if n == self.column or (words and f" {words} " in column)
        ]
        return max(named, key=len, default=self.fields[0])


def picked(pattern: str | None, text: str) -> str | None:
    """Of the pattern's last match, the first group or else the whole."""
    if not pattern:
        return text
    with suppress(TimeoutError):
        for match in [*compiled(pattern).finditer(text, timeout=PATTERN_S)][-1:]:
            return match[1 if match.re.groups else 0]
    return None


def compiled(pattern: str) -> Any:
    """Raises ValueError. Unlike `re`, this library can give up on a pattern that is too slow."""
    import regex

    if math.prod(int(count) or 1 for count in re.findall(r"\{(\d+)", pattern)) > 100_000:
        raise ValueError("its counts in braces are too large")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"it is no regular expression: {error}") from None


def matches(answer: str, expected: str) -> bool:
    if not (wanted := _as_quantity(expected)):
        return words_in(answer) == words_in(expected)
    if not (got := _last_quantity(answer)) or _bound(got) != _bound(wanted):
        return False
    # 15% is 15, and is also 0.15.
    shift = 2 * (bool(wanted["percent"]) - bool(got["percent"]))
    return any(_is_close(got["number"], places, wanted) for places in {0, shift})


def _quantity_in(text: str) -> object:
    """Its last number, however that is written."""
    got = _last_quantity(text)
    return got and (_bound(got), Decimal(got["number"].replace(",", "")))


def _last_quantity(text: str) -> re.Match[str] | None:
    return [None, *_QUANTITY.finditer(_normal(text))][-1]


def _as_quantity(text: str) -> re.Match[str] | None:
    return _QUANTITY.fullmatch(_normal(text).rstrip("$€£. "))


def words_in(text: str) -> tuple[str, ...]:
    """The same for texts that differ only in case, spacing, punctuation or Unicode form."""
    # To `re`, a vowel sign or a tone mark is no letter.
    text = "".join(f"_{ord(c)}_" if _is_mark(c) else c for c in _normal(text))
    found: list[str] = _WORD.findall(text)
    return tuple(_SAME.get(word, word) for word in found) or (text,)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" and character < "\N{VARIATION SELECTOR-1}"


def _is_close(given: str, places: int, wanted: re.Match[str]) -> bool:
    got, number = given.replace(",", ""), wanted["number"].replace(",", "")
    value = float(got) * 10**places
    if not wanted["decimals"] and "e" not in number:
        if got.lstrip("-").isdecimal() and not places:  # A float would lose all but 15 digits.
            return Decimal(got) == Decimal(number)
        return abs(value - float(number)) <= TOLERANCE
    # An expected 1967.15 has been rounded, so 1967.1513 matches it.
    rounding = 0.5 * 10.0 ** (1 - len(wanted["decimals"])) if "e" not in number else 0
    return math.isclose(value, float(number), rel_tol=TOLERANCE, abs_tol=rounding)


def _bound(quantity: re.Match[str]) -> str | None:
    return _SAME.get(quantity["bound"], quantity["bound"])


def _normal(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    text = re.sub("[\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}]", "-", text)
    # The signs of a tag compare nothing.
    text = re.sub(r"</?[a-z][a-z_0-9]*>", " ", text).strip() or text
    return re.sub(r"-[$€£]", "-", text).strip()


def _object_in(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, TypeError, RecursionError):
        return {**json.loads(text)}
    return None


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
