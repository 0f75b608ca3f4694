"""How a command answers a batch by itself. It is stored, so that `resume` and `retry` can too."""

import secrets
from pathlib import Path

from ..agent.settings import Settings
from ..agent.steps import Record
from ..cli import option_values
from ..cli.options import Place, Work
from ..workers.config import WorkerConfig
from .preflight import check_own_worker

GRACE_S = 10.0
"""Shorter than a fleet worker's: someone who has pressed Ctrl-C is waiting."""


class Origin(Record):
    worker: WorkerConfig
    folder: Path
    """The working folder, to which the worker's files are relative."""
    out: Path | None = None

    def dumps(self) -> str:
        return self.model_dump_json(exclude_unset=True)


def new_origin(
    work: Work, place: Place, agent: str, settings: Settings, out: Path | None = None
) -> tuple[Origin | None, list[object]]:
    """None if a fleet will answer. With it, all that makes one batch's answers unlike another's."""
    if place.redis:
        option_values.refuse_worker_options(work)
        typed = settings.answer_schema or settings.fields
        return None, [agent, *map(settings.given().get, ("model", "system", "critique")), typed]
    base = WorkerConfig(owner=secrets.token_hex(6), home=place.home.resolve(), grace=GRACE_S)
    config, plan = check_own_worker(option_values.worker_config(work, base), agent, settings)
    recipe: list[object] = [agent, plan.settings.model, plan.system]
    recipe.append(plan.answer_type and plan.answer_type.schema)
    return Origin(worker=config, folder=Path.cwd(), out=out and out.absolute()), recipe
