"""Whether this Redis has room, and whether it will keep what it is given."""

import os
import re
from typing import Any

from ...core.words import COMMAND, only
from ..errors import Full, StoreError, Unavailable
from ..gauges import USABLE_SHARE
from .link import Argument, Link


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
