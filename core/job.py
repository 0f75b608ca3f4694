"""All that a person asked for, as one checked value, whichever surface they asked through."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from .errors import Refusal
from .file_options import FileOptions
from .metadata import Metadata
from .record import Record
from .setting_list import SETTINGS
from .settings import Settings
from .words import mention, the

Checked = TypeVar("Checked", bound=BaseModel)

ONE_WAY_TO_SCORE = "A scorer and a judge both say how to score. Give only one."

_OF_THE_FILE = [each.name for each in fields(FileOptions)]
_SWITCH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def _from_text(given: object) -> object:
    return from_json(given.encode()) if isinstance(given, str) else given


class Job(Record):
    model_config = ConfigDict(frozen=True)

    agent: str = "default"
    settings: Settings = Field(default_factory=Settings)
    file: FileOptions = Field(default_factory=FileOptions)
    attach: list[str] = []  # noqa: RUF012
    attach_root: Path | None = None
    name: str | None = None
    metadata: Annotated[Metadata, BeforeValidator(_from_text)] | None = None
    keep_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    sample: Annotated[int, Field(ge=1, le=5000)] | None = None
    fresh: bool = False
    scorer: str | Callable[..., Any] | None = None
    """A function, or FILE:FUNCTION."""
    idempotency_key: str | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From options by their Python keywords, as values or as a person types them.

        None stands for one that is left out. Raises Refusal, which names the setting at fault.
        """
        given = {name: value for name, value in options.items() if value is not None}
        given |= {n: [given[n]] for n in ("attach", "sheet") if isinstance(given.get(n), str)}
        own = {name: given[name] for name in _OWN if name in given}
        file = {name: given[name] for name in _OF_THE_FILE if name in given}
        job = checked(cls, own | {"settings": settings_of(given), "file": file})
        if job.scorer and job.settings.judge:
            raise Refusal(ONE_WAY_TO_SCORE)
        return job


_OWN = Job.model_fields.keys() - {"settings", "file", "idempotency_key"}
KEYWORDS = {*_OWN, *_OF_THE_FILE, *SETTINGS, "param", "critique_threshold"}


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
