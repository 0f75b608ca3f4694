"""Whether this Redis has room, and whether what it was given would outlast a power cut."""

import asyncio
import fcntl
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from ...core.words import COMMAND, only
from ..errors import Full, StoreError, Unavailable
from ..gauges import USABLE_SHARE
from .link import Argument, Link

PATIENCE_S = 60
EVERY_S = 1.2
"""Within so long, a Redis with `appendfsync everysec` begins to write out what it has."""


async def check_room(link: Link, needed_bytes: int) -> None:
    told = await info(link, "memory")
    limit, used = int(told.get("maxmemory", 0)), int(told.get("used_memory", 0))
    if limit and used + needed_bytes > limit * USABLE_SHARE:
        raise Full(
            f"Redis is too near its memory limit for this submission: it uses {used >> 20} MB of"
            f" {limit >> 20} MB, and the answers need at least {needed_bytes / 2**20:.1f} MB more."
            f" Nothing was submitted. Delete old batches{only(COMMAND, ' (askq delete ID)')},"
            " or raise maxmemory."
        )


async def warnings(link: Link) -> list[str]:
    told, found = await info(link, "memory", "persistence"), list[str]()
    if (policy := told.get("maxmemory_policy", "noeviction")) != "noeviction":
        found.append(
            f"Redis evicts keys when it is full ({policy}), which would lose questions and answers."
            " Set maxmemory-policy noeviction."
        )
    if told.get("aof_enabled") == "0":
        found.append(
            "Redis does not persist each write, so a restart would lose answers that were paid for."
            " Set appendonly yes."
        )
    return found


async def info(link: Link, *sections: str) -> dict[str, str]:
    text: bytes = await unless_forbidden(link, "INFO", *sections) or b""
    return dict(re.findall(r"(\w+):(\S*)", text.decode()))


async def setting(link: Link, name: str) -> str:
    found = await unless_forbidden(link, "CONFIG", "GET", name)
    return os.fsdecode(found[1]) if found else ""


async def unless_forbidden(link: Link, *command: Argument) -> Any:
    """None if Redis refuses it: a managed one keeps some commands to itself."""
    try:
        return await link.call(*command)
    except Unavailable:
        raise
    except StoreError as error:
        if "refused a command" in str(error):
            return None
        raise


@dataclass
class _Syncs:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    begun: int = 0
    done: int = 0


_syncs = WeakKeyDictionary[Link, _Syncs]()


async def on_disk(link: Link) -> None:
    """Waits until all that this link has had a reply to is. Those who wait share one sync."""
    syncs = _syncs.setdefault(link, _Syncs())
    too_early = syncs.begun
    async with syncs.lock:
        if syncs.done > too_early:
            return
        syncs.begun += 1
        try:
            async with asyncio.timeout(PATIENCE_S):
                await _sync(link)
        except TimeoutError:
            raise Unavailable(f"Redis has not written to its disk for {PATIENCE_S} s.") from None
        syncs.done = syncs.begun


async def _sync(link: Link) -> None:
    told, policy = await asyncio.gather(info(link, "persistence"), setting(link, "appendfsync"))
    if told.get("aof_enabled") == "0" or policy in ("always", "no"):
        return  # It is done, or it never will be.
    if await _sync_its_files(link) or await _ask_to_be_told(link):
        return
    # Redis 7.0 cannot tell. A sync that is under way may have begun too early.
    await _until_none(link, "aof_pending_bio_fsync")
    await asyncio.sleep(EVERY_S)
    await _until_none(link, "aof_pending_bio_fsync")


async def _sync_its_files(link: Link) -> bool:
    """If they are on this machine, which saves a second. Their size shows that they are its own."""
    folder = Path(await setting(link, "dir"), await setting(link, "appenddirname"))
    before = await _until_none(link, "aof_buffer_length")
    size = await asyncio.to_thread(_flush, folder) if folder.is_absolute() else -1
    after = await info(link, "persistence")
    least, most = (int(told.get("aof_current_size", 0)) for told in (before, after))
    return least <= size <= most


def _flush(folder: Path) -> int:
    with suppress(OSError):
        size = 0
        for path in filter(lambda path: path.suffix in (".aof", ".rdb"), folder.iterdir()):
            with path.open("rb") as file:
                size += os.fstat(file.fileno()).st_size
                if full_sync := getattr(fcntl, "F_FULLFSYNC", 0):  # A Mac's fsync does less.
                    fcntl.fcntl(file, full_sync)
                else:
                    os.fsync(file)
        return size
    return -1


async def _ask_to_be_told(link: Link) -> bool:
    """On a connection of its own, since Redis answers nothing else on it meanwhile."""
    if not await unless_forbidden(link, "COMMAND", "DOCS", "WAITAOF"):
        return False
    own = Link(link.url, patience_s=0, reply_s=PATIENCE_S)
    try:
        # WAITAOF waits only as far as its own connection's last write, so this is one.
        await own.script("even_if_full", command=["HINCRBY", "askq:fleet", "syncs", 1])
        return bool(await unless_forbidden(own, "WAITAOF", 1, 0, 0))
    finally:
        await own.close()


async def _until_none(link: Link, figure: str) -> dict[str, str]:
    while (told := await info(link, "persistence")).get(figure, "0") != "0":
        await asyncio.sleep(0.01)
    return told
