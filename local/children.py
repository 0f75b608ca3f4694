"""The entry of every process that a command keeps running. Orders come by the environment.

A command line would show Redis's password, and the model's key, to every user of the machine.
"""

import gc
import json
import logging
import os
import resource
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

from ..agent.tools.lifeline import Child, hold_on
from ..cli.terminal import tell
from ..store.errors import StoreError
from ..workers.config import WorkerConfig
from .log_format import start_logging
from .model import LocalModelError, serve

_ORDERS = "ASKQ_CHILD_ORDERS"


def start_child(
    role: str, orders: Mapping[str, Any], env: Mapping[str, str] | None = None, **options: Any
) -> Child:
    env = {**(env or {}), _ORDERS: json.dumps(orders)}
    # What a tool prints must not end up among the answers on standard output.
    return Child(f"{__package__}.children", role, env=env, stdout=sys.__stderr__, **options)


def _work(name: str, url: str, config: dict[str, Any], log_json: bool) -> None:
    import asyncio

    import uvloop

    from ..workers.served_agents import open_served_agents
    from ..workers.worker import Worker

    settings = WorkerConfig.model_validate(config)
    start_logging(name, log_json, logging.ERROR if settings.owner else logging.INFO)
    _allow_many_sockets()

    async def work(worker: Worker) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, worker.stop)
        # A run leaves almost no cycles, and by default each collection walks every waiting run.
        gc.freeze()
        gc.set_threshold(50_000)
        await worker.serve()

    with ExitStack() as stack:
        try:
            worker = Worker(name, url, settings, stack.enter_context(open_served_agents(settings)))
        except ValueError as error:
            raise _CannotStart(error) from None
        uvloop.run(work(worker))


def _serve(fd: int, url: str, config: dict[str, Any], log_json: bool) -> None:
    import uvloop

    from ..api import server
    from ..api.config import ServiceConfig

    start_logging("service", log_json)
    _allow_many_sockets()
    uvloop.run(server.serve(socket.socket(fileno=fd), url, ServiceConfig.model_validate(config)))


def _flower(fd: int, url: str, password: str, log_json: bool) -> None:
    from ..workers import flower

    start_logging("flower", log_json)
    try:
        flower.serve(socket.socket(fileno=fd), url, password)
    except ValueError as error:
        raise _CannotStart(error) from None


def _allow_many_sockets() -> None:
    """Every call in flight is one, and so is every waiting client."""
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 < most < 2**20 else 65_536, most))


class _CannotStart(Exception):
    pass


if __name__ == "__main__":
    hold_on()
    code = 0
    try:
        roles = {"worker": _work, "model": serve, "service": _serve, "flower": _flower}
        roles[sys.argv[1]](**json.loads(os.environ.pop(_ORDERS)))
    except (_CannotStart, ImportError, LocalModelError, StoreError) as error:
        tell(f"askq: {error}")
        code = os.EX_CONFIG
    sys.stdout.flush()
    os._exit(code)  # A tool's own threads must not keep the process alive.
