"""Keeps the machine from falling asleep, where the system has a command for it."""

import subprocess
import sys
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress

_COMMAND = (
    ["caffeinate", "-i", "-s"]
    if sys.platform == "darwin"
    else ["systemd-inhibit", "--what=idle:sleep", "--who=askq", "--why=A batch is running"]
)


@contextmanager
def kept_awake() -> Generator[None]:
    """The command lasts as long as its `cat`, whose input closes however this process ends."""
    with ExitStack() as stack:
        with suppress(OSError):
            keeper = subprocess.Popen(
                [*_COMMAND, "cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # With no terminal, it cannot ask for a password.
            )
            stack.enter_context(keeper)
            stack.callback(keeper.terminate)
        yield
