"""The Lua scripts as Redis is given them, and their arguments.

A script names its arguments as `local batch, row = arguments()`, and one that can do several things
names more for each, as `function actions.pause(reason)`. `link.script("steer.pause", ...)` takes
exactly those as keywords. Each keeps its type: None is nil, and a list or a record is a table.

A script is given only the parts of the prelude that it uses, since Lua makes every function anew on
every call.
"""

import hashlib
import re
import struct
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from ...core.timing import TIMING
from .. import marks

# A script may be sent twice, so each is safe to repeat. Those that write run even when Redis is
# full, since work that was accepted must be able to finish. The others run while it refuses writes.
_WRITING, _READING = "#!lua flags=allow-oom\n", "#!lua flags=no-writes\n"

PRELUDE = (
    *("basics", "runs", "shares", "outages", "accounts", "budget", "queue", "events", "batches"),
    *("money", "cells", "waits", "waves", "gate", "learning", "contents"),
)
"""The files of what the scripts share. A definition can use only those that come before it."""

Value = bool | float | str | bytes | Sequence["Value"] | Mapping[Any, "Value"] | None

_CONSTANTS = {None: b"\xc0", False: b"\xc2", True: b"\xc3"}
_NUMBER, _HEAD = struct.Struct(">Bd").pack, struct.Struct(">BI").pack


class _Definition(NamedTuple):
    source: str
    names: set[str]
    uses: set[str]


def invocation(name: str, given: Mapping[str, Value]) -> tuple[str | bytes | int, ...]:
    script, _, action = name.partition(".")
    common, own = _parameters(script, action)
    if {*given} != {*common, *own}:
        raise TypeError(f"The script {name} takes {[*common, *own]}, and was given {[*given]}.")
    first, second = (b"".join([_packed(given[each]) for each in part]) for part in (common, own))
    return "EVALSHA", scripts()[script][0], 0, first, action, second


@cache
def _parameters(script: str, action: str) -> tuple[list[str], list[str]]:
    _, source = scripts()[script]
    common = "".join(re.findall(r"\nlocal ([\w, ]+) = arguments\(\)", source))
    own = dict(re.findall(r"\nfunction actions\.(\w+)\((.*?)\)", source)) or {"": ""}
    return re.findall(r"\w+", common), re.findall(r"\w+", own[action])


def _packed(value: Any) -> bytes:
    """As MessagePack, which Redis's Lua reads, and which unlike JSON carries any bytes."""
    if value is None or value is False or value is True:
        return _CONSTANTS[value]
    if isinstance(value, (int, float)):
        return _NUMBER(0xCB, value)
    if isinstance(value, (str, bytes)):
        text = value.encode(errors="replace") if isinstance(value, str) else value
        return _HEAD(0xDB, len(text)) + text
    fields = value._asdict() if hasattr(value, "_fields") else value
    if hasattr(fields, "items"):
        items = [_packed_name(name) + _packed(each) for name, each in fields.items()]
        return _HEAD(0xDF, len(items)) + b"".join(items)
    return _HEAD(0xDD, len(value)) + b"".join(map(_packed, value))


_packed_name = lru_cache(256)(_packed)


@cache
def scripts() -> dict[str, tuple[str, str]]:
    """The digest and the source of each script, by name."""
    sources = lua_files()
    shared = [marks.for_scripts(), *(sources.pop(f"prelude/{topic}") for topic in PRELUDE)]
    prelude = _definitions(TIMING.for_scripts() + "".join(shared))
    whole = {name: _whole(name, source, prelude) for name, source in sources.items()}
    return {name: (hashlib.sha1(text.encode()).hexdigest(), text) for name, text in whole.items()}


def lua_files() -> dict[str, str]:
    folder = files("askq.store") / "lua"
    names = [file.name.removesuffix(".lua") for file in folder.iterdir() if file.is_file()]
    names += [f"prelude/{topic}" for topic in PRELUDE]
    return {name: (folder / f"{name}.lua").read_text() for name in names}


def _whole(name: str, source: str, prelude: list[_Definition]) -> str:
    if name == "hello":
        return source
    wanted = _words(source)
    for definition in reversed(prelude):
        if definition.names & wanted:
            source = definition.source + source
            wanted |= definition.uses
    return (_READING if name == "read" else _WRITING) + source


def _definitions(prelude: str) -> list[_Definition]:
    """Each begins with `local` at the start of a line."""
    found = re.findall(r"^(local (?:function )?([\w, ]+).*?)(?=^local |\Z)", prelude, re.M | re.S)
    return [_Definition(source, _words(names), _words(source)) for source, names in found]


def _words(source: str) -> set[str]:
    """A word in a string may bring in a definition for nothing, which does no harm."""
    code = (line for line in source.splitlines() if not line.startswith("--"))
    return set(re.findall(r"\w+", " ".join(code)))
