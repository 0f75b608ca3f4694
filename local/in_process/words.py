"""How a batch stands, for someone who has called `run`."""

from ...agent.transcript import dollars, whole_spend
from ...core.words import worded
from ...jobs.advice import Remedy, advise
from ...jobs.forecast import Forecast
from ...jobs.scores.report import report
from ...store.records import Batch
from ...store.store import Store


async def outcome_lines(store: Store, batch: Batch) -> list[str]:
    counts = ", ".join(f"{number:,} {status}" for status, number in batch.counts.items() if number)
    lines = [f"{batch.id}: {counts}. {whole_spend(batch.known_usd, batch.lost_usd)}.", *batch.notes]
    if batch.removed_usd:
        lines.append(f"Of that, {dollars(batch.removed_usd)} was for rows of earlier calls.")
    if (await store.batches.details(batch.id)).graded:
        score = await report(store, batch.id)
        if score.interval:
            lines += [f"{score.measure}: {score.figure()}.", *score.notes]
        if pair := score.example:
            lines.append(
                f"None is correct: {pair.answer!r:.150} was compared with {pair.expected!r:.150}."
            )
    for each in (await advise(store, batch)).failures:
        again = f" To go on: retry=True{_keyword(each.remedy)}" * each.retryable
        error = worded(each.example.error or "")
        lines.append(f"{each.count:,} {each.reason}: {error[:200]}{again}")
    if errors := batch.runs_with_tool_errors:
        lines.append(f"{errors:,} met tool errors. To go back to before them: retry='tool_errors'")
    return lines


async def why_paused(store: Store, batch: Batch) -> str:
    advice = await advise(store, batch)
    said = " ".join(filter(None, [advice.pause, batch.message]))
    again = f"To go on, call run again{_keyword(advice.remedy)}"
    return f"{batch.id} is paused ({batch.reason}). {said} {again}"


def forecast_line(forecast: Forecast) -> str:
    cost = " to ".join(map(dollars, forecast.cost_usd)) if forecast.cost_usd else "an unknown sum"
    soonest, latest = (seconds / 60 for seconds in forecast.seconds)
    return f"All rows would cost {cost}, and take {soonest:,.1f} to {latest:,.1f} minutes."


def _keyword(remedy: Remedy | None) -> str:
    return f", with {remedy.setting}={remedy.value:.10g}" if remedy and remedy.value else ""
