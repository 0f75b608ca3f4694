"""Numbered changes to what is stored. Number N brings each batch from format N - 1 to N.

A migration changes some rows of one batch, and is safe to repeat. Its place is kept in Redis, so
whoever comes next finishes one that was interrupted.
"""

import asyncio
from collections.abc import Awaitable, Callable

from pydantic_core import from_json

from ..agent.steps import Decision, dump_step
from ..core.timing import TIMING
from . import packing
from .connection.link import FORMAT, Link
from .errors import StoreError

Migration = Callable[[Link, bytes, int], Awaitable[int]]
"""Takes a batch's key and a row. Returns the row to go on from, or 0."""


class OlderWorker(StoreError):
    def __init__(self) -> None:
        super().__init__(
            "An earlier askq is still working on this Redis, so this one cannot upgrade what is"
            " stored. Stop its workers, or its `askq run` or `askq up`, and try again."
            " Nothing was changed."
        )


async def is_due(link: Link) -> bool:
    return int(await link.call("GET", "askq:format") or FORMAT) < FORMAT


async def await_older_workers(link: Link) -> None:
    """One that has just been killed is waited for, until its lease lapses. Raises if one lives."""
    for _ in range(round(TIMING.lease_s / TIMING.beat_s) + 2):
        if await link.script("read.oldest_format", format=FORMAT) == FORMAT:
            return
        await asyncio.sleep(TIMING.beat_s)
    raise OlderWorker


async def upgrade(link: Link) -> None:
    """Bring what is stored to this askq's format. Raises beside a worker of an older one."""
    if await is_due(link):
        await await_older_workers(link)
    place = await link.script("migrate.next_step", format=FORMAT, taken=[], next_row=0)
    while place != 1:
        number, batch, row = place
        next_row = await MIGRATIONS[number](link, batch, row)
        place = await link.script(
            "migrate.next_step", format=FORMAT, taken=place, next_row=next_row
        )


async def _count_tool_errors(link: Link, batch: bytes, row: int) -> int:
    return await link.script("migrate.count_tool_errors", batch=batch, first=row)


async def _drop_lanes_and_name_decisions(link: Link, batch: bytes, row: int) -> int:
    """Every step keeps its place, since a call's id is a digest of that."""
    logs, next_row = await link.script("migrate.drop_lane", batch=batch, first=row)
    for log in logs:
        for index, entry in enumerate(await link.call("LRANGE", log, 0, -1)):
            lines = packing.lines_in([entry])
            if (named := [*map(_as_decision, lines)]) != lines:
                text = b"\n".join(named)
                after = packing.pack(text) if packing.is_packed(entry) else text
                await link.script(
                    "migrate.rewrite_step", log=log, index=index, before=entry, after=after
                )
    return next_row


def _as_decision(line: bytes) -> bytes:
    """In format 2 it was an interruption, with the verdict as its cause."""
    step = from_json(line)
    if step["kind"] != "interruption" or step["cause"] not in ("approved", "denied"):
        return line
    return dump_step(Decision.model_validate(step | {"kind": "decision", "verdict": step["cause"]}))


MIGRATIONS: dict[int, Migration] = {2: _count_tool_errors, 3: _drop_lanes_and_name_decisions}
