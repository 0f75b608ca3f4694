"""What the process in warm.py does once, so that none of its forks has to."""

import gc
import os
from contextlib import suppress
from importlib import import_module

from pydantic import BaseModel

gc.disable()
for name in (
    *("askq.cli.main", "askq.cli.session", "askq.cli.commands.run", "askq.cli.commands.steering"),
    *("askq.cli.commands.status", "askq.cli.commands.serve", "askq.api.server", "tests.warm"),
    *("askq.workers.worker", "askq.workers.consumer", "askq.local.in_process.run"),
    *("askq.agent.models.session", "askq.agent.web.visit", "askq.sheets.workbook.tables"),
    *("celery.apps.worker", "celery.app.amqp", "celery.app.control", "celery.backends.base"),
    *("celery.worker.components", "celery.worker.strategy", "celery.events.dispatcher"),
    *("celery.app.events", "celery.worker.autoscale", "celery.worker.consumer.delayed_delivery"),
    *("kombu.transport.redis", "billiard.pool", "anyio._backends._asyncio", "typer._adapters"),
    *("typer._click.decorators", "openai._vendor.httpx_aiohttp.transport", "jsonschema", "regex"),
    *("httpcore2", "uvloop", "docstring_parser", "genai_prices.data"),
    *("encodings.idna", "encodings.utf_8_sig"),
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
certificates = os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")
import_module("askq.agent.models.session")._trusted(*certificates)
gc.freeze()
gc.enable()
