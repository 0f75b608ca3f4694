"""Whether this Redis has room, and whether it will keep what it is given."""

import re

from ..errors import Full, StoreError, Unavailable
from .link import Link

USABLE_SHARE = 0.9


async def check_room(link: Link, needed_bytes: int) -> None:
    info = await _info(link, "memory")
    limit, used = int(info.get("maxmemory", 0)), int(info.get("used_memory", 0))
    if limit and used + needed_bytes > limit * USABLE_SHARE:
        raise Full(
            f"Redis is too near its memory limit for this submission: it uses {used >> 20} MB of"
            f" {limit >> 20} MB, and the answers need at least {needed_bytes / 2**20:.1f} MB more."
            " Nothing was submitted. Delete old batches (askq delete ID), or raise maxmemory."
        )


async def warnings(link: Link) -> list[str]:
    info, found = await _info(link, "memory", "persistence"), list[str]()
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        found.append(
            f"Redis evicts keys when it is full ({policy}), which would lose questions and answers."
            " Set maxmemory-policy noeviction."
        )
    if info.get("aof_enabled") == "0":
        found.append(
            "Redis does not persist each write, so a restart would lose answers that were paid for."
            " Set appendonly yes."
        )
    return found


async def _info(link: Link, *sections: str) -> dict[str, str]:
    try:
        text: bytes = await link.call("INFO", *sections)
    except Unavailable:
        raise
    except StoreError as error:
        if "refused a command" in str(error):  # A managed Redis may keep INFO to itself.
            return {}
        raise
    return dict(re.findall(r"(\w+):(\S*)", text.decode()))
