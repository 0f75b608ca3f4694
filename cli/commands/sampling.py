"""`--sample`: its answers and its forecast, in words."""

from collections.abc import Sequence

from ...actions.estimate import Forecast
from ...agent.transcript import dollars
from ...store.records import Batch, Run
from ..terminal import clip, count, duration, table

_BOTTLENECKS = {
    "concurrency": "--concurrency ({:,} at once)",
    "rpm": "{:,} requests a minute",
    "tpm": "{:,} tokens a minute",
}


def answers(runs: Sequence[Run]) -> str:
    rows = [
        [str(run.row), clip(run.question, 40), clip(run.answer or "", 60), run.reason or run.status]
        for run in runs
    ]
    return table([["row", "question", "answer", "status"], *rows])


def projection(forecast: Forecast, batch: Batch, sampled: int) -> str:
    lines = [f"Projected for all {count(batch.total, 'row')}, from these {sampled:,}:"]
    if cost := forecast.cost_usd:
        lines.append(f"  cost  {dollars(cost.low)} to {dollars(cost.high)}")
        if batch.max_cost is not None and cost.high > batch.max_cost:
            lines[-1] += f". The cap of {dollars(batch.max_cost)} may pause it before the end"
    else:
        low, high = forecast.tokens
        lines.append(f"  cost  unknown (give --price): {low:,.0f} to {high:,.0f} tokens")
    limit = _BOTTLENECKS[forecast.bottleneck].format(
        getattr(forecast.capacity, forecast.bottleneck)
    )
    soonest, latest = map(duration, forecast.seconds)
    lines.append(f"  time  {soonest} to {latest}. The limit that binds is {limit}")
    return "\n".join(lines)
