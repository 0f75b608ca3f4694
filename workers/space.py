"""Pauses the batches that a worker is answering, before Redis runs out of memory or disk."""

import asyncio

from ..core.words import COMMAND, only
from ..store.membership import Membership
from ..store.space import Space
from .attempts import Attempts

LOOK_S = 0.25


async def mind_space(space: Space, member: Membership, attempts: Attempts) -> None:
    while True:
        await asyncio.sleep(LOOK_S)
        batches = {lease.batch_id for lease in attempts.working}
        if batches and (gauge := await space.tightest()) and gauge.spare_bytes < 0:
            for id in batches:
                how = only(COMMAND, f" (askq prune {id})")
                advice = f"{gauge.remedy}, or drop logs{how} or old batches."
                await member.pause(id, "storage", f"{gauge.state} {advice}")
