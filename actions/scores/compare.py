"""Two batches side by side. Rows are paired by what they hold, wherever they stand."""

import statistics
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

from ...agent.scoring.rule import Rule
from ...sheets import Row
from ...sheets.cells import text_of
from ...store.store import Store
from ..errors import Refusal
from ..export import layout_of
from ..repeats import majority, runs_by_row
from . import intervals
from .records import Change, Comparison, Side
from .report import report

MOST_CHANGES = 200


class _Row(NamedTuple):
    run_id: str
    asked: int
    cells: int
    score: float | None
    answer: int
    seconds: float
    expected: str | None


async def compare(store: Store, a_id: str, b_id: str) -> Comparison:
    a, b = await _rows(store, a_id), await _rows(store, b_id)
    # Two batches of one file may differ in their template, and two files in their other columns.
    ways = (_paired(a, b, lambda row: row.cells), _paired(a, b, lambda row: row.asked))
    if not (pairs := max(ways, key=len)):
        raise Refusal(f"{a_id} and {b_id} have answered no question in common.")
    differences = [_difference(*pair) for pair in pairs]
    scored = [each for each in differences if each is not None]
    interval = intervals.of_mean(scored) if any(scored) else None
    changed = [
        (x, y, difference)
        for (x, y), difference in zip(pairs, differences, strict=True)
        if difference or (difference is None and x.answer != y.answer)
    ]
    return Comparison(
        a=await _side(store, a_id, a),
        b=await _side(store, b_id, b),
        paired=len(pairs),
        scored=len(scored),
        difference=statistics.fmean(scored) if scored else None,
        interval=interval and (max(interval[0], -1), min(interval[1], 1)),
        better=sum(each > 0 for each in scored),
        worse=sum(each < 0 for each in scored),
        changed=len(changed),
        changes=[
            Change(
                a=await store.runs.get(x.run_id),
                b=await store.runs.get(y.run_id),
                expected=y.expected,
                difference=difference,
            )
            for x, y, difference in changed[:MOST_CHANGES]
        ],
    )


def _difference(a: _Row, b: _Row) -> float | None:
    return None if a.score is None or b.score is None else b.score - a.score


async def _side(store: Store, id: str, rows: list[_Row]) -> Side:
    return Side(
        batch=await store.batches.get(id),
        score=await report(store, id),
        seconds_per_run=statistics.fmean(row.seconds for row in rows),
    )


async def _rows(store: Store, id: str) -> list[_Row]:
    details, rows = await store.batches.details(id), list[_Row]()
    layout = layout_of(details)
    async for page in runs_by_row(store, id):
        for runs, question in page:
            if ended := [run for run in runs if run.ended and run.status != "cancelled"]:
                shown = majority(ended, details.rule, question.expected)
                is_scored = details.graded and details.is_scored(question)
                cells = layout.unpack(Row(question.text, question.cells))
                row = _Row(
                    run_id=shown.id,
                    asked=hash(question.digest),
                    cells=hash(tuple(map(text_of, cells))),
                    score=statistics.fmean(run.points for run in ended) if is_scored else None,
                    answer=hash(Rule(details.fields).meaning(shown.answer or "", None)),
                    seconds=statistics.fmean(run.seconds for run in ended),
                    expected=question.expected and question.expected[:200],
                )
                rows.append(row)
    return rows


def _paired(a: list[_Row], b: list[_Row], key: Callable[[_Row], int]) -> list[tuple[_Row, _Row]]:
    waiting = defaultdict[int, deque[_Row]](deque)
    for row in b:
        waiting[key(row)].append(row)
    return [(row, waiting[key(row)].popleft()) for row in a if waiting[key(row)]]
