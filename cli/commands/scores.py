"""`askq score` and `askq compare`."""

import os

from ...agent.transcript import dollars, whole_spend
from ...core.errors import Refusal
from ...core.own_prices import BARE, as_setting, by_model
from ...core.settings import Settings
from ...core.words import count
from ...jobs import steer
from ...jobs.scores.compare import compare as compared
from ...jobs.scores.records import Comparison, Side
from ...jobs.scores.report import report
from ...jobs.scores.rescore import score_again
from ...jobs.scores.scorer import scorer_from
from ...local.own_worker import revived
from .. import option_values
from ..options import Place, Scoring
from ..session import command, session
from ..summary import score_lines
from ..terminal import Exit, clip, duration, show, table, tell
from .steering import answer, read_out, update_out

CHANGES_SHOWN = 20


async def score(
    id: str, column: str | None, scoring: Scoring, scorer: str | None, as_json: bool, place: Place
) -> Exit | None:
    changes, own_scorer = option_values.settings(scoring), scorer and scorer_from(scorer)
    prices = by_model(changes.price)
    is_for_new_batches = scoring.declared["price"] == [os.environ.get("ASKQ_PRICE")]
    if prices.pop(BARE, None) and not is_for_new_batches:
        raise Refusal("--price must say whose it is here, as in MODEL=0.75,4.50.")
    changes.price = as_setting(prices)
    async with session(place) as here:
        store, id = here.store, steer.whole_batch(id, "scored")
        await read_out(here, id)
        if queued := await score_again(
            store, id, changes, scoring.expected, own_scorer or None, column
        ):
            tell(f"The judge is asked about {count(queued, 'answer')}.")
            batch = await store.batches.get(id)
            async with revived(here, batch, {}, Settings()) as own:
                if own and batch.status == "running":
                    return await answer(here, id, own)
            if batch.status == "paused":
                tell(f"The batch is paused. To go on: {command(here, f'resume {id}')}")
            return tell(f"For the score, when that is done: {command(here, f'score {id}')}")
        found = await report(store, id, column)
        if as_json:
            return show(found.model_dump_json())
        show("\n".join(score_lines(found, in_full=True)) or "No run has ended yet.")
        return await update_out(here, id)


async def compare(a: str, b: str, column: str | None, as_json: bool, place: Place) -> None:
    async with session(place) as here:
        ids = [steer.whole_batch(each, "compared") for each in (a, b)]
        found = await compared(here.store, ids[0], ids[1], column)
        show(found.model_dump_json() if as_json else _described(found))


def _described(found: Comparison) -> str:
    measures = {side.score.measure.lower() for side in (found.a, found.b) if side.score.expected}
    measure = "score" if len(measures) > 1 else min(measures, default="accuracy")
    names = ["", "batch", "model", "runs done", measure, "cost", "time", "time a run"]
    columns = [names, ["A", *_figures(found.a)], ["B", *_figures(found.b)]]
    lines = [table([[*row] for row in zip(*columns, strict=True)]), "", _verdict(found)]
    lines += found.notes
    rows = [
        [
            str((each.a.row - 1) // (len(found.a.batch.columns) or 1) + 1),
            clip(each.a.question, 40),
            clip(each.expected or "", 20),
            *(clip(run.answer or f"[{run.reason}]", 25) for run in (each.a, each.b)),
            "" if not each.difference else "B" if each.difference > 0 else "A",
        ]
        for each in found.changes[:CHANGES_SHOWN]
    ]
    if rows:
        lines.append(table([["row", "question", "expected", "A", "B", "better"], *rows]))
    if more := found.changed - len(rows):
        lines.append(f"and {more:,} more. --json gives the first {len(found.changes):,}.")
    return "\n".join(lines)


def _figures(side: Side) -> list[str]:
    batch, column = side.batch, side.score.column
    known_usd = batch.known_usd and max(batch.known_usd - batch.removed_usd, 0)
    return [
        f"{batch.id} {clip(batch.name, 20)}" + (f", column {column}" if column else ""),
        side.model or f"as the agent `{batch.agent}` sets it",
        f"{batch.done:,} of {batch.total:,}" + " in all columns" * bool(column),
        side.score.figure(),
        dollars(side.column_usd) if column else whole_spend(known_usd, batch.lost_usd),
        "" if batch.seconds is None else duration(batch.seconds),
        duration(side.seconds_per_run),
    ]


def _verdict(found: Comparison) -> str:
    if found.difference is None:
        return f"Of {count(found.paired, 'row')} in common, {found.changed:,} have another answer."
    said = (
        f"B less A, on {count(found.scored, 'row')} in common: {found.difference * 100:+.1f} points"
    )
    if found.interval:
        low, high = found.interval
        said += f" (95% interval {low * 100:+.1f} to {high * 100:+.1f})"
        said += ", which could be chance" * (low <= 0 <= high)
    return f"{said}. B is better on {found.better:,}, and worse on {found.worse:,}."
