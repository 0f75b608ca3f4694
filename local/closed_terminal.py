"""Printing to a terminal that has been closed must fail neither a command nor a tool."""

import errno
import io
from typing import Any, TextIO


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
