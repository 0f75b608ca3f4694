"""The processes that a command keeps running. Orders come by the environment.

A command line would show Redis's password, and the model's key, to every user of the machine.
"""

import asyncio
import gc
import json
import logging
import os
import resource
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, NoReturn

from ..agent.models.provider import redact
from ..agent.tools.lifeline import Child, hold_on
from ..agent.tools.masking import mask
from ..agent.transcript import printable
from ..core.errors import Problem, Refusal
from ..core.words import COMMAND, worded
from ..workers.config import WorkerConfig
from .awake_loop import awake_uvloop
from .model import serve
from .supervisor import send_pulse

_ORDERS = "ASKQ_CHILD_ORDERS"


class _Lines(logging.Formatter):
    def __init__(self, source: str, as_json: bool) -> None:
        super().__init__()
        self._source, self._as_json = source, as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        ids = {name: getattr(record, name) for name in ("batch", "run") if hasattr(record, name)}
        message = mask(redact(worded(super().format(record), COMMAND)))
        fields = {"time": time, "level": record.levelname, "source": self._source, **ids}
        if self._as_json:
            return json.dumps(fields | {"message": message})
        return printable(" ".join([*fields.values(), message]))


def start_logging(source: str, as_json: bool = False, level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(source, as_json))
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("askq").setLevel(level)
    # An outage, which askq reports in one line, makes the first two print tracebacks. The last
    # warns whenever Flower starts before a worker.
    for name in ("celery", "kombu", "flower.inspector"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def start_child(
    role: str,
    orders: Mapping[str, Any],
    env: Mapping[str, str] | None = None,
    module: str = f"{__package__}.children",
    **options: Any,
) -> Child:
    """`module` calls `play` with this role among its own."""
    env = {**(env or {}), _ORDERS: json.dumps(orders)}
    # What a tool prints must not end up among the answers on standard output.
    return Child(module, role, env=env, stdout=sys.__stderr__, **options)


def _work(name: str, url: str, config: dict[str, Any], log_json: bool, pulse_fd: int) -> None:
    from ..workers.consumer import CeleryThread
    from ..workers.served_agents import open_served_agents
    from ..workers.worker import Worker

    settings = WorkerConfig.model_validate(config)
    start_logging(name, log_json, logging.ERROR if settings.owner else logging.INFO)

    async def work(worker: Worker) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, worker.stop)
        # Later, these would hold up the first replies, and would not be frozen.
        import_module("..agent.models.session", __package__)
        import_module("genai_prices.data_snapshot").get_snapshot()
        # A run leaves almost no cycles, and by default each collection walks every waiting run.
        gc.freeze()
        gc.set_threshold(50_000)
        pulse = asyncio.create_task(send_pulse(pulse_fd))
        await worker.serve(CeleryThread)
        pulse.cancel()

    with ExitStack() as stack:
        try:
            worker = Worker(name, url, settings, stack.enter_context(open_served_agents(settings)))
        except ValueError as error:
            raise Refusal(error) from None
        stack.enter_context(asyncio.Runner(loop_factory=awake_uvloop)).run(work(worker))


def allow_many_sockets() -> None:
    """Every call in flight is one, and so is every waiting client."""
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 < most < 2**20 else 65_536, most))


def play(roles: Mapping[str, Callable[..., None]]) -> NoReturn:
    """The main function of a child: do what the orders say."""
    hold_on()
    allow_many_sockets()
    code = 0
    try:
        roles[sys.argv[1]](**json.loads(os.environ.pop(_ORDERS)))
    except (Problem, ImportError) as error:
        print(printable(f"askq: {error}"), file=sys.stderr)
        code = os.EX_CONFIG
    sys.stdout.flush()
    os._exit(code)  # A tool's own threads must not keep the process alive.


if __name__ == "__main__":
    play({"worker": _work, "model": serve})
