"""Scoring the answers that a batch has, without asking any question again."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ...agent.scoring.rule import picked
from ...agent.settings import Settings
from ...agent.tools.loading import LoadError, load_file
from ...agent.tools.masking import mask
from ...sheets import Layout, Row
from ...sheets.cells import letter_of, shown, value_of
from ...sheets.columns import Wanted
from ...store.details import Details
from ...store.questions import Question
from ...store.records import Run
from ...store.review.scores import Scored
from ...store.store import Store
from ...store.submitting import Submission
from ..errors import Refusal
from ..export import fields_in, layout_of

SCORING = ("expected_pattern", "answer_pattern", "judge")
"""The settings that change no answer, only its score."""


class Scorer(NamedTuple):
    function: Callable[[Any, str | None, dict[str, Any]], object]
    name: str


def scorer_from(given: str | Callable[..., Any]) -> Scorer:
    """A function, or FILE:FUNCTION."""
    function: Any = given
    if isinstance(given, str):
        file, _, wanted = given.rpartition(":")
        if not file:
            raise Refusal(f"A scorer is named as FILE:FUNCTION, such as {given}:scorer.")
        try:
            function = getattr(load_file(Path(file)), wanted, None)
        except LoadError as error:
            raise Refusal(error) from None
    name: str = given if isinstance(given, str) else getattr(given, "__name__", "The scorer")
    try:
        inspect.signature(function).bind("answer", "expected", "row")
    except TypeError:
        raise Refusal(f"{name} must be a function like scorer(answer, expected, row).") from None
    return Scorer(function, name)


def refuse_both(settings: Settings, scorer: Scorer | None) -> None:
    if scorer and settings.judge:
        raise Refusal("A scorer and a judge both say how to score. Give only one.")


async def rescore(
    store: Store,
    batch_id: str,
    changes: Settings,
    column: str | None = None,
    scorer: Scorer | None = None,
) -> int:
    """Score every answer by the batch's settings with these changes, and by `column` if given.

    Returns how many runs were queued for the judge, whom only a worker can ask.
    """
    refuse_both(changes, scorer)
    before = await store.batches.details(batch_id)
    layout = layout_of(before)
    place = Wanted("The batch's file", expected=column).expected_in(layout.columns)
    column = before.rule.column if place is None else layout.columns[place] or letter_of(place)
    if scorer and before.judge:
        changes = changes.overlaid(Settings.model_validate({"judge": ""}))
    await store.batches.configure(batch_id, changes)
    await store.scores.describe(batch_id, column, scorer.name if scorer else "")
    details, queued = await store.batches.details(batch_id), 0
    async for page in store.runs.all(batch_id):
        if place is not None:
            page = await _expecting(store, batch_id, page, layout, place)
        answered = [(run, question) for run, question in page if run.status == "succeeded"]
        if details.judge:
            queued += await _send_to_judge(store, batch_id, details, answered)
        else:
            await store.scores.set(batch_id, _scores(details, answered, scorer))
    return queued


async def score_again(
    store: Store, batch_id: str, changes: Settings, column: str | None, scorer: Scorer | None = None
) -> int:
    """As `rescore`. If nothing is given, the scores of an earlier scorer stand."""
    details = await store.batches.details(batch_id)
    if not (details.graded or column or scorer or changes.judge):
        raise Refusal(f"{batch_id} has nothing to be scored by. Name a column with --expected.")
    if details.scorer and not (scorer or changes.judge):
        if column or changes.given().keys() & {*SCORING}:
            raise Refusal(f"{batch_id} was scored by {details.scorer}. Give --scorer again too.")
        return 0
    return await rescore(store, batch_id, changes, column, scorer)


async def score_as_asked(
    store: Store, batch_id: str, submission: Submission, scorer: Scorer | None
) -> None:
    """For a file that is run again: a way of scoring that is left out now no longer holds."""
    batch, given = await store.batches.get(batch_id), submission.settings.given()
    ways = {name: given.get(name, "") for name in SCORING if name in given | batch.settings}
    is_by_rule = not (scorer or ways or (await store.batches.details(batch_id)).scorer)
    if not is_by_rule or (submission.graded and batch.done):
        column = submission.expected_column if batch.done else None
        await rescore(store, batch_id, Settings.model_validate(ways), column or None, scorer)


async def _expecting(
    store: Store, batch_id: str, page: list[tuple[Run, Question]], layout: Layout, place: int
) -> list[tuple[Run, Question]]:
    changed: dict[int, Question] = {}
    for run, question in page:
        cell = layout.unpack(Row(question.text, question.cells))[place]
        if (expected := shown(cell).strip() or None) != question.expected:
            changed[run.row] = question._replace(expected=expected)
    await store.scores.expect(batch_id, changed)
    return [(run, changed.get(run.row, question)) for run, question in page]


async def _send_to_judge(
    store: Store, batch_id: str, details: Details, answered: list[tuple[Run, Question]]
) -> int:
    known: list[Scored] = []
    due: list[Run] = []
    judged = await store.scores.judged([run for run, _ in answered])
    for (run, question), key in zip(answered, judged, strict=True):
        case = question.case(details.judge, run.answer or "")
        if not details.is_scored(question):
            known.append(Scored(run.row, None))
        elif key == case.key and run.score is not None:
            known.append(Scored(run.row, run.score, key, run.judge_reason or ""))
        else:
            due.append(run)
    await store.scores.set(batch_id, known)
    return await store.scores.send_to_judge(batch_id, due)


def _scores(
    details: Details, answered: list[tuple[Run, Question]], scorer: Scorer | None
) -> list[Scored]:
    rule, layout = details.rule, layout_of(details)

    def score(run: Run, question: Question) -> bool | float | None:
        if not details.is_scored(question):
            return None
        if not scorer:
            return rule.grade(run.answer, question.expected)
        cells = map(value_of, layout.unpack(Row(question.text, question.cells)))
        answer = (
            fields_in(run.answer) if rule.fields else picked(rule.answer_pattern, run.answer or "")
        )
        if answer is None:
            return 0.0
        row = dict(zip(layout.columns, cells, strict=False))
        return _call(scorer, run.row, answer, rule.expected_part(question.expected), row)

    return [Scored(run.row, score(run, question)) for run, question in answered]


def _call(scorer: Scorer, row: int, *arguments: Any) -> float:
    try:
        score: Any = scorer.function(*arguments)
        score = score.item() if hasattr(score, "item") else score  # numpy's bool is no number.
    except Exception as error:
        problem = f"raised {type(error).__name__}: {mask(str(error))}"
    else:
        if isinstance(score, int | float) and 0 <= score <= 1:
            return float(score)
        problem = f"returned {str(score)[:100]}, and not true, false or a number from 0 to 1"
    raise Refusal(
        f"For row {row}, {scorer.name} {problem}. The answers are kept: mend it, and score again."
    )
