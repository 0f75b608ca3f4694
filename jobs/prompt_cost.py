"""The least that a batch will cost: the prompts of the rows that it has yet to ask."""

import asyncio
import random
import statistics
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ..agent import Agent, calculate, get_current_date
from ..agent.drafting import price_ratio
from ..agent.models.attachments import text_size
from ..agent.models.prices import Price
from ..agent.plan import Plan
from ..core.columns import Column, in_order, settings_of_each
from ..core.settings import Settings
from ..scoring.cascade import most_saved
from ..store import marks
from ..store.fleet import as_one
from ..store.ids import run_id
from ..store.questions import Question
from ..store.records import Batch
from ..store.store import Store
from .terms import price_with

BYTES_PER_TOKEN = 4
MOST_ROWS_READ, PAGE = 3000, 100


class PromptCost(NamedTuple):
    rows: int
    usd: float


class _Terms(NamedTuple):
    price: Price | None
    cheap: Price | None
    shared_bytes: int


async def prompt_cost(
    store: Store, batch: Batch, plans: Sequence[Plan], only: Collection[int] = ()
) -> PromptCost | None:
    """None if there is no price. Without the `plans` of a command's own worker, the fleet's."""
    whole = Settings.model_validate(batch.settings)
    columns = (await store.batches.details(batch.id)).columns
    own = settings_of_each(columns, whole)
    terms = [*map(_of, plans)] or [await _of_fleet(store, batch, each) for each in own]
    if not any(each.price or each.cheap for each in terms):
        return None
    length = batch.total // len(own)
    shares = [
        await asyncio.to_thread(_shares, each, settings, length, is_trial=bool(only))
        for each, settings in zip(terms, own, strict=True)
    ]
    rows = await store.runs.queued_rows(batch.id, without_duplicates=whole.dedupe)
    rows += await _sure_to_follow(store, batch, columns) if columns else []
    rows = [*{*only}.intersection(rows)] if only else rows

    async def cost(row: int) -> float:
        """0 for a row that is only to be finished or judged."""
        run, question = await store.runs.with_question(run_id(batch.id, row))
        if run.tokens or run.answer:
            return 0
        place = (row - 1) % len(own)
        texts = [
            question.text or "".join(question.parts[::2]),
            *(text for _, text in question.messages),
        ]
        size = sum(len(text.encode(errors="replace")) for text in texts)
        size += terms[place].shared_bytes + _least_bytes_of_files(question, own[place])
        tokens = size // BYTES_PER_TOKEN
        return sum(share * price.of(tokens, 0) for share, price in shares[place] if price)

    read = random.Random(0).sample(rows, min(len(rows), MOST_ROWS_READ))
    costs: list[float] = []
    for start in range(0, len(read), PAGE):
        costs += await asyncio.gather(*map(cost, read[start : start + PAGE]))
    if not any(costs):
        return PromptCost(0, 0)
    asked = round(len(rows) * statistics.fmean(map(bool, costs)))
    return PromptCost(asked, len(rows) * statistics.fmean(costs))


def _shares(
    terms: _Terms, settings: Settings, rows: int, *, is_trial: bool
) -> list[tuple[float, Price | None]]:
    """The least share of a column's rows that is asked at each price."""
    ratio = price_ratio(terms.cheap, terms.price) or 0
    if not settings.cheap or most_saved(rows, settings.agree, ratio) <= 0:
        return [(1, terms.price)]
    sampled = 1 if is_trial else 1 - most_saved(rows, settings.agree, 0, settings.tier)
    return [(1, terms.cheap), (sampled, terms.price)]


async def _sure_to_follow(store: Store, batch: Batch, columns: Sequence[Column]) -> list[int]:
    """The cells that wait for others, and that no condition can yet leave empty."""
    letters, width, order = await store.cells.marks(batch.id), len(columns), in_order(columns)
    sure, lacking = set[int](), marks.INPUTS + marks.SKIPPED + marks.matching(marks.RETRYABLE, ())
    for first in range(0, len(letters), width):
        for place in order:
            inputs = (first + needed for needed in columns[place].needs)
            is_open = letters[first + place] == marks.INPUTS and not columns[place].when
            if is_open and all(at in sure or letters[at] not in lacking for at in inputs):
                sure.add(first + place)
    return sorted(at + 1 for at in sure)


def _least_bytes_of_files(question: Question, settings: Settings) -> int:
    """A document may go as its text, and a long one is only searched."""
    files, readings = question.attachments, question.readings
    text = text_size(files, readings)
    pairs = zip_longest(files, readings)
    others = sum(file.most_tokens for file, reading in pairs if not (reading and reading.digest))
    return others + text * (text <= settings.token_budget)


def _of(plan: Plan) -> _Terms:
    cheap, tier = plan.others.get(plan.settings.cheap or ""), _tier(plan.settings)
    return _Terms(plan.model.price(tier), cheap and cheap.price(tier), plan.prompt_bytes)


async def _of_fleet(store: Store, batch: Batch, settings: Settings) -> _Terms:
    """As a worker tells of the agent or, while there is none, as the default agent is here."""
    if not (agents := await store.agents_for(batch)):
        agent = Agent(tools=[calculate, get_current_date])
        plain = {"tools": None, "cite": False, "documents": None}
        return _of(agent.plan(settings.model_copy(update=plain)))
    agent, tier = as_one(agents), _tier(settings)
    return _Terms(
        price_with(agent, settings, tier),
        price_with(agent, settings.for_model(settings.cheap), tier) if settings.cheap else None,
        agent.prompt_bytes + len(settings.given().get("system", "")),
    )


def _tier(settings: Settings) -> str:
    return str((settings.params or {}).get("service_tier") or settings.tier)
