"""A container's health check: `python -m askq.cli.health [URL]` exits 1 if all is not well.

The URL must answer 200. With none, a worker on this host must hold a lease in ASKQ_REDIS.
"""

import asyncio
import os
import socket
import sys
from urllib.request import ProxyHandler, build_opener

from ..store.errors import StoreError


async def _check_worker() -> None:
    from ..store.store import Store  # It would treble the cost of checking a URL.

    async with Store(os.environ.get("ASKQ_REDIS", "")) as store:
        hosts = {worker.name.partition("@")[2] for worker in await store.fleet.workers()}
    if socket.gethostname() not in hosts:
        sys.exit("No worker on this host holds a lease.")


if __name__ == "__main__":
    try:
        if sys.argv[1:]:
            build_opener(ProxyHandler({})).open(sys.argv[1], timeout=5).close()
        else:
            asyncio.run(_check_worker())
    except (OSError, StoreError) as error:
        sys.exit(str(error))
