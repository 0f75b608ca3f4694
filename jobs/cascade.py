"""What `cheap` can save at best, which is said before anything is spent."""

import asyncio
from collections.abc import Sequence

from ..agent import Agent
from ..agent.drafting import price_ratio
from ..agent.final_answer import FINAL_ANSWER
from ..agent.models.prices import Price
from ..agent.steps import End
from ..core.cascade import check_type
from ..core.columns import settings_of_each
from ..core.settings import Settings
from ..core.words import count, the
from ..scoring.cascade import allowed_in, looks, most_saved
from ..store.fleet import as_one
from ..store.records import AgentInfo, Run
from ..store.store import Store
from ..store.submitting import Submission
from .preview import Preview
from .question_file import QuestionFile
from .terms import price_with

LITTLE = 1 / 3
"""Half of the best case is usual, so with less than this the cheap model's own bill may win."""


def settings_by_column(submission: Submission) -> list[Settings]:
    return settings_of_each(submission.columns, submission.settings)


def refuse_if_untyped(submission: Submission, agents: Sequence[AgentInfo]) -> None:
    """Only a worker knows whether its agent has a type of its own."""
    if agents and not any(FINAL_ANSWER in agent.tools for agent in agents):
        _require_types(submission)


def preview_alone(file: QuestionFile, *, has_own_agents: bool) -> Preview:
    """For a dry run where there is no store yet."""
    preview, submission = file.preview(), file.submission
    if not has_own_agents:
        _require_types(submission)
    rows = preview.count if submission.columns else preview.left
    names = [column.name for column in submission.columns] or [""]
    for name, settings in zip(names, settings_by_column(submission), strict=True):
        preview.reuse += [prospect(name, rows, settings)] if settings.cheap else []
    return preview


def _require_types(submission: Submission) -> None:
    for settings in settings_by_column(submission):
        if settings.cheap and not settings.answer_type():
            check_type(None, None)


def prospect(column: str, rows: int, settings: Settings, fleet: Sequence[AgentInfo] = ()) -> str:
    """For a column, or a plain batch, that has a cheap model and so many rows."""

    def price(model: str) -> Price | None:
        if fleet:
            return price_with(as_one(fleet), settings.for_model(model))
        return Agent().model_named(model, settings).price()

    if fleet:
        settings = Settings(model=fleet[0].model).overlaid(settings)
    cheap, strong, agree = settings.cheap or "", settings.model, settings.agree
    ratio = price_ratio(price(cheap), price(strong))
    sizes = [each.size for each in looks(rows, allowed_in(rows, agree), settings.tier)]
    size = f"{sizes[0]:,} to " * (len(sizes) > 1) + f"{sizes[-1]:,}"
    best = most_saved(rows, agree, ratio or 0, settings.tier)
    why = f"For {100 * agree:g}% agreement, {strong} must check {size} of {count(rows, 'row')}"
    why += f", and {cheap} costs {ratio:.0%} as much." if ratio is not None else "."
    if most_saved(rows, agree, ratio or 0) <= 0:
        said = f"{the.cheap} cannot pay here, so {strong} answers alone. {why}"
    elif best < LITTLE:
        said = f"{the.cheap} may not pay here: it saves {best:.0%} at best, or may cost more. {why}"
    else:
        said = f"{the.cheap} saves {best:.0%} at best. {why}"
    return _about(column, said)


def of_unchecked(column: str, rows: int) -> str:
    said = f"{count(rows, 'cheap answer')} will be checked, and some may go to {the.model}."
    return _about(column, said)


def _about(column: str, said: str) -> str:
    return f"{column}: {said}" if column else said


async def least_share(store: Store, runs: Sequence[Run], settings: Settings, rows: float) -> float:
    """Of what both models cost for every row, as they do in a trial, the least that is paid."""
    logs = await asyncio.gather(*(store.runs.all_steps(run.id) for run in runs))
    drafts = [step.draft for log in logs for step in log.items[-1:] if isinstance(step, End)]
    cheap = sum(draft.nanos or 0 for draft in drafts if draft)
    strong = sum(draft.strong_nanos or 0 for draft in drafts if draft)
    sampled = 1 - most_saved(round(rows), settings.agree, 0, settings.tier)
    return (cheap + sampled * strong) / (cheap + strong) if strong else 1
