"""What stands between a batch and its answers, and what to change. Front ends word the remedy."""

import math

from ..agent.reasons import PAUSES, REASONS, Pause
from ..agent.steps import Record
from ..store.fleet import mixed_tools
from ..store.records import Batch, Run
from ..store.store import Store


class Remedy(Record):
    setting: str
    value: float | None = None
    """A value that is likely to be enough, for a limit."""


class Failures(Record):
    """The runs that ended for one reason."""

    reason: str
    count: int
    example: Run
    retryable: bool
    remedy: Remedy | None


class Advice(Record):
    failures: list[Failures]
    """The commonest first. Cancelled runs have the reason `cancelled`."""
    warnings: list[str]
    """About the workers that serve it."""
    pause: str | None
    """Why the batch is paused, in words."""
    remedy: Remedy | None
    """What to change before it is resumed."""
    projected_cost_usd: float | None
    """What the whole batch would cost at the rate so far."""


async def advise(store: Store, batch: Batch) -> Advice:
    counts = batch.reasons | {"cancelled": batch.counts["cancelled"]}
    failures = [
        _failures(batch, reason, count, example)
        for reason, count in sorted(counts.items(), key=lambda pair: -pair[1])
        if count
        for example in (await store.runs.page(batch.id, limit=1, reasons=[reason])).items
    ]
    projected = batch.cost_usd * batch.total / batch.done if batch.cost_usd and batch.done else None
    pause = PAUSES.get(batch.reason or "", Pause("")) if batch.status == "paused" else None
    remedy = Remedy(setting=pause.change_setting) if pause and pause.change_setting else None
    if remedy and remedy.setting == "max_cost":
        remedy.value = round(max((projected or 0) * 1.2, (batch.max_cost or 0) * 2) + 0.05, 2)
    workers = [] if batch.ended else await store.workers_for(batch)
    return Advice(
        warnings=[*filter(None, [mixed_tools(batch.agent, workers)])],
        failures=failures,
        pause=pause and pause.words,
        remedy=remedy,
        projected_cost_usd=projected,
    )


def _failures(batch: Batch, reason: str, count: int, run: Run) -> Failures:
    declared = REASONS.get(reason)
    setting = declared and declared.raise_setting
    return Failures(
        reason=reason,
        count=count,
        example=run,
        retryable=not declared or declared.retryable,
        remedy=Remedy(setting=setting, value=_higher(batch, run, setting)) if setting else None,
    )


def _higher(batch: Batch, run: Run, setting: str) -> int:
    """The limit may be the agent's own, which a batch does not know: what the run used shows it."""
    limit = batch.settings.get(setting, 0)
    used = {"timeout": run.seconds, "max_iterations": run.iterations, "token_budget": run.tokens}
    return math.ceil(3 * max(limit, used[setting]) if setting in used else max(4 * limit, 16_384))
