"""The worker processes that a command runs and, if they need it, the local model's server."""

import asyncio
import http.client
import os
import secrets
import socket
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, closing, suppress

from ..agent.tools.lifeline import Child
from ..store.errors import Unwritable
from ..workers.config import WorkerConfig
from .children import start_child
from .session import Session
from .supervisor import Pulse, Stop, keep_running

HANDING_BACK_S = 3
"""How long a worker that is stopped has after its grace."""


async def run_workers(
    session: Session, config: WorkerConfig, stop: Stop, log_json: bool = False
) -> None:
    """Until a stop is asked for, and they have handed their runs back."""

    async def keep_one(env: dict[str, str]) -> None:
        name, pulse = "", Pulse()

        def start() -> Child:
            nonlocal name
            name = worker_name()
            orders = {"name": name, "url": session.url, "log_json": log_json, "pulse_fd": pulse.fd}
            given = {"config": config.model_dump(mode="json")}
            return start_child("worker", orders | given, env, pass_fds=[pulse.fd])

        async def evict() -> None:
            """Its runs need not wait for its lease to lapse."""
            with suppress(TimeoutError, Unwritable):
                await asyncio.wait_for(session.store.fleet.evict(name), 2)

        with closing(pulse):
            what = "process that asks the questions" if config.owner else "worker"
            await keep_running(what, start, stop, config.grace + HANDING_BACK_S, evict, pulse)

    async with local_provider(config.local, stop) as env, asyncio.TaskGroup() as group:
        for _ in range(config.processes):
            group.create_task(keep_one(env))


def worker_name() -> str:
    return f"askq-{secrets.token_hex(3)}@{socket.gethostname()}"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@asynccontextmanager
async def local_provider(local_model: str | None, stop: Stop) -> AsyncGenerator[dict[str, str]]:
    """The variables that point workers at the local model, if one is to be served."""
    if not local_model:
        yield {}
        return
    port, key = free_port(), secrets.token_hex(16)

    def start() -> Child:
        return start_child("model", {"model": local_model, "port": port, "key": key})

    async with asyncio.TaskGroup() as group:
        serving = group.create_task(keep_running("local model", start, Stop(), 0))
        while not stop.asked.is_set() and not await asyncio.to_thread(_is_healthy, port):
            await asyncio.sleep(0.1)
        yield {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
            "OPENAI_API_KEY": key,
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}",
        }
        serving.cancel()


def _is_healthy(port: int) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=2)
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
