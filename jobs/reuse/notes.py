"""What is kept in spite of a change, and what will be paid for again, in words."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ...agent.documents.results import READ, SEARCH
from ...agent.final_answer import GIVING_UP
from ...agent.tools.critique import self_critique
from ...agent.web.tools import READ_PAGE, SEARCH_WEB
from ...core.columns import Column
from ...core.settings import Settings
from ...core.words import count, mention, the
from ...store import marks
from ...store.inheriting import Source
from ...store.store import Store
from .decisions import Carried
from .recipe import Change
from .replaying import Replaying

FRESH = f"{the.fresh} was given"
_RECIPE = "The model, the prompt, the type, a tool or the choice of documents"
_CHECKED_TOOLS = (SEARCH, READ, *GIVING_UP, self_critique.name, READ_PAGE, SEARCH_WEB)


class Outlook(NamedTuple):
    """How the runs of a column stand, or those of a plain batch."""

    kept: int
    asked: int
    waiting: int
    """They are asked or not, as the cells that they need turn out."""
    skipped: int
    failed: int
    """They were stopped or cancelled, or failed, and stay so."""
    unchecked: int
    """Of those that are kept. They are a cheap model's, and wait for the cut."""

    @classmethod
    def of(cls, found: Counter[str]) -> "Outlook":
        waiting, skipped = found[marks.INPUTS], found[marks.SKIPPED]
        unfinished = sum(found[mark] for mark in marks.matching(["queued", "running"], ()))
        failed = sum(found[mark] for mark in marks.matching(marks.RETRYABLE, ()))
        unfinished -= found[marks.CUT]
        kept = found.total() - unfinished - skipped - failed
        return cls(kept, unfinished - waiting, waiting, skipped, failed, found[marks.CUT])


def of_column(
    column: Column,
    outlook: Outlook,
    before: Sequence[Column] | None,
    columns: Sequence[Column],
    change: Change,
) -> str:
    """`before` are those of the batch that it keeps most from."""
    kept, asked, waiting, skipped, failed, _ = outlook
    old = next((each for each in before or () if each.name == column.name), None)
    if before is None:
        why = ""
    elif not old:
        why = ", since the column is new"
    elif old.recipe != column.recipe:
        why = ", since its model, prompt or type has changed"
    elif column.recipe in change.moved:
        why = ", since its provider's address has changed"
    elif old.settings.cheap != column.settings.cheap:
        why = ", since its cheap model has changed"
    elif (old.ask, old.when) != (column.ask, column.when):
        why = f", since its {'question' if old.ask != column.ask else 'condition'} has changed"
    else:
        why = " in rows that are new, changed or unfinished"
    inputs = " and ".join(columns[needed].name for needed in column.needs)
    figures = {
        f"{kept:,} kept": kept,
        f"{asked:,} to ask{why}": asked,
        f"up to {waiting:,} to ask, depending on {inputs}": waiting,
        f"{skipped:,} left empty": skipped,
        f"{failed:,} unanswered until a retry": failed,
    }
    return f"{column.name}: {'; '.join(words for words, holds in figures.items() if holds)}."


def of_replacing(bar: str, is_resumed: bool, out: Path) -> str:
    cause = bar or f"{_RECIPE} has changed"
    which = "an earlier batch" if is_resumed else "a new batch"
    return f"{cause}, so this is {which}, whose answers will replace those in {out}."


def of_starting_anew(bar: str) -> str:
    return f"{bar}, so this is a new batch, and every row is paid for."


def of_keeping_none(last_id: str, *, is_alike: bool) -> str:
    """`is_alike` if the job has had today's recipe."""
    what = "Every question" if is_alike else _RECIPE
    return f"{what} has changed since {last_id}, so no answer is kept."


async def of_sources(store: Store, sources: list[Source], settings: Settings, left: int) -> str:
    asked = f"{count(left, 'row') if left else 'no row'} will be asked."
    if all(source.only_lends for source in sources):
        others = sources[0].id + f" and {count(len(sources) - 1, 'other')}" * (len(sources) > 1)
        return f"Finished answers to the same questions are copied from {others}, and {asked}"
    before = Settings.model_validate((await store.batches.get(sources[0].id)).settings)
    terms = ("repeat", "cheap", "confidence", "agree")
    changed = (mention(name) for name in terms if getattr(before, name) != getattr(settings, name))
    return f"{next(changed, 'The file or an option')} has changed, and {asked}"


def of_edits(carried: Carried) -> list[str]:
    notes = [f"What you edited in {count(carried.edits, 'row')} is kept."] if carried.edits else []
    if carried.outdated:
        notes.append(
            f"In {count(carried.outdated, 'row')} it was made for another prompt or other"
            " documents, so needs_review says outdated, and any field that you left alone is asked"
            " again."
        )
    return notes


async def of_tools(store: Store, batch_ids: list[str]) -> list[str]:
    """Documents are searched again, and pages have their days. Of other tools less is known."""
    used: dict[str, datetime] = {}
    for id in batch_ids:
        if (await store.batches.get(id)).done:
            for name, at in (await store.batches.tools_first_used(id)).items():
                used[name] = min(at, used.get(name, at))
    if not (used := {name: at for name, at in used.items() if name not in _CHECKED_TOOLS}):
        return []
    hours = math.ceil((datetime.now(UTC) - min(used.values())).total_seconds() / 3600)
    age = "an hour" if hours < 2 else f"{hours} hours" if hours < 48 else f"{hours // 24:,} days"
    return [
        f"Kept answers that came from {', '.join(sorted(used))} are up to {age} old."
        f" If the data behind them has changed, add {the.fresh}."
    ]


def of_documents(replaying: Replaying) -> str:
    causes = {
        "would now see other passages": replaying.differing,
        "cannot be checked, being pruned or on a fleet": replaying.unknown,
    }
    said = ", and ".join(f"{count(rows, 'row')} that {why}" for why, rows in causes.items() if rows)
    if not said:
        return "The documents have changed, but no row would see other passages, so all are kept."
    return f"The documents have changed. askq asks again {said}, and keeps the rest."


def doubts(change: Change, finished: int) -> list[str]:
    kept = count(finished, "finished row")
    doubts = {
        f"The tools' code has changed, and {kept} used the earlier code.": change.code,
        f"{the.params} has changed, and {kept} used the old value.": change.params,
        f"askq cannot be sure that {kept} used the tools and documents that the workers have now:"
        " workers are or were absent, or unlike each other.": change.is_unsure,
    }
    return [doubt for doubt, holds in doubts.items() if holds and finished]
