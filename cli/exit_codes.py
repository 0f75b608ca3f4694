"""How a command ends."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    SOME_FAILED = 1
    REFUSED = 2
    PAUSED = 3
    INTERRUPTED = 130
