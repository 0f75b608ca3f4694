"""Everything that a command prints passes here, so that no text can steer the terminal."""

import sys
from contextlib import suppress
from enum import IntEnum

from ..agent.transcript import printable
from ..core.words import worded


class Exit(IntEnum):
    """How a command ends."""

    OK = 0
    SOME_FAILED = 1
    REFUSED = 2
    PAUSED = 3
    INTERRUPTED = 130


def show(text: str = "") -> None:
    """The result, on standard output."""
    print(_fit(text, sys.stdout.encoding), flush=True)


def tell(text: str = "") -> None:
    """Progress and advice, on standard error. A full disk must not stop the work."""
    with suppress(OSError):
        print(_fit(text, sys.stderr.encoding), file=sys.stderr, flush=True)


def read_line(prompt: str = "> ") -> str:
    """Unbuffered: a thread that holds the lock of sys.stdin would crash the interpreter's exit."""
    if sys.stdin.isatty():
        print(prompt, end="", file=sys.stderr, flush=True)
    with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
        return lines.readline().decode(errors="replace")
    return ""


def _fit(text: str, encoding: str | None) -> str:
    encoding = encoding or "utf-8"  # Under a live bar, the stream is rich's, and has none.
    return printable(worded(text)).encode(encoding, errors="replace").decode(encoding)


def clip(text: str, width: int) -> str:
    line = " ".join(worded(text)[: width * 4].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60:02} min"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
