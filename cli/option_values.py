"""Turns options into what the other packages take, refusing what cannot work."""

import dataclasses
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..agent.settings import Settings
from ..sheets import Sheet, read_sheet
from ..workers.config import WorkerConfig
from .exit_codes import Refusal
from .options import Columns, Limits, Recipe, Work
from .terminal import tell


def settings(limits: Limits, recipe: Recipe | None = None) -> Settings:
    given: dict[str, Any] = dataclasses.asdict(limits)
    given["params"] = dict(map(_parameter, given.pop("param") or ())) or None
    if recipe:
        given |= {"model": recipe.model, "system": recipe.system, "fields": recipe.fields}
        given["critique"] = recipe.critique_threshold or recipe.critique
        given["schema"] = recipe.schema and _json_in(recipe.schema)
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]).replace("_", "-") if first["loc"] else ""
        flag = f"--{name.replace('params', 'param')}: " if name else ""
        raise Refusal(flag + first["msg"].removeprefix("Value error, ")) from None


def worker_config(work: Work, base: WorkerConfig) -> WorkerConfig:
    given = {name: value for name, value in dataclasses.asdict(work).items() if value is not None}
    return base.model_copy(update=given)


def refuse_worker_options(work: Work) -> None:
    """Those in the environment may be meant for a worker beside us, and are let be."""
    for name, value in dataclasses.asdict(work).items():
        if value is not None and f"ASKQ_{name.upper()}" not in os.environ:
            raise Refusal(
                f"--{name} is a worker's option, and this batch is answered by the fleet's"
                " workers. Give it to `askq worker`."
            )


def sheet(name: str, columns: Columns) -> Sheet:
    """Read from a copy, as the input may be a pipe."""
    with tempfile.TemporaryFile() as copy:
        try:
            with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
                shutil.copyfileobj(file, copy)
        except OSError as error:
            raise Refusal(f"{name} cannot be read: {error.strerror}.") from None
        copy.seek(0)
        found = read_sheet(copy, name, **dataclasses.asdict(columns))
    for note in found.notes:
        tell(note)
    return found


def _parameter(pair: str) -> tuple[str, Any]:
    """A value is JSON if it can be, and otherwise text."""
    name, equals, value = pair.partition("=")
    if not (name.strip() and equals):
        raise Refusal(f"--param takes NAME=VALUE, such as temperature=0, and not {pair!r}.")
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
