"""A worker on the caller's event loop, so that functions defined in a notebook can be its tools."""

import asyncio
import logging
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ...actions.errors import Refusal
from ...workers.served_agents import open_served_agents
from ...workers.worker import Worker
from ..children import allow_many_sockets
from ..own_worker import OwnWorker
from ..session import Session
from ..supervisor import Stop
from ..worker_processes import local_provider, worker_name


class WorkerInProcess(OwnWorker):
    agents: dict[str, Any]
    """Those that are objects of this process, by name."""

    async def keep_with(self, here: Session, batch_id: str) -> None:
        """No command could start it again."""
        await here.store.batches.set_origin(batch_id, "")

    async def run(self, here: Session, stop: Stop) -> None:
        allow_many_sockets()
        async with local_provider(self.worker.local, stop) as env:
            with _quietly(), open_served_agents(self.worker, self.agents) as agents:
                if env:
                    address = {"base_url": env["OPENAI_BASE_URL"], "api_key": env["OPENAI_API_KEY"]}
                    agents = {name: replace(agent, **address) for name, agent in agents.items()}
                await _serve(Worker(worker_name(), here.url, self.worker, agents), stop)


async def _serve(worker: Worker, stop: Stop) -> None:
    serving = asyncio.create_task(worker.serve())
    while not serving.done():
        await asyncio.wait([serving], timeout=0.05)
        if stop.asked.is_set():
            worker.stop()
        if stop.signals > 1:
            worker.drop_calls()
    await serving
    if not stop.asked.is_set():
        raise Refusal("Tool calls never returned, and have clogged this process. Restart it.")


@contextmanager
def _quietly() -> Generator[None]:
    """The rows say how each run ended."""
    loggers = [*map(logging.getLogger, ("askq.worker", "celery", "kombu"))]
    levels = [each.level for each in loggers]
    for each in loggers:
        each.setLevel(logging.ERROR if each is loggers[0] else logging.CRITICAL)
    try:
        yield
    finally:
        for each, level in zip(loggers, levels, strict=True):
            each.setLevel(level)
