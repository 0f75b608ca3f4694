"""What room Redis has left, what runs take of it, and getting some back."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from . import gauges
from .connection.health import info, setting, unless_forbidden
from .connection.link import Link
from .errors import Full, NotFound
from .gauges import Gauge
from .ids import batch_key

QUICKLY_REWRITTEN_BYTES = 50 * 10**6
WORTH_A_REWRITE = 0.01
"""Unless someone waits for it, a larger file is rewritten only if this share has gone."""

_REFUSING = Gauge(
    "disk",
    -1,
    "Redis cannot write to its disk, and refuses every change.",
    "Free some of that disk",
)


class Space:
    def __init__(self, link: Link) -> None:
        # An address on the loopback may lead to a container or a tunnel.
        self._link, self._is_on_this_machine = link, link.url.startswith("unix:")

    async def tightest(self) -> Gauge | None:
        """What will run out first. None if this Redis does not tell."""
        told = await info(self._link, "memory", "persistence")
        if told.get("aof_last_write_status") == "err" or (
            told.get("rdb_last_bgsave_status") == "err"
            and await setting(self._link, "save")
            and await setting(self._link, "stop-writes-on-bgsave-error") == "yes"
        ):
            return _REFUSING
        found = [*gauges.of_limit(told)]
        if self._is_on_this_machine:
            held = int(told.get("used_memory", 0))
            found += gauges.of_memory(held)
            if told.get("aof_enabled") == "1" and (folder := await setting(self._link, "dir")):
                found += gauges.of_disk(held, Path(folder))
        return min(found, key=lambda gauge: gauge.spare_bytes, default=None)

    async def refuses_writes(self) -> bool:
        return await self.tightest() is _REFUSING

    async def taken_by(self, run_ids: Iterable[str]) -> int | None:
        """Bytes of memory. None if this Redis does not tell."""
        keys = [f"askq:{id}{part}" for id in run_ids for part in ("", ":log")]
        asked = (unless_forbidden(self._link, "MEMORY", "USAGE", k, "SAMPLES", 0) for k in keys)
        return sum(filter(None, await asyncio.gather(*asked))) or None

    async def prune(self, batch_id: str) -> int:
        """Drop the logs that no retry could need. Returns how many that was."""
        row, pruned = 1, 0
        while row:
            found = await self._link.script(
                "shrink.prune", batch=batch_key(batch_id), first=row, count=500
            )
            if not found:
                raise NotFound(batch_id)
            row, pruned = found[0], pruned + found[1]
        return pruned

    @asynccontextmanager
    async def giving_back(self, *, wait: bool) -> AsyncGenerator[None]:
        """What is deleted within this leaves the disk too.

        A Redis that is stopped gives up its rewrite, so whoever may stop it must `wait`.
        """
        if await self.refuses_writes():
            raise Full(f"{_REFUSING.state} {_REFUSING.remedy} first: a few MB are enough.")
        before = int((await info(self._link, "memory")).get("used_memory", 0))
        yield
        told = await info(self._link, "memory", "persistence")
        if told.get("aof_enabled") != "1":
            return
        is_freeing = told.get("lazyfree_pending_objects", "0") != "0"
        has_freed = int(told["used_memory"]) < before * (1 - WORTH_A_REWRITE)
        is_quick = int(told["aof_current_size"]) < QUICKLY_REWRITTEN_BYTES
        if wait or is_freeing or has_freed or is_quick:
            await self._rewrite(wait)

    async def _rewrite(self, wait: bool) -> None:
        if wait:
            await self._rewritten()  # One that is under way began with the old data.
        if await unless_forbidden(self._link, "BGREWRITEAOF") and wait:
            await unless_forbidden(self._link, "MEMORY", "PURGE")
            if not await self._rewritten():
                raise Full(
                    "That is done, but Redis could not rewrite its file, which is as large as it"
                    " was. Free some of its disk, and then prune any batch."
                )

    async def _rewritten(self) -> bool:
        """Waits until no rewrite is under way. False if the last one failed."""
        while True:
            told = await info(self._link, "persistence")
            if "1" not in (told["aof_rewrite_in_progress"], told["aof_rewrite_scheduled"]):
                return told["aof_last_bgrewrite_status"] == "ok"
            await asyncio.sleep(0.02)
