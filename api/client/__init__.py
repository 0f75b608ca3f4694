"""The Python client. It imports nothing of the service, Redis or Celery."""

from ...store.records import Approval, Batch, Run
from .asynchronous import AsyncClient
from .blocking import Client
from .connection import AskqError, Paused

__all__ = ["Approval", "AskqError", "AsyncClient", "Batch", "Client", "Paused", "Run"]
