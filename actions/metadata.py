"""A submitter's own notes on a batch, which askq only hands back."""

from typing import Annotated

from pydantic import AfterValidator, JsonValue
from pydantic_core import from_json, to_json

MAX_BYTES = 4096


def checked(metadata: object) -> dict[str, JsonValue]:
    """Raises ValueError."""
    if len(text := to_json(metadata)) > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES:,} bytes of JSON")
    if not text.startswith(b"{"):
        raise ValueError("it must be a JSON object")
    return from_json(text, allow_inf_nan=False)


Metadata = Annotated[dict[str, JsonValue], AfterValidator(checked)]
