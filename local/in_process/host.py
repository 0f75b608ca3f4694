"""What `run` borrows of its caller's process, and gives back when the last call has returned."""

import csv
import logging
import os
import resource
import threading
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dotenv import dotenv_values, load_dotenv

from ...agent.tools.isolation import close_idle
from ...agent.tools.loading import unload_files
from ...core.words import READER, RUN
from ..children import allow_many_sockets

_DOTENV = Path(".env")
_LEVELS = {"askq.worker": logging.ERROR, "mcp": logging.CRITICAL}
"""The rows say how each run ended, and the MCP SDK's tracebacks may quote secrets."""


class _Host:
    def __init__(self) -> None:
        self._lock, self._calls, self._undo = threading.Lock(), 0, ExitStack()
        self._dotenv: object = None

    @contextmanager
    def borrowed(self) -> Generator[None]:
        with self._lock:
            dotenv = dotenv_values(_DOTENV, encoding="utf-8-sig", interpolate=False)
            if not self._calls:
                self._dotenv = dotenv
                self._borrow(dotenv.keys() - os.environ.keys())
            elif dotenv != self._dotenv:
                raise ValueError(
                    "Another run() is under way with a different .env, and a process has one"
                    " environment. Wait for it to return, or use another process."
                )
            self._calls += 1
        reader = READER.set(RUN)
        try:
            yield
        finally:
            READER.reset(reader)
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self._undo.close()

    def _borrow(self, unset: set[str]) -> None:
        later = self._undo.callback
        load_dotenv(_DOTENV, encoding="utf-8-sig")
        for name in unset & os.environ.keys():
            later(_take_back, name, os.environ[name])
        for name, level in _LEVELS.items():
            logger = logging.getLogger(name)
            later(logger.setLevel, logger.level)
            logger.setLevel(level)
        files = resource.RLIMIT_NOFILE
        later(resource.setrlimit, files, resource.getrlimit(files))
        allow_many_sockets()
        later(csv.field_size_limit, csv.field_size_limit())
        later(unload_files)
        later(close_idle)


def _take_back(variable: str, lent: str) -> None:
    if os.environ.get(variable) == lent:  # Or the caller has set it meanwhile.
        del os.environ[variable]


borrowed_process = _Host().borrowed
