"""With `repeat`, a row has several runs. A file shows one for it: the majority's."""

from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from ..agent.scoring.rule import Rule
from ..store.questions import Question
from ..store.records import Run
from ..store.store import Store


class RowRun(Run):
    """A row's run, with the figures of all its repeats."""

    agreement: float | None = None
    """The share of the repeats that gave this answer."""


async def runs_by_row(
    store: Store, batch_id: str
) -> AsyncGenerator[list[tuple[list[Run], Question]]]:
    repeat, runs = (await store.batches.details(batch_id)).repeat, list[Run]()
    async for page in store.runs.all(batch_id):
        rows: list[tuple[list[Run], Question]] = []
        for run, question in page:
            runs.append(run)
            if len(runs) == repeat:
                rows.append((runs, question))
                runs = []
        yield rows


async def rows_of(store: Store, batch_id: str) -> AsyncGenerator[list[tuple[Run, Question]]]:
    """Every row in input order, some at a time."""
    rule = (await store.batches.details(batch_id)).rule
    async for page in runs_by_row(store, batch_id):
        yield [(majority(runs, rule, question.expected), question) for runs, question in page]


def majority(runs: Sequence[Run], rule: Rule, expected: str | None) -> Run:
    """A person's edit outweighs every vote, and of tied answers the first wins."""
    if len(runs) == 1:
        return runs[0]
    votes = {
        run.row: rule.meaning(run.answer or "", expected)
        for run in runs
        if run.status == "succeeded"
    }
    counts = Counter(votes.values())
    chosen = max(runs, key=lambda run: (run.edited, counts[votes.get(run.row)], not run.ended))
    costs = [run.cost_usd for run in runs if run.cost_usd is not None]
    totals: dict[str, Any] = {
        "row": (chosen.row - 1) // len(runs) + 1,
        "iterations": sum(run.iterations for run in runs),
        "tokens": sum(run.tokens for run in runs),
        "cost_usd": round(sum(costs), 9) if len(costs) == len(runs) else None,
        "agreement": round(counts[votes.get(chosen.row)] / len(runs), 3) if votes else None,
    }
    return RowRun.model_construct(**dict(chosen) | totals)
