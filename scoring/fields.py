"""What each field of a typed answer is for, and which one the expected answers are of."""

import re
from collections.abc import Iterable, Sequence

from ..core.field_types import Field
from .matching import labels_in, list_in, truth_in, words_in
from .notation import plain
from .numbers import as_number

_REMARKS = {
    *("reason", "reasoning", "rationale", "explanation", "justification", "why", "analysis"),
    *("thought", "thoughts", "thinking", "steps", "working", "evidence", "note", "notes"),
    *("comment", "comments", "confidence", "certainty"),
}
_RESULTS = {"answer", "result", "label", "final"}


def _could_be(field: Field, expected: str) -> bool:
    def fits(value: str) -> bool:
        if field.choices:
            return words_in(value) in {words_in(str(choice)) for choice in field.choices}
        if "boolean" in field.kinds:
            return truth_in(value) is not None
        if "integer" in field.kinds or "number" in field.kinds:
            return as_number(plain(value)) is not None
        return field.kind != "date" or bool(re.match(r"\d{4}\D\d\d?\D\d", value))

    values = labels_in(expected) if field.is_list else list_in(expected) or [expected]
    return (all if field.is_list else any)(map(fits, values))


def named_for(column: str, names: Sequence[str]) -> str | None:
    """The field that a column is named for, as `gold_urgent` is."""
    within = f" {' '.join(_words(column))} "
    named = [
        n for n in names if n == column or (_words(n) and f" {' '.join(_words(n))} " in within)
    ]
    return max(named, key=len, default=None)


def fitting(fields: Iterable[Field], expected: Sequence[str]) -> str:
    """The field of the narrowest type that these values fit. A remark is the last resort."""
    has_lists = any(len(labels_in(value)) > 1 for value in expected)

    def rank(field: Field) -> tuple[object, ...]:
        share = sum(_could_be(field, each) for each in expected) / (len(expected) or 1)
        is_text = {*field.kinds} <= {"string", ""} and not field.choices
        return (
            share >= 0.5 and bool(field.choices) and not is_remark(field.name),
            share >= 0.5,
            not is_remark(field.name),
            is_text or share >= 0.9,
            not is_text,
            field.kind == "boolean",
            bool(_RESULTS.intersection(_words(field.name))),
            field.is_list == has_lists,
        )

    return max(fields, key=rank).name


def is_remark(name: str) -> bool:
    """Such a field says why, or how surely, and is not the answer."""
    return bool(_REMARKS.intersection(_words(name)[-1:]))


def _words(name: str) -> list[str]:
    return re.findall("[a-z0-9]+", name.lower())
