"""Trying a sample of a batch, and what it says about the cost and time of the whole."""

import asyncio
import math
import statistics
from collections.abc import Sequence

from ..agent.models.output_limit import CAPPED_OUTPUT_TOKENS
from ..agent.models.prices import price_in
from ..agent.models.provider import find_provider
from ..agent.steps import Reply
from ..store.errors import Conflict
from ..store.ids import run_id
from ..store.records import AgentInfo, Batch, Run
from ..store.store import Store
from .forecast import Bottleneck, Capacity, Forecast, Pricing, Range

USABLE_SHARE = 0.95
"""The gate stays this far under a limit."""
MOST_STEPS = 10_000
TIERS = ("standard", "flex", "batch")


async def start(store: Store, batch: Batch, size: int | None) -> list[int]:
    """Let the batch run or, with `size`, only so many rows from all over it. Returns those."""
    if not size:
        await store.batches.resume(batch.id)
        return []
    await store.batches.sample(batch.id, rows := sample_rows(batch.total, size))
    return rows


def sample_rows(total: int, size: int) -> list[int]:
    size = min(size, total)
    return [int((place + 0.5) * total / size) + 1 for place in range(size)]


async def forecast_from_sample(store: Store, batch: Batch) -> Forecast:
    runs = await sampled_runs(store, batch, sample_rows(batch.total, batch.sample))
    if not runs:
        raise Conflict(f"No sample of {batch.id} has been tried.")
    if not all(run.ended for run in runs):
        raise Conflict("The sample is not done yet.")
    if not (
        paid := [run for run in runs if run.status != "cancelled" and (run.tokens or run.answer)]
    ):
        raise Conflict("The model answered none of the sample, so there is nothing to go by.")
    return await forecast(store, batch, paid)


def pricing(agent: AgentInfo | None, model: str | None) -> Pricing:
    """As the agent's worker will find it, before anything is submitted."""
    if not agent or agent.market is None:
        return Pricing(known=None)
    if "price" in agent.settings:
        return Pricing(known=True, source="Costs are at the price that the agent was given.")
    price = price_in(agent.market, model or agent.model)
    return Pricing(known=bool(price), source=price.source if price else "")


async def sampled_runs(store: Store, batch: Batch, rows: Sequence[int]) -> list[Run]:
    return await asyncio.gather(*(store.runs.get(run_id(batch.id, row)) for row in rows))


async def forecast(
    store: Store, batch: Batch, runs: Sequence[Run], own: Capacity | None = None
) -> Forecast:
    """`own` stands for workers that are not running now. Without it, the fleet's are counted."""
    total = batch.total
    if batch.settings.get("dedupe"):  # A copy costs nothing, and its twin may be any row.
        ended = await store.runs.page(batch.id, 1, 2 * len(runs), ("succeeded", "stopped"))
        runs, total = [run for run in ended.items if run.tokens] or runs, total - batch.duplicates

    def whole(values: Sequence[float]) -> Range:
        """The mean, give or take two standard errors and at least a tenth."""
        mean = statistics.fmean(values)
        spread = statistics.stdev(values) if len(values) > 1 else mean
        margin = max(2 * spread / math.sqrt(len(values)), mean / 10)
        return Range(max(mean - margin, 0) * total, (mean + margin) * total)

    capacity = await _capacity(store, batch, own)
    needs: dict[Bottleneck, tuple[Range, float]] = {}
    needs["concurrency"] = whole([run.seconds for run in runs]), capacity.concurrency
    calls = await asyncio.gather(*(_replies_of(store, run) for run in runs))
    if capacity.rpm:
        needs["rpm"] = whole([len(each) for each in calls]), _usable(capacity.rpm)
    if capacity.tpm:  # Providers count a call as the larger of its tokens and its output limit.
        limit = await _output_limit(store, batch)
        counted = [sum(max(reply.tokens, limit) for reply in each) for each in calls]
        needs["tpm"] = whole(counted), _usable(capacity.tpm)
    bottleneck = max(needs, key=lambda name: needs[name][0].high / needs[name][1])
    (need, per_s), longest = needs[bottleneck], max(run.seconds for run in runs)
    costs = [run.cost_usd - run.lost_usd for run in runs if run.cost_usd is not None]
    tiers = await _tier_costs(store, batch, calls)
    at_own_tier = tiers.get(batch.settings.get("tier", "standard")) or costs
    return Forecast(
        tier_costs_usd={tier: whole(each) if each else None for tier, each in tiers.items()},
        tokens=whole([run.tokens for run in runs]),
        cost_usd=whole(at_own_tier) if len(costs) == len(runs) else None,
        seconds=Range(*(max(each / per_s, longest) for each in need)),
        bottleneck=bottleneck,
        capacity=capacity,
        waves=max(run.iterations for run in runs),
    )


async def _replies_of(store: Store, run: Run) -> list[Reply]:
    """Without probes, which the other rows will not need."""
    steps = (await store.runs.steps(run.id, limit=MOST_STEPS)).items
    return [step for step in steps if isinstance(step, Reply) and step.purpose != "probe"]


async def _output_limit(store: Store, batch: Batch) -> int:
    """The batch's, or its agent's, or that of a cap, or 0."""
    given = [batch.settings, *(agent.settings for agent in await store.agents_for(batch))]
    own = 0 if batch.max_cost is None else CAPPED_OUTPUT_TOKENS
    return next(filter(None, (each.get("max_output_tokens") for each in given)), own)


def _usable(per_minute: int) -> float:
    return per_minute * USABLE_SHARE / 60


async def _capacity(store: Store, batch: Batch, own: Capacity | None) -> Capacity:
    fleet = [] if own else await store.workers_for(batch)
    each = [own] if own else [Capacity(w.concurrency, w.rpm or 0, w.tpm or 0) for w in fleet]
    rpm, tpm = await store.fleet.known_limits((await store.batches.details(batch.id)).gate)
    return Capacity(
        max(sum(one.concurrency for one in each), 1),
        min(filter(None, [rpm, *(one.rpm for one in each)]), default=0),
        min(filter(None, [tpm, *(one.tpm for one in each)]), default=0),
    )


async def _tier_costs(
    store: Store, batch: Batch, calls: Sequence[Sequence[Reply]]
) -> dict[str, list[float]]:
    """Each run's cost, or none for a tier with no listed price.

    Empty unless the price list explains the sample's own cost: it may be at a price of the
    user's or the provider's own.
    """
    replies = [reply for each in calls for reply in each]
    if not all(calls) or "price" in batch.settings:
        return {}
    told = [agent.market for agent in await store.agents_for(batch) if agent.market is not None]
    market = told[0] if told else find_provider().market

    def cost(reply: Reply, tier: str) -> float | None:
        price = price_in(market, reply.model, tier)
        cached = reply.cached_tokens, reply.cache_write_tokens
        return price.of(reply.input_tokens, reply.output_tokens, *cached) if price else None

    def run_cost(replies: Sequence[Reply], tier: str) -> float:
        """Only turns go at a cheaper tier."""
        return sum(cost(r, tier if r.purpose == "turn" else "standard") or 0 for r in replies)

    if any(r.cost_usd is None or r.cost_usd != cost(r, r.tier or "standard") for r in replies):
        return {}
    costs = {tier: [run_cost(each, tier) for each in calls] for tier in TIERS}
    return {t: [] if t != "standard" and c == costs["standard"] else c for t, c in costs.items()}
