"""File locks, which the kernel lets go of however a process ends."""

import asyncio
import fcntl
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@asynccontextmanager
async def locked(home: Path, name: str, patience_s: float) -> AsyncGenerator[bool]:
    """Whether the lock could be had in that time."""
    (home / "locks").mkdir(exist_ok=True)
    deadline = time.monotonic() + patience_s
    with (home / "locks" / name).open("a") as file:
        while not (held := try_lock(file)) and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        yield held
