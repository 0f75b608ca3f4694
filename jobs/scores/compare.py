"""Two batches side by side. Rows are paired by what they hold, wherever they stand."""

import asyncio
import statistics
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...core.errors import Refusal
from ...core.field_types import fields_of
from ...core.words import the
from ...scoring.fields import is_remark
from ...scoring.matching import as_text, meaning
from ...sheets import Row
from ...sheets.cells import text_of
from ...store.details import Details
from ...store.questions import Question
from ...store.records import Run
from ...store.store import Store
from ..export import fields_in, layout_of
from ..repeats import by_row, majority, unedited
from . import intervals
from .columns import Rows, as_scored, chosen, runs_of
from .records import Change, Comparison, Report, Side
from .report import report_on

MOST_CHANGES = 200


class _Row(NamedTuple):
    run_id: str
    asked: int
    cells: int
    score: float | None
    answer: int
    seconds: float
    expected: str | None


async def compare(store: Store, a_id: str, b_id: str, column: str | None = None) -> Comparison:
    """By the models' own answers, whatever people have made of them since."""
    # The reports come first, since they find out whether a pattern is too slow.
    ids = a_id, b_id
    scores = [await report_on(store, *side) for side in await _columns(store, ids, column)]
    sides = await _columns(store, ids, column)
    labels = _labels(*(details for _, details in sides))
    a, b = [await _rows(store, *side, labels) for side in sides]
    if not (pairs := await asyncio.to_thread(_best_paired, a, b)):
        raise Refusal(f"{a_id} and {b_id} have answered no question in common.")
    scored, changed, interval = await asyncio.to_thread(_differences, pairs)
    side_a, side_b = [
        await _side(store, *side, score, rows)
        for side, score, rows in zip(sides, scores, (a, b), strict=True)
    ]
    return Comparison(
        a=side_a,
        b=side_b,
        paired=len(pairs),
        scored=len(scored),
        difference=statistics.fmean(scored) if scored else None,
        interval=interval and (max(interval[0], -1), min(interval[1], 1)),
        better=sum(each > 0 for each in scored),
        worse=sum(each < 0 for each in scored),
        changed=len(changed),
        changes=[
            Change(
                a=await _run(store, x),
                b=await _run(store, y),
                expected=y.expected,
                difference=_difference(x, y),
            )
            for x, y in changed[:MOST_CHANGES]
        ],
        notes=[*_notes(side_a, side_b, labels if len(scored) < len(pairs) else [])],
    )


async def _columns(
    store: Store, ids: tuple[str, str], name: str | None
) -> list[tuple[str, Details]]:
    """Each batch as the compared column has it. A grid's column may stand beside a plain batch."""
    whole = {id: await store.batches.details(id) for id in ids}
    grids = [id for id, details in whole.items() if details.columns] or ids
    if not name:
        first = max(grids, key=lambda id: whole[id].graded)
        name = (found := chosen(whole[first], first, None).column) and found.name
    return [(id, chosen(whole[id], id, name) if id in grids else whole[id]) for id in ids]


async def _side(store: Store, id: str, details: Details, score: Report, rows: list[_Row]) -> Side:
    batch, column = await store.batches.get(id), details.column
    return Side(
        batch=batch,
        score=score,
        seconds_per_run=statistics.fmean(row.seconds for row in rows),
        model=(column.settings.given() if column else batch.settings).get("model"),
        column_usd=column and (await store.cells.costs_by_column(id))[details.place],
    )


def _differences(
    pairs: list[tuple[_Row, _Row]],
) -> tuple[list[float], list[tuple[_Row, _Row]], intervals.Interval | None]:
    """Those of the scores, the rows that have changed, and the interval of the mean."""
    scored = [each for pair in pairs if (each := _difference(*pair)) is not None]
    changed = [
        (a, b)
        for a, b in pairs
        if _difference(a, b) or (a.answer != b.answer and not a.score == b.score == 1)
    ]
    changed.sort(key=lambda pair: not _difference(*pair))
    return scored, changed, intervals.of_mean(scored) if any(scored) else None


def _difference(a: _Row, b: _Row) -> float | None:
    return None if a.score is None or b.score is None else b.score - a.score


async def _run(store: Store, row: _Row) -> Run:
    return unedited(run := await store.runs.get(row.run_id)) or run


def _notes(a: Side, b: Side, labels: list[str]) -> Iterator[str]:
    if a.batch.id == b.batch.id:
        yield (
            "Both sides are the same batch, as a job that is sent again resumes it."
            f" To have it answered twice, give {the.fresh} the second time."
        )
    if a.score.expected and b.score.expected and a.score.scored_by != b.score.scored_by:
        yield (
            f"A was scored by the {a.score.scored_by} and B by the {b.score.scored_by}, so the"
            " difference may be in the scoring. Score both in the same way."
        )
    for note in dict.fromkeys([*a.score.notes, *b.score.notes]):
        sides = [name for name, side in (("A", a), ("B", b)) if note in side.score.notes]
        yield f"{' and '.join(sides)}: {note}"
    if labels:
        yield f"Where nothing is expected, answers are compared by: {', '.join(labels)}."


def _labels(*sides: Details) -> list[str]:
    """The choices and bools that both have. A free number or text beside those is no change."""
    a, b = [fields_of(details.schema).values() for details in sides]
    shared = {field.name for field in b if field.is_closed and not is_remark(field.name)}
    return [field.name for field in a if field.is_closed and field.name in shared]


async def _rows(store: Store, id: str, details: Details, labels: list[str]) -> list[_Row]:
    layout = layout_of(details)

    def row(runs: list[Run], question: Question, details: Details) -> _Row | None:
        if not (ended := [*filter(None, map(as_scored, runs))]):
            return None
        shown = majority(ended, details.rule, question)
        said: object = None
        if shown.status == "succeeded" and labels and not question.expected:
            said = [meaning(as_text(fields_in(shown.answer).get(name)), "") for name in labels]
        elif shown.status == "succeeded":
            said = details.rule.meaning(shown.answer or "", question.expected, question.text)
        is_scored = details.graded and not details.slow_pattern and details.is_scored(question)
        # An answer on which the judge gave no verdict is neither better nor worse.
        points = [r.points for r in ended if r.correct is not None or r.status != "succeeded"]
        cells = layout.unpack(Row(question.text, question.cells))
        return _Row(
            run_id=shown.id,
            asked=hash(question.digest),
            cells=hash(tuple(map(text_of, cells))),
            score=statistics.fmean(points) if is_scored and points else None,
            answer=hash(repr(said)),  # As numbers, -1 and -2 have the same hash.
            seconds=statistics.fmean(run.seconds for run in ended),
            expected=question.expected and question.expected[:200],
        )

    def of_cells(page: Rows) -> list[_Row]:
        rule = details.rule.without_patterns if details.slow_pattern else details.rule
        found = (row([run], question, details._replace(rule=rule)) for run, question in page)
        return [*filter(None, found)]

    if not details.columns:
        return [each async for page in by_row(store, id, row) for each in page if each]
    pages = runs_of(store, id, details)
    return [each async for page in pages for each in await asyncio.to_thread(of_cells, page)]


def _best_paired(a: list[_Row], b: list[_Row]) -> list[tuple[_Row, _Row]]:
    """Two batches of one file may differ in their template, and two files in other columns."""
    return max(_paired(a, b, lambda row: row.cells), _paired(a, b, lambda row: row.asked), key=len)


def _paired(a: list[_Row], b: list[_Row], key: Callable[[_Row], int]) -> list[tuple[_Row, _Row]]:
    waiting = defaultdict[int, deque[_Row]](deque)
    for row in b:
        waiting[key(row)].append(row)
    return [(row, waiting[key(row)].popleft()) for row in a if waiting[key(row)]]
