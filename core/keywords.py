"""Options by their Python keywords, as values or as a person types them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from .errors import Refusal
from .setting_list import SETTINGS
from .settings import Settings
from .words import mention, the

Checked = TypeVar("Checked", bound=BaseModel)

_SWITCH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def settings_of(options: Mapping[str, Any]) -> Settings:
    """`tools` is left out: outside a request, it names the worker's code."""
    given = {name: options.get(name) for name in SETTINGS if name != "tools"}
    critique = options.get("critique_threshold") or given["critique"]
    if isinstance(critique, str):  # As a variable, it is a switch.
        critique = _SWITCH.get(critique.lower(), critique)
    given["critique"] = critique
    given["params"] = _parameters(given["params"] or options.get("param"))
    if isinstance(given["schema"], str | os.PathLike):
        given["schema"] = _json_in(Path(options["schema"]))
    return checked(Settings, given)


def checked(kind: type[Checked], given: Mapping[str, Any]) -> Checked:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = next((str(each) for each in first["loc"] if each != "file"), "")
        where = f"{mention(name)}: " if name else ""
        raise Refusal(where + first["msg"].removeprefix("Value error, ")) from None


def _parameters(given: Any) -> Any:
    """A mapping, or NAME=VALUE pairs."""
    if not given or hasattr(given, "items"):
        return given or None
    return dict(map(_parameter, given.split() if isinstance(given, str) else given))


def _parameter(pair: object) -> tuple[str, Any]:
    """A value is JSON if it can be, and otherwise text."""
    name, equals, value = str(pair).partition("=")
    if not (name.strip() and equals):
        raise Refusal(f"{the.params} takes NAME=VALUE, such as temperature=0, and not {pair!r}.")
    try:
        return name.strip(), json.loads(value)
    except (ValueError, RecursionError):
        return name.strip(), value


def _json_in(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not JSON: {error}") from None
