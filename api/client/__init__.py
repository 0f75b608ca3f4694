"""The Python client. It imports nothing of the service, Redis or Celery."""

from ...store.records import Batch, Run
from .asynchronous import AsyncClient
from .blocking import Client
from .errors import AskqError, Paused

__all__ = ["AskqError", "AsyncClient", "Batch", "Client", "Paused", "Run"]
