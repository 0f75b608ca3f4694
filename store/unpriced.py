"""Tokens that had no price when they were spent. They are counted, and priced once there is one."""

import asyncio

from ..agent.models.meter import tokens_to_price
from ..agent.steps import Reply, load_step
from .connection.link import Link
from .ids import batch_key, run_id
from .money import nanos
from .packing import lines_in


async def has_any(link: Link, batch_id: str) -> bool:
    """Its own, or those of the batches that it has inherited from."""
    fields = ("unpriced", "unpriced_in", "priced_in")
    replies, had, priced = await link.call("HMGET", batch_key(batch_id), *fields)
    return int(replies or 0) > 0 or int(had or 0) > int(priced or 0)


async def price(link: Link, batch_id: str, usd_per_million: tuple[float, float] | None) -> None:
    """It can be broken off and begun again, by several at once."""
    if not usd_per_million:
        return
    key, (price_in, price_out) = batch_key(batch_id), (usd * 1000 for usd in usd_per_million)
    await link.script("price.set", batch=key, input=price_in, output=price_out)
    if await has_any(link, batch_id):
        await measure(link, batch_id)
        row = 1
        while row:
            row = await link.script("price.apply", batch=key, first=row)


async def correct(link: Link, batch_id: str, usd_per_million: tuple[float, float]) -> None:
    """For replies that were counted at another price. A run whose log is pruned keeps its cost."""
    key, row = batch_key(batch_id), 1
    while row:
        row, paid = await link.script("price.paid", batch=key, first=row) or (0, ())
        await asyncio.gather(*(_correct(link, batch_id, each, usd_per_million) for each in paid))


async def _correct(link: Link, batch_id: str, row: int, price: tuple[float, float]) -> None:
    replies = await _replies(link, batch_id, row)
    usd = sum(i * price[0] + o * price[1] for i, o in map(tokens_to_price, replies)) / 1e6
    tokens = sum(reply.tokens for reply in replies)
    await link.script(
        "price.correct", batch=batch_key(batch_id), row=row, tokens=tokens, cost=nanos(usd)
    )


async def _replies(link: Link, batch_id: str, row: int) -> list[Reply]:
    log = await link.call("LRANGE", f"askq:{run_id(batch_id, row)}:log", 0, -1)
    return [step for step in map(load_step, lines_in(log)) if isinstance(step, Reply)]


async def measure(link: Link, batch_id: str) -> None:
    """Counts the tokens that an earlier release has left only in the logs."""
    key = batch_key(batch_id)
    row = int(await has_any(link, batch_id))
    while row:
        row, found = await link.script("price.unmeasured", batch=key, first=row) or (0, ())
        await asyncio.gather(*(_measure(link, batch_id, *each) for each in found))


async def _measure(link: Link, batch_id: str, row: int, count: int) -> None:
    key = f"askq:{run_id(batch_id, row)}"
    replies = [each for each in await _replies(link, batch_id, row) if each.cost_usd is None]
    if is_pruned := len(replies) < count:  # Only their sum is left. Output is the dearer.
        tokens = [0, int(await link.call("HGET", key, "tokens") or 0)]
    else:
        tokens = [*map(sum, zip(*map(tokens_to_price, replies[:count]), strict=True))]
    await link.script(
        "price.measure",
        batch=batch_key(batch_id),
        row=row,
        count=count,
        tokens=tokens,
        is_worst_case=is_pruned,
    )
