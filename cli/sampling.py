"""`--sample`: which rows are tried, and what they say about the whole batch."""

import asyncio
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from ..agent.transcript import dollars
from ..local.own_worker import Origin
from ..local.session import Session
from ..store.ids import run_id
from ..store.records import Batch, Run
from .terminal import clip, count, duration, table

USABLE_SHARE = 0.95
"""The gate stays this far under a limit."""


class Range(NamedTuple):
    low: float
    high: float


def spread(size: int, total: int) -> list[int]:
    return sorted({int((place + 0.5) * total / size) + 1 for place in range(size)})


async def sampled_runs(here: Session, batch: Batch, rows: Sequence[int]) -> list[Run]:
    return await asyncio.gather(*(here.store.runs.get(run_id(batch.id, row)) for row in rows))


def shown(runs: Sequence[Run]) -> str:
    rows = [
        [str(run.row), clip(run.question, 40), clip(run.answer or "", 60), run.reason or run.status]
        for run in runs
    ]
    return table([["row", "question", "answer", "status"], *rows])


async def projection(here: Session, batch: Batch, origin: Origin | None, runs: list[Run]) -> str:
    def whole(values: Sequence[float]) -> Range:
        """For the whole batch: the mean, give or take two standard errors and at least a tenth."""
        mean = statistics.fmean(values)
        spread = statistics.stdev(values) if len(values) > 1 else mean
        margin = max(2 * spread / math.sqrt(len(values)), mean / 10)
        return Range(max(mean - margin, 0) * batch.total, (mean + margin) * batch.total)

    slots, rpm, tpm = await _capacity(here, batch, origin)
    output_limit = batch.settings.get("max_output_tokens", 0)
    needs: dict[str, tuple[Range, float]] = {}
    needs[f"--concurrency ({slots:,} at once)"] = whole([r.seconds for r in runs]), slots
    if rpm:
        needs[f"{rpm:,} requests a minute"] = whole([r.iterations for r in runs]), _usable(rpm)
    if tpm:
        tokens = whole([max(r.tokens, r.iterations * output_limit) for r in runs])
        needs[f"{tpm:,} tokens a minute"] = tokens, _usable(tpm)
    limit, (need, per_s) = max(needs.items(), key=lambda each: each[1][0].high / each[1][1])
    longest = max(run.seconds for run in runs)
    low_s, high_s = (duration(max(each / per_s, longest)) for each in need)

    lines = [f"Projected for all {count(batch.total, 'row')}, from these {len(runs):,}:"]
    if any(run.cost_usd is None for run in runs):
        tokens = whole([run.tokens for run in runs])
        lines.append(
            f"  cost  unknown (give --price): {tokens.low:,.0f} to {tokens.high:,.0f} tokens"
        )
    else:
        cost = whole([run.cost_usd or 0 for run in runs])
        lines.append(f"  cost  {dollars(cost.low)} to {dollars(cost.high)}")
        if batch.max_cost is not None and cost.high > batch.max_cost:
            lines[-1] += f". The cap of {dollars(batch.max_cost)} may pause it before the end"
    lines.append(f"  time  {low_s} to {high_s}. The limit that binds is {limit}")
    return "\n".join(lines)


def _usable(per_minute: int) -> float:
    return per_minute * USABLE_SHARE / 60


async def _capacity(here: Session, batch: Batch, origin: Origin | None) -> tuple[int, int, int]:
    """The runs at once, and the requests and tokens a minute or 0."""
    store = here.store
    workers = [origin.worker] if origin else await store.workers_for(batch)
    slots = sum(w.concurrency for w in workers) * (origin.worker.processes if origin else 1)
    rpm, tpm = await store.fleet.stated_limits((await store.batches.details(batch.id)).gate)
    return (
        max(slots, 1),
        min(filter(None, [rpm, *(w.rpm for w in workers)]), default=0),
        min(filter(None, [tpm, *(w.tpm for w in workers)]), default=0),
    )
