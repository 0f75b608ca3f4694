"""The way to Redis: the fleet's, or the home's own."""

import math
import shutil
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from ..core.errors import Refusal
from ..core.words import the
from ..store import migrations
from ..store.connection import health
from ..store.errors import Unavailable
from ..store.store import Store
from .embedded_redis import embedded_redis, has_store
from .locks import locked

DISK_PATIENCE_S = 3
"""Time for a ballast to go. Beyond that only a person can help, and must be told."""

COPY, KEPT_DAYS = "redis.before-upgrade", 7
"""The home's Redis files as they were, as the way back from a bad upgrade."""

Tell = Callable[[str], None]
"""Shows the user a line of progress, or a warning."""


class Session(NamedTuple):
    store: Store
    url: str
    home: Path
    is_fleet: bool
    """The Redis is not the home's own, so others can write to it."""
    tell: Tell
    real_home: Path
    """It holds even after a change of the working folder."""


@asynccontextmanager
async def open_session(
    redis: str | None, home: Path, tell: Tell, *, starts_work: bool = False, is_daemon: bool = False
) -> AsyncGenerator[Session]:
    """A Redis that goes away is waited for. Only a daemon starts while it is away."""
    starts_work |= is_daemon
    if not (starts_work or has_store(redis, home)):
        raise Refusal(
            f"There are no batches in {home.resolve()}. Go to the folder where you ran askq,"
            f" or give {the.home} or {the.redis}."
        )
    async with AsyncExitStack() as stack:
        url = redis or await stack.enter_async_context(embedded_redis(home, tell))
        store = await stack.enter_async_context(Store(url))
        try:
            await (
                migrations.upgrade(store.link) if redis else _open_home(store, home.resolve(), tell)
            )
            warnings = await health.warnings(store.link) if starts_work else []
        except Unavailable as error:
            if not starts_work:  # It may refuse only writes, and then results can still be read.
                await store.link.script("read.clock")
            elif not is_daemon:
                raise
            warnings = [f"{error} Waiting for it."] if is_daemon else []
        for warning in warnings:
            tell(f"Warning: {warning}")
        store.link.patience_s = math.inf
        store.link.disk_patience_s = math.inf if is_daemon else DISK_PATIENCE_S
        yield Session(store, url, home, bool(redis), tell, home.resolve())


async def _open_home(store: Store, home: Path, tell: Tell) -> None:
    drop_copy(home, only_if_old=True)
    if await migrations.is_due(store.link):
        async with locked(home, "upgrading", math.inf):
            await migrations.await_older_workers(store.link)
            if await migrations.is_due(store.link):
                said = _keep_copy(home)
                await migrations.upgrade(store.link)
                tell(said)
    await migrations.upgrade(store.link)  # One that was interrupted.
    await store.settle_in(home)


def _keep_copy(home: Path) -> str:
    """Returns what to tell. One that is there already is from before an interrupted upgrade."""
    copy, partial = home / COPY, home / f"{COPY}.partial"
    try:
        if not copy.exists():
            shutil.copytree(home / "redis", partial, ignore=_all_but_data, dirs_exist_ok=True)
            partial.rename(copy).touch()
    except OSError as error:
        shutil.rmtree(partial, ignore_errors=True)
        raise Refusal(
            f"askq must upgrade the batches in {home}, and could not copy them first: {error}."
            " Make room on that disk, and try again. Nothing was changed."
        ) from None
    return f"The batches have been upgraded. Their earlier form is in {copy} for {KEPT_DAYS} days."


def drop_copy(home: Path, *, only_if_old: bool = False) -> None:
    if (copy := home / COPY).exists():
        is_old = time.time() - copy.stat().st_mtime > KEPT_DAYS * 86_400
        if is_old or not only_if_old:
            shutil.rmtree(copy, ignore_errors=True)


def _all_but_data(_folder: str, names: list[str]) -> list[str]:
    return [name for name in names if not name.startswith(("appendonly", "dump"))]
