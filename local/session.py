"""A command's way to Redis: the fleet's, or the home's own."""

import math
import os
import shlex
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

from ..cli.exit_codes import Refusal
from ..cli.options import Place
from ..cli.terminal import tell
from ..store.errors import Unavailable
from ..store.store import Store
from .embedded_redis import embedded_redis


class Session(NamedTuple):
    store: Store
    url: str
    place: Place

    def command(self, words: str) -> str:
        """What to type, for the same store."""
        if self.place.redis and "ASKQ_REDIS" not in os.environ:
            words += f" --redis {'URL' if '@' in self.url else shlex.quote(self.url)}"
        elif self.place.home != Place().home and "ASKQ_HOME" not in os.environ:
            words += f" --home {shlex.quote(str(self.place.home))}"
        return f"askq {words}"


@asynccontextmanager
async def session(
    place: Place, *, starts_work: bool = False, is_daemon: bool = False
) -> AsyncGenerator[Session]:
    """A Redis that goes away is waited for. Only a daemon starts while it is away."""
    starts_work |= is_daemon
    if not (place.redis or starts_work or (place.home / "redis").exists()):
        raise Refusal(
            f"There are no batches in {place.home.resolve()}. Go to the folder where you ran askq,"
            " or give --home or --redis."
        )
    async with AsyncExitStack() as stack:
        url = place.redis or await stack.enter_async_context(embedded_redis(place.home))
        store = await stack.enter_async_context(Store(url))
        try:
            await store.ping()
            warnings = await store.warnings() if starts_work else []
        except Unavailable as error:
            if not is_daemon:
                raise
            warnings = [f"{error} Waiting for it."]
        for warning in warnings:
            tell(f"Warning: {warning}")
        store.link.patience_s = math.inf
        yield Session(store, url, place)
