"""Turns options into what the other packages take, refusing what cannot work."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..actions.carry_over.basis import Basis
from ..actions.errors import Refusal
from ..actions.file_options import FileOptions
from ..actions.question_file import QuestionFile, read_path
from ..agent.settings import Settings
from ..local.own_worker import OwnWorker, new_own_worker
from ..store.submitting import Submission
from .options import Beside, Limits, Place, Recipe, Work
from .terminal import tell


def settings(limits: Limits, recipe: Recipe | None = None) -> Settings:
    given = limits.declared | {"params": dict(map(_parameter, limits.param or ())) or None}
    if recipe:
        given |= recipe.declared
        given["critique"] = recipe.critique_threshold or recipe.critique
        given["schema"] = recipe.schema and _json_in(recipe.schema)
    return checked(given)


def checked(given: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]).replace("_", "-") if first["loc"] else ""
        flag = f"--{name.replace('params', 'param')}: " if name else ""
        raise Refusal(flag + first["msg"].removeprefix("Value error, ")) from None


def submission(recipe: Recipe, limits: Limits, keep_days: float | None) -> Submission:
    return Submission(agent=recipe.agent, settings=settings(limits, recipe), keep_days=keep_days)


def own_worker(
    work: Work, place: Place, submission: Submission
) -> tuple[OwnWorker, Basis] | tuple[None, None]:
    """None if a fleet will answer. With it, what its answers will be worked out from."""
    if place.redis:
        refuse_worker_options(work)
        return None, None
    agent, settings = submission.agent, submission.settings
    return new_own_worker(place.home, worker_options(work), agent, settings, tell)


def worker_options(work: Work) -> dict[str, Any]:
    return {name: value for name, value in dataclasses.asdict(work).items() if value is not None}


def refuse_worker_options(work: Work) -> None:
    """Those in the environment may be meant for a worker beside us, and are let be."""
    for name in worker_options(work):
        if f"ASKQ_{name.upper()}" not in os.environ:
            raise Refusal(
                f"--{name} is a worker's option, and this batch is answered by the fleet's"
                " workers. Give it to `askq worker`."
            )


def question_file(
    name: str, options: FileOptions, beside: Beside, submission: Submission
) -> QuestionFile:
    submission = dataclasses.replace(submission, label=beside.name)
    return read_path(name, options, submission, beside.attach or (), beside.attach_root)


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
