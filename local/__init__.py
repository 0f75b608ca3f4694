"""The whole stack on one machine: the home, its Redis, child processes, the local model.

`run` and `Paused` alone are public.
"""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .in_process.run import Paused, run

__all__ = ["Paused", "run"]


def __getattr__(name: str) -> object:
    """The commands use this package too, and must not wait for a worker's libraries to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if sys.platform == "win32":
        raise ImportError("askq.local needs Linux or macOS. Use WSL, or askq.api.Client.")
    from .in_process import run as module

    return getattr(module, name)
