"""The child's side of confinement.py: a line of JSON comes in for each call, and one goes out."""

import json
import os
import resource
import signal
import sys
import traceback
from contextlib import suppress
from pkgutil import resolve_name

from ..core.errors import Problem
from ..core.words import READER, Surface
from ..documents.passages import Unreadable
from .confinement import dumped, hints_of
from .tools.lifeline import hold_on

MOST_BYTES = 2 * 2**30
MOST_IDLE_BYTES = 300 * 2**20
"""A child whose peak has risen by more is not kept."""


def _call(name: str, arguments: object, limit_s: float) -> tuple[str, object]:
    """The alarm is not caught, so it ends even a library's own loop."""
    function, hints = resolve_name(name), hints_of(name)
    signal.setitimer(signal.ITIMER_REAL, limit_s)
    try:
        return "result", dumped(hints.result, function(*hints.arguments.validate_python(arguments)))
    except Problem as problem:
        return problem.code, problem.message
    except Unreadable as error:
        return "unreadable", str(error)
    except MemoryError:
        return "over", ""
    except Exception:
        return "bug", traceback.format_exc()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _peak_bytes() -> int:
    """On Linux it begins at the parent's size."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _serve() -> None:
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    most_idle = _peak_bytes() + MOST_IDLE_BYTES
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # What a library prints is no reply.
        for line in sys.stdin:
            name, arguments, limit_s, reader = json.loads(line)
            READER.set(Surface(reader))
            outcome = _call(name, arguments, limit_s)
            print(json.dumps([*outcome, _peak_bytes() < most_idle]), file=replies, flush=True)


if __name__ == "__main__":
    hold_on()
    _serve()
