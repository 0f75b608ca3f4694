"""What `cheap` asks of a job's other settings, and what a run keeps of the cheap model's answer."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from pydantic_core import to_json

from .errors import Refusal
from .field_types import Field, fields_of
from .setting_list import SETTINGS
from .settings import Settings
from .words import the

_COMPARABLE = "choices, booleans or whole numbers"
_CANNOT_GO_WITH = {
    "fallback": f"its promise is about what {the.model} would answer, and no third model",
    "repeat": "its promise is about one answer for each row, and not a majority",
    "cite": "agreeing on a value says nothing of the quotations behind it",
}


class Draft(NamedTuple):
    """It stays with the run whoever answers, so that a later cut can be taken as if anew."""

    basis: str
    """See `basis_of`."""
    seed: int
    """Its lots are drawn from this."""
    value: str
    """A digest of the fields that are compared. Empty if the cheap model failed."""
    confidence: float
    tokens: int
    nanos: int | None
    """What it cost, if that is known."""
    agrees: bool | None = None
    strong_nanos: int | None = None
    """These two, once the strong model has answered."""


def basis_of(given: Mapping[str, Any]) -> str:
    """A draft counts only under the settings that it was made with. Empty without `cheap`."""
    cheap, confidence = given.get("cheap"), given.get("confidence")
    return hashlib.sha256(to_json([cheap, confidence])).hexdigest()[:6] if cheap else ""


def check_settings(settings: Settings) -> None:
    """Those of a plain batch or of a column."""
    if not settings.cheap:
        return
    if settings.cheap == settings.given().get("model"):
        raise Refusal(f"{the.cheap} and {the.model} are the same model. Name a cheaper one.")
    for name, why in _CANNOT_GO_WITH.items():
        if getattr(settings, name) != SETTINGS[name].default:
            raise Refusal(f"{the.cheap} cannot go with {getattr(the, name)}: {why}. Leave one out.")


def check_type(
    schema: Mapping[str, Any] | None, confidence: str | None, by_cell: Collection[str] = ()
) -> None:
    """`by_cell` are the fields that a workbook's cells hold to choices or whole numbers."""
    if not schema:
        raise Refusal(
            f"{the.cheap} needs a typed answer, since two texts are hardly ever the same."
            f' Give {the.fields} with {_COMPARABLE}, as in "kind: bug|other, urgent: bool".'
        )
    fields = fields_of(schema)
    if confidence and fields.pop(confidence, Field("")).outer_kind not in ("number", "integer"):
        raise Refusal(
            f"{the.confidence} must name a number among the answer's fields, as in"
            f' "{confidence[:100]}: float". Leave it out, and askq finds a confidence itself.'
        )
    if not fields:
        raise Refusal(f"Besides its {the.confidence}, the answer has no field to compare.")
    for name, field in fields.items():
        is_comparable = not field.is_list and (field.is_closed or field.kind == "integer")
        if not (is_comparable or name in by_cell):
            raise Refusal(
                f"{the.cheap} compares two models' answers, so their fields must be {_COMPARABLE},"
                f' and "{name}" is not. Give it such a type, or ask it in a column without that.'
            )
