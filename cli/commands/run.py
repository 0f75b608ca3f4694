"""`askq run`: find or make the file's batch, stay with it, and write the answers."""

import time
from pathlib import Path

from ...actions import estimate, room
from ...actions.export import write_answers
from ...actions.reuse import Choice
from ...agent.transcript import dollars
from ...local.file_batch import batch_for
from ...local.own_worker import OwnWorker
from ...local.session import Session
from ...sheets import Sheet, check_output
from ...store.records import Batch
from ...store.room.gauges import size
from .. import option_values
from ..exit_codes import Exit
from ..follow_batch import follow
from ..options import Columns, Limits, Place, Recipe, Work
from ..session import command, session
from ..summary import duplicates, summary
from ..terminal import count, duration, show, tell
from . import sampling

_REPLACED = {"fresh": "--fresh was given", "recipe": "The agent, model or prompt has changed"}


async def run(
    file: str,
    given_out: Path | None,
    columns: Columns,
    recipe: Recipe,
    limits: Limits,
    work: Work,
    place: Place,
    keep_days: float | None,
    sample: int | None,
    fresh: bool,
) -> Exit:
    submission = option_values.submission(recipe, limits, keep_days, file, columns)
    sheet = option_values.sheet(file, columns)
    out = _checked_out(file, given_out, sheet)
    own, made_of = option_values.own_worker(work, place, submission)
    async with (
        session(place, starts_work=True) as here,
        batch_for(here, sheet, submission, own, made_of, out, fresh=fresh) as choice,
    ):
        _introduce(here, choice, out)
        return await _answer(here, choice, own, out, sample)


def _checked_out(file: str, given_out: Path | None, sheet: Sheet) -> Path:
    source = None if file == "-" else Path(file)
    ending = f"answers.{sheet.layout.format}"
    out = given_out or (source.with_suffix(f".{ending}") if source else Path(ending))
    check_output(out, source)
    return out


def _introduce(here: Session, choice: Choice, out: Path) -> None:
    batch = choice.batch
    if replaced := choice.replaced:
        tell(
            f"{_REPLACED[replaced.cause]}, so this is"
            f" {'an earlier' if choice.is_resumed else 'a new'} batch, whose answers will replace"
            f" those in {out}. To get those back:"
            f" {command(here, f'results {replaced.batch_id} -o FILE')}"
        )
    kept = f", {batch.done:,} of them already answered" if batch.done else ""
    tell(f"{batch.id}: {count(batch.total, 'question')}{kept}.{duplicates(batch)}")
    if batch.removed_usd:
        tell(
            f"Its spend includes {dollars(batch.removed_usd)} for rows that were since changed or"
            " removed. --fresh starts again from nothing."
        )


async def _answer(
    here: Session, choice: Choice, own: OwnWorker | None, out: Path, sample: int | None
) -> Exit:
    store, before, started = here.store, choice.batch, time.monotonic()
    rows = await estimate.start_sample(store, before, sample) if sample else []
    if not rows:
        await store.batches.resume(before.id)
    batch, code = await follow(here, before.id, own)
    await write_answers(store, batch.id, out)
    runs = await estimate.sampled_runs(store, batch, rows)
    is_sample = bool(runs) and all(run.ended for run in runs)
    if is_sample:
        forecast = await estimate.forecast(store, batch, runs, own and own.capacity)
        show(sampling.answers(runs))
        show(sampling.projection(forecast, batch, len(runs)))
        if memory := await room.forecast_memory(store, batch, runs):
            show(_memory(memory))
        code = Exit.OK if all(run.status == "succeeded" for run in runs) else Exit.SOME_FAILED
    show(await summary(here, batch))
    if before.done:
        show(_savings(before, batch, "unfinished" if choice.is_resumed else "new or changed"))
    if not batch.ended and (is_sample or code == Exit.INTERRUPTED):
        show(f"Or run the same command again{' without --sample' * is_sample}.")
    show(f"Wrote {out} in {duration(time.monotonic() - started)}.")
    return code


def _memory(forecast: room.MemoryForecast) -> str:
    line = f"  memory  about {size(forecast.needed_bytes)} more in Redis"
    if not (gauge := forecast.lacking):
        return line
    return (
        f"{line}. That will not fit: {gauge.resource} runs low after"
        f" {size(max(gauge.spare_bytes, 0))}, and the batch would pause."
        f" {gauge.remedy}, or give --keep-logs failed"
    )


def _savings(before: Batch, after: Batch, others: str) -> str:
    kept, left = f"Kept {count(before.done, 'earlier answer')}", before.total - before.done
    if not left:
        return f"{kept}, and paid nothing."
    paid = None if after.cost_usd is None else after.cost_usd - (before.cost_usd or 0)
    answered = count(after.done - before.done, f"{others} question")
    return f"{kept}, and paid only for {answered} ({dollars(paid)})."
