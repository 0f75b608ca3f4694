"""What a sample of a batch says about the cost and time of the whole."""

import asyncio
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ..agent.models.output_limit import CAPPED_OUTPUT_TOKENS
from ..agent.models.prices import Price, price_in
from ..agent.web.addresses import parse, site_of
from ..core.columns import Column, in_order
from ..core.settings import Settings
from ..store import marks
from ..store.accounts import Models
from ..store.errors import Conflict
from ..store.parking.web import gap_at
from ..store.records import Batch, Run
from ..store.store import Store
from .cascade import least_share
from .forecast import Bottleneck, Capacity, ColumnForecast, Forecast, Range
from .scores import intervals
from .starting import last_sample, marks_by_row, sampled_runs
from .terms import TIERS, Call, Terms, calls_of, listed_costs, terms_of, tier_costs

USABLE_SHARE = 0.95
"""The gate stays this far under a limit."""
_TO_ASK = marks.matching(["queued", "running"], ()).replace(marks.INPUTS, "")
_ANSWERED = marks.UNGRADED + marks.CORRECT + marks.INCORRECT
_NOT_ASKED = marks.SKIPPED + marks.NO_INPUT + marks.CANCELLED


async def forecast_from_sample(store: Store, batch: Batch) -> Forecast:
    runs = await sampled_runs(store, batch, await last_sample(store, batch))
    if not runs:
        raise Conflict(f"No sample of {batch.id} has been tried.")
    if not all(run.ended for run in runs):
        raise Conflict("The sample is not done yet.")
    if not any(run.was_asked and (run.tokens or run.answer) for run in runs):
        raise Conflict("The model answered none of the sample, so there is nothing to go by.")
    return await forecast(store, batch, runs)


@dataclass
class _Part:
    """A column, or a plain batch: what its runs in the sample took, and how many others it has."""

    settings: Settings
    runs: Sequence[Run]
    calls: Sequence[Sequence[Call]]
    costs: Sequence[float]
    """Each run's at the batch's tier, or none if that is unknown."""
    tier_costs: dict[str, list[float]]
    done: float
    left: Range
    least: float = 1
    """With a cheap model, the share of those costs that is paid if all of its answers stand."""

    def cost_of(self, runs: Range, tier: str = "") -> Range | None:
        found = _times(self.tier_costs.get(tier, []) if tier else self.costs, runs)
        return found and Range(found.low * self.least, found.high)

    @property
    def whole(self) -> Range:
        return Range(self.done + self.left.low, self.done + self.left.high)

    @property
    def from_the_sample_on(self) -> Range:
        sampled = min(len(self.runs), self.done)
        return Range(sampled + self.left.low, sampled + self.left.high)


async def forecast(
    store: Store, batch: Batch, sample: Sequence[Run], own: Capacity | None = None
) -> Forecast:
    """Some run of the sample must have been asked. `own` stands for workers that are not running
    now. Without it, the fleet's are counted."""
    columns = (await store.batches.details(batch.id)).columns or [Column(name="", ask="")]
    width, rows = len(columns), Counter(await marks_by_row(store, batch))
    tests = [await _tests(store, sample, columns, place) for place in range(width)]
    left = _cells_left(rows, columns, [*map(_share, columns, tests)])
    models, parts = await store.batches.models(batch.id), list[_Part]()
    terms = await terms_of(store, batch, models)
    for place in range(width):
        has_ended = (
            n for row, n in rows.items() if row[place] not in _NOT_ASKED + _TO_ASK + marks.INPUTS
        )
        runs, done = sample[place::width], sum(has_ended)
        parts.append(await _part(store, batch, models, place, runs, done, left[place]))
        _price(parts[-1], terms)
    for part in parts:
        if not part.runs:
            _guess(part, parts, terms)
        elif part.settings.cheap:
            part.least = await least_share(store, part.runs, part.settings, part.whole.high)

    capacity = await _capacity(store, batch, own)
    seconds, bottleneck, capacity = await _time(store, batch, parts, terms, capacity)
    tiers = TIERS if all(part.tier_costs for part in parts if part.whole.high) else ()
    return Forecast(
        tier_costs_usd={
            tier: _sum(part.cost_of(part.whole, tier) for part in parts) for tier in tiers
        },
        tokens=_sum(_times([run.tokens for run in p.runs], p.whole) for p in parts) or Range(0, 0),
        cost_usd=_sum(part.cost_of(part.whole) for part in parts),
        left_usd=_sum(part.cost_of(part.left) for part in parts),
        seconds=seconds,
        bottleneck=bottleneck,
        capacity=capacity,
        waves=_waves(columns, parts),
        rows=sum(number for row, number in rows.items() if row.strip(marks.SKIPPED)),
        columns=[
            ColumnForecast(
                name=name,
                model=part.settings.model,
                asked=sum(held),
                tested=len(held),
                cells_left=part.left,
                cost_usd=part.cost_of(part.whole),
                left_usd=part.cost_of(part.left),
            )
            for name, part, held in zip(batch.columns, parts, tests, strict=False)
        ],
    )


def _times(values: Sequence[float], runs: Range) -> Range | None:
    """The mean, give or take two standard errors and at least a tenth, for so many runs."""
    if not (values and runs.high):
        return None if runs.high else Range(0, 0)
    mean = statistics.fmean(values)
    spread = statistics.stdev(values) if len(values) > 1 else mean
    margin = max(2 * spread / math.sqrt(len(values)), mean / 10)
    return Range(max(mean - margin, 0) * runs.low, (mean + margin) * runs.high)


def _sum(ranges: Iterable[Range | None]) -> Range | None:
    total = Range(0, 0)
    for each in ranges:
        if each is None:
            return None
        total = Range(total.low + each.low, total.high + each.high)
    return total


async def _tests(
    store: Store, sample: Sequence[Run], columns: Sequence[Column], place: int
) -> list[bool]:
    """Whether the column was asked, in each row of the sample where its inputs were answered."""
    found: list[bool] = []
    for start in range(0, len(sample), len(columns)):
        cell, inputs = sample[start + place], (sample[start + at] for at in columns[place].needs)
        if all(run.status == "succeeded" and not run.reason for run in inputs):
            is_known = (
                cell.reason == "skipped" and (await store.runs.with_question(cell.id))[1].is_skipped
            )
            found += [cell.was_asked] * (not is_known)
    return found


def _share(column: Column, held: list[bool]) -> Range:
    """Of the cells whose inputs are answered, how many are asked: a 95% interval."""
    if not column.when and all(held):
        return Range(1, 1)
    return Range(*intervals.of_share([[each] for each in held])) if held else Range(0, 1)


def _cells_left(rows: Counter[str], columns: Sequence[Column], shares: list[Range]) -> list[Range]:
    """How many cells of each column are still to be asked. `rows` counts rows by their marks."""
    left, order = [Range(0, 0) for _ in columns], in_order(columns)
    for row, number in rows.items():
        chances: dict[int, Range] = {}
        for place in order:
            if row[place] == marks.INPUTS:
                inputs = [chances[needed] for needed in columns[place].needs]
                low = max(1 - sum(1 - each.low for each in inputs), 0) * shares[place].low
                high = min((each.high for each in inputs), default=1) * shares[place].high
            else:
                low = high = float(row[place] in _TO_ASK + _ANSWERED)
            chances[place] = Range(low, high)
            if row[place] in _TO_ASK + marks.INPUTS:
                left[place] = Range(
                    left[place].low + number * low, left[place].high + number * high
                )
    return left


async def _part(
    store: Store,
    batch: Batch,
    models: Models,
    place: int,
    sample: Sequence[Run],
    done: float,
    left: Range,
) -> _Part:
    asked = [run for run in sample if run.was_asked]
    settings = models.parts[place]
    if settings.dedupe and not batch.columns:  # A copy is free, and its twin may be any row.
        ended = await store.runs.page(batch.id, 1, 2 * len(asked), ("succeeded", "stopped"))
        asked = [run for run in ended.items if run.tokens] or asked
        share = max(1 - batch.duplicates / max(done + left.high, 1), 0)
        done, left = done * share, Range(left.low * share, left.high * share)
    runs = [run for run in asked if run.tokens] or asked
    calls = await asyncio.gather(*(calls_of(store, run, models) for run in runs))
    known = [run.cost_usd - run.lost_usd for run in runs if run.cost_usd is not None]
    return _Part(settings, runs, calls, known * (len(known) == len(runs)), {}, done, left)


def _price(part: _Part, terms: Mapping[str, Terms]) -> None:
    """At each tier, if its model is at the listed price."""
    if part.costs and not part.settings.price_for(part.settings.model):
        part.tier_costs = tier_costs(terms, part.calls)
        for by_run in filter(None, part.tier_costs.values()):  # No tier lowers a search's fee.
            by_run[:] = [usd + run.search_usd for usd, run in zip(by_run, part.runs, strict=True)]
        part.costs = part.tier_costs.get(part.settings.tier) or part.costs


def _guess(part: _Part, parts: Sequence[_Part], terms: Mapping[str, Terms]) -> None:
    """A column that the sample never asked is taken to use what its longest run did."""
    tried = (pair for each in parts for pair in zip(each.runs, each.calls, strict=True))
    run, calls = max(tried, key=lambda pair: pair[0].tokens)
    model = part.settings.model
    name, market, *_ = terms[model]
    replies = [call.reply.model_copy(update={"model": name, "purpose": "turn"}) for call in calls]
    part.runs, part.calls = [run], [[Call(model, reply) for reply in replies]]
    if own := part.settings.price_for(model):
        part.costs = [sum(Price.flat(*own).of(r.input_tokens, r.output_tokens) for r in replies)]
    elif price_in(market, name):
        part.tier_costs = listed_costs(terms, part.calls)
        part.costs = part.tier_costs[part.settings.tier] or part.tier_costs["standard"]


async def _time(
    store: Store,
    batch: Batch,
    parts: Sequence[_Part],
    terms: Mapping[str, Terms],
    capacity: Capacity,
) -> tuple[Range, Bottleneck, Capacity]:
    """The models share the slots, and each has its own limits. Returns those of the slowest."""

    def need(values_of: Callable[[_Part], list[float]]) -> Range:
        return _sum(_times(values_of(p), p.from_the_sample_on) for p in parts) or Range(0, 0)

    def calls(model: str, part: _Part) -> list[float]:
        return [sum(call.model == model for call in run) for run in part.calls]

    def tokens(model: str, part: _Part) -> list[float]:
        """Providers count a call as the larger of its tokens and its output limit."""
        limit = part.settings.max_output_tokens or usual_limit
        replies = ((call.reply for call in run if call.model == model) for run in part.calls)
        return [sum(max(reply.tokens, limit) for reply in each) for each in replies]

    usual_limit, slots = await _output_limit(store, batch), capacity.concurrency
    busy = need(lambda part: [run.seconds for run in part.runs])
    needs: list[tuple[Range, float, Bottleneck, Capacity]] = []
    for model, (*_, rpm, tpm) in terms.items():
        own = Capacity(slots, _lowest(rpm, capacity.rpm), _lowest(tpm, capacity.tpm))
        needs.append((busy, slots, "concurrency", own))
        if own.rpm:
            needs.append((need(partial(calls, model)), _usable(own.rpm), "rpm", own))
        if own.tpm:
            needs.append((need(partial(tokens, model)), _usable(own.tpm), "tpm", own))
    for site, pages in _shared_sites(parts).items():
        if gap_s := await gap_at(store.link, batch.id, site):
            asked = need(lambda part, pages=pages: [pages[run.id] for run in part.runs])
            needs.append((asked, 1 / gap_s, "site", capacity))
    needed, per_s, bottleneck, own = max(needs, key=lambda each: each[0].high / each[1])
    longest = max(run.seconds for part in parts for run in part.runs)
    return Range(*(max(each / per_s, longest) for each in needed)), bottleneck, own


def _shared_sites(parts: Sequence[_Part]) -> dict[str, Counter[str]]:
    """The sites at which several runs read pages of their own, and how many each of them did."""
    readers = {source: run.id for part in parts for run in part.runs for source in run.sources}
    sites = defaultdict[str, Counter[str]](Counter)
    for source, reader in readers.items():
        with suppress(ValueError):
            if " " not in source:  # As there is in a snippet's name.
                sites[site_of(parse(source))][reader] += 1
    return {site: pages for site, pages in sites.items() if len(pages) > 1}


def _waves(columns: Sequence[Column], parts: Sequence[_Part]) -> int:
    until: dict[int, int] = {}
    for place in in_order(columns):
        before = max((until[needed] for needed in columns[place].needs), default=0)
        turns = max(run.iterations for run in parts[place].runs)
        # The strong model's half of them comes twice: for the sample, and for the rest.
        until[place] = before + turns + (turns // 2 if parts[place].least < 1 else 0)
    return max(until.values())


async def _output_limit(store: Store, batch: Batch) -> int:
    """The batch's, or its agent's, or that of a cap, or 0."""
    given = [batch.settings, *(agent.settings for agent in await store.agents_for(batch))]
    own = 0 if batch.max_cost is None else CAPPED_OUTPUT_TOKENS
    return next(filter(None, (each.get("max_output_tokens") for each in given)), own)


def _usable(per_minute: int) -> float:
    return per_minute * USABLE_SHARE / 60


async def _capacity(store: Store, batch: Batch, own: Capacity | None) -> Capacity:
    """With the limits that the user has set, which hold for each model."""
    fleet = [] if own else await store.workers_for(batch)
    each = [own] if own else [Capacity(w.concurrency, w.rpm or 0, w.tpm or 0) for w in fleet]
    return Capacity(
        max(sum(one.concurrency for one in each), 1),
        _lowest(*(one.rpm for one in each)),
        _lowest(*(one.tpm for one in each)),
    )


def _lowest(*limits: int | None) -> int:
    return min(filter(None, limits), default=0)
