"""Child processes that die with their parent, even if it is killed and they hold the GIL.

They outlive their terminal: printing to one that has been closed must not fail a tool.
"""

import errno
import fcntl
import io
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TextIO

_VARIABLE = "ASKQ_LIFELINE_FD"


class Child(subprocess.Popen[bytes]):
    """Runs one of our modules, which calls `hold_on`, in a process group of its own."""

    def __init__(
        self, module: str, *args: str, env: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        theirs, self._lifeline = os.pipe()
        options.setdefault("stdin", subprocess.DEVNULL)
        # -P keeps the working folder off the path: a user's `random.py` would shadow Python's.
        super().__init__(
            [sys.executable, "-P", "-m", module, *args],
            env={**os.environ, **(env or {}), _VARIABLE: str(theirs)},
            pass_fds=[theirs, *options.pop("pass_fds", ())],
            start_new_session=True,
            **options,
        )
        os.close(theirs)

    def destroy(self) -> None:
        """Kill it, and whatever it has started."""
        if self._lifeline is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            self.wait()
            os.close(self._lifeline)
            self._lifeline = None


def hold_on() -> None:
    """End this process group when the parent's end of the pipe closes."""
    sys.stdout, sys.stderr = forgiving(sys.stdout), forgiving(sys.stderr)
    lifeline = int(os.environ.pop(_VARIABLE))
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":  # The kernel sends the signal, so no Python has to run.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, name="askq-lifeline", daemon=True).start()


class _Forgiving(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EIO, errno.EPIPE):
                raise
            return len(data)


def forgiving(stream: TextIO) -> TextIO:
    """The same stream, which drops what is written once nobody is there to read it."""
    buffer = io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
