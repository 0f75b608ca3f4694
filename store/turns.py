"""Submissions of one job take turns, or two that came together would each make a batch."""

import asyncio
import secrets
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress

from .batches import name_key
from .connection.link import Link
from .errors import StoreError

LAPSE_S = 5
"""After so long, the turn of a process that has died is over."""


@asynccontextmanager
async def turn(link: Link, name: str) -> AsyncGenerator[None]:
    key, token = name_key(name).replace(":name:", ":turn:"), secrets.token_hex(8)

    async def hold(seconds: int) -> bool:
        return bool(await link.script("hold_turn", key=key, token=token, seconds=seconds))

    async def renew() -> None:
        with suppress(StoreError):
            while await asyncio.sleep(1, True) and await hold(LAPSE_S):
                pass

    while not await hold(LAPSE_S):
        await asyncio.sleep(0.05)
    renewing = asyncio.create_task(renew())
    try:
        yield
    finally:
        renewing.cancel()
        with suppress(StoreError):
            await hold(0)
