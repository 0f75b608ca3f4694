"""What the process in warm.py does once, so that none of its forks has to."""

import gc
from contextlib import suppress
from importlib import import_module

from pydantic import BaseModel

gc.disable()
for name in (
    *("askq.cli.main", "askq.cli.session", "askq.cli.commands.run", "askq.cli.commands.steering"),
    *("askq.workers.worker", "askq.workers.consumer", "askq.local.in_process.run"),
    *("askq.agent.models.session", "askq.cli.commands.status", "tests.warm", "typer._adapters"),
    *("celery.apps.worker", "celery.app.amqp", "celery.app.control", "celery.backends.base"),
    *("celery.worker.components", "celery.worker.strategy", "celery.events.dispatcher"),
    *("kombu.transport.redis", "billiard.pool", "anyio._backends._asyncio"),
    *("aiohttp", "httpcore2", "uvloop", "docstring_parser", "genai_prices.data"),
):
    import_module(name)


def _build(model):
    if model.__module__.startswith("askq."):
        model.model_rebuild()
    for each in model.__subclasses__():
        _build(each)


_build(BaseModel)
import_module("askq.store.connection.scripts").scripts()
with suppress(LookupError):  # It has then compiled a pattern for each provider.
    import_module("genai_prices.data_snapshot").get_snapshot().find_provider(None, None, "none")
gc.freeze()
gc.enable()
