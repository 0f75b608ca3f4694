"""Tokens that had no price when they were spent. They are counted, and priced once there is one."""

import asyncio
from collections.abc import Mapping

from ..agent.models.meter import tokens_to_price
from ..core.own_prices import Pair
from .accounts import accounts_in, replies_by_account, share_of
from .connection.link import Link, pairs
from .ids import batch_key, run_id
from .money import nanos


async def accounts_with_any(link: Link, batch_id: str) -> list[str]:
    """Its own, or those of the batches that it has inherited from."""
    fields = pairs(await link.call("HGETALL", batch_key(batch_id)))

    def has_any(account: str) -> bool:
        names = ("unpriced", "unpriced_in", "priced_in")
        replies, had, priced = (share_of(fields, name, account) for name in names)
        return replies > 0 or had > priced

    return [*filter(has_any, accounts_in(fields))]


async def price(link: Link, batch_id: str, prices: Mapping[str, Pair]) -> None:
    """By account. It can be broken off and begun again, by several at once."""
    if not prices:
        return
    key, per_token = batch_key(batch_id), {a: (i * 1000, o * 1000) for a, (i, o) in prices.items()}
    await link.script("price.set", batch=key, prices=per_token)
    accounts = prices.keys() & await accounts_with_any(link, batch_id)
    if "" in accounts:
        await measure(link, batch_id)
    for account in accounts:
        row = 1
        while row:
            row = await link.script("price.apply", batch=key, account=account, first=row)


async def correct(link: Link, batch_id: str, prices: Mapping[str, Pair]) -> None:
    """For replies that were counted at another price. A run whose log is pruned keeps its cost."""
    key, row = batch_key(batch_id), int(bool(prices))
    while row:
        row, paid = await link.script("price.paid", batch=key, first=row) or (0, ())
        await asyncio.gather(*(_correct(link, batch_id, each, prices) for each in paid))


async def _correct(link: Link, batch_id: str, row: int, prices: Mapping[str, Pair]) -> None:
    replies = await replies_by_account(link, run_id(batch_id, row))
    tokens = sum(reply.tokens for each in replies.values() for reply in each)
    for account in prices.keys() & replies.keys():
        price_in, price_out = prices[account]
        usd = sum(i * price_in + o * price_out for i, o in map(tokens_to_price, replies[account]))
        await link.script(
            "price.correct",
            batch=batch_key(batch_id),
            row=row,
            account=account,
            tokens=tokens,
            cost=nanos(usd / 1e6),
        )


async def measure(link: Link, batch_id: str) -> None:
    """Counts the tokens that an earlier release has left only in the logs."""
    key = batch_key(batch_id)
    row = int("" in await accounts_with_any(link, batch_id))
    while row:
        row, found = await link.script("price.unmeasured", batch=key, first=row) or (0, ())
        await asyncio.gather(*(_measure(link, batch_id, *each) for each in found))


async def _measure(link: Link, batch_id: str, row: int, count: int) -> None:
    key = f"askq:{run_id(batch_id, row)}"
    logged = await replies_by_account(link, run_id(batch_id, row))
    replies = [each for each in logged.get("", ()) if each.cost_usd is None]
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
