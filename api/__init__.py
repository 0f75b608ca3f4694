"""The HTTP service (start at server.py), and its Python client, which alone is public."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .client import Approval, AskqError, AsyncClient, Batch, Client, Paused, Run

__all__ = ["Approval", "AskqError", "AsyncClient", "Batch", "Client", "Paused", "Run"]


def __getattr__(name: str) -> object:
    """The commands use this package too, and must not wait for an HTTP library to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import client

    return getattr(client, name)
