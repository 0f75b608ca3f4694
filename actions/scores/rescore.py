"""Scoring the answers that a batch has, without asking any question again."""

from ...agent.settings import Settings
from ...sheets import Layout, Row
from ...sheets.cells import letter_of, shown
from ...sheets.columns import Wanted
from ...store.details import Details
from ...store.questions import Question
from ...store.records import Run
from ...store.review.scores import Scored
from ...store.store import Store
from ...store.submitting import Submission
from ..errors import Refusal
from ..export import layout_of
from .scorer import Scorer, Scoring

SCORING = ("expected_pattern", "answer_pattern", "judge")
"""The settings that change no answer, only its score."""

Rows = list[tuple[Run, Question]]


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
    given = {name: value for name, value in changes.given().items() if name in SCORING}
    judge = given.pop("judge", before.judge)
    rule = before.rule._replace(column=column, **given)
    details = before._replace(rule=rule, judge=judge, scorer=scorer.name if scorer else "")
    scores = Scoring(details, scorer)
    if scorer:
        await _try_out(store, batch_id, scores, place)

    await store.batches.configure(batch_id, changes)
    await store.scores.describe(batch_id, column, details.scorer)
    queued = 0
    async for page in store.runs.all(batch_id):
        await store.scores.expect(batch_id, changed := _expecting(page, layout, place))
        if judge:
            queued += await _send_to_judge(store, batch_id, details, _answered(page, changed))
        else:
            await store.scores.set(batch_id, scores.of(_answered(page, changed)))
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


async def _try_out(store: Store, batch_id: str, scores: Scoring, place: int | None) -> None:
    """A scorer meets every answer before anything is stored, so one that raises changes nothing."""
    try:
        async for page in store.runs.all(batch_id):
            scores.of(_answered(page, _expecting(page, scores.layout, place)))
    except Refusal:
        # `askq run` names its scorer before there is an answer, so that workers mark none.
        before = await store.batches.details(batch_id)
        if before.scorer and not (await store.batches.get(batch_id)).graded:
            await store.scores.describe(batch_id, before.rule.column, "")
        raise


def _expecting(page: Rows, layout: Layout, place: int | None) -> dict[int, Question]:
    """The rows for which the column at `place` holds another expected answer."""
    changed: dict[int, Question] = {}
    if place is None:
        return changed
    for run, question in page:
        cell = layout.unpack(Row(question.text, question.cells))[place]
        if (expected := shown(cell).strip() or None) != question.expected:
            changed[run.row] = question._replace(expected=expected)
    return changed


def _answered(page: Rows, changed: dict[int, Question]) -> Rows:
    return [(run, changed.get(run.row, asked)) for run, asked in page if run.status == "succeeded"]


async def _send_to_judge(store: Store, batch_id: str, details: Details, answered: Rows) -> int:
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
