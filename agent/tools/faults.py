"""What one failed call says about whether the tool is down. Other runs' calls say the rest."""

import hashlib
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import JsonValue
from pydantic_core import from_json

from .tool import Tool, ToolFault

_OF_INPUT = re.compile(
    r"(Key|Index|Lookup|Value|ZeroDivision|Validation)Error|.*(NotFound|NotExist).*"
)
_OF_OUTAGE = re.compile(
    r"(?i)connect|time[d ]* ?out|unavailable|operational|refused|locked|too many|\b(429|50[0234])\b"
    r"|mcp_(lost|not_started|failed)"
)
MOST_CHARS = 2000
"""Of an error, only so much is looked at."""
_NEVER_RAN = ("mcp_not_started", "not_loaded")
_SLOW = ("timeout", "process_died")


class Fault(NamedTuple):
    tool: str
    call: str
    """The same on every try of this call."""
    message: str
    signature: str
    """The same for errors that differ only in their input."""
    looks_like: Literal["input", "outage", "either"]
    tries: int
    """How often the call must fail before its input is blamed. 0 if it may not be made again."""


def assess(tool: Tool, call: str, arguments: str, error: ToolFault) -> Fault | None:
    """None if it is plainly the input's, as `KeyError: 'A17'` is for the order A17."""
    message = bare = str(error)[:MOST_CHARS]
    for value in _values(from_json(arguments)):
        bare = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "", bare)
    quotes_input, is_lookup = bare != message, _OF_INPUT.fullmatch(error.kind)
    is_outage = _OF_OUTAGE.search(f"{error.kind} {bare.replace(tool.name, '')}")
    if quotes_input and is_lookup and not is_outage:
        return None
    may_repeat = not tool.once or error.kind in _NEVER_RAN
    return Fault(
        tool=tool.name,
        call=call,
        message=message[:500],
        signature=hashlib.sha256(re.sub(r"\w*\d\w*", "", bare).encode()).hexdigest()[:12],
        looks_like="outage" if is_outage else "input" if quotes_input or is_lookup else "either",
        tries=0 if not may_repeat else 2 if error.kind in _SLOW else 3,
    )


def _values(given: JsonValue) -> Iterator[str]:
    if isinstance(given, dict | list):
        for each in [*(given.values() if isinstance(given, dict) else given)][:20]:
            yield from _values(each)
    elif given is not None and 0 < len(text := str(given)) < 200:
        yield text
