"""A text file's lines."""

import io
from codecs import BOM_UTF8
from collections.abc import Generator
from contextlib import contextmanager
from itertools import count
from typing import BinaryIO

from .limits import MAX_ROW_BYTES, SheetError

HALF_A_CHARACTER = "has half of a character, such as \\ud83d from a cut emoji.\nRemove it."


def has_bom(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(len(BOM_UTF8)) == BOM_UTF8


def first_line(file: BinaryIO, name: str) -> str:
    """The first line that is not blank, stripped. Of a long one, only its start."""
    with _decoded(file) as text:
        while (line := text.readline(100_000)).isspace():
            pass
    if "\0" in line:
        raise _not_utf8(name, 1)
    if line.startswith("```"):
        raise SheetError(f"{name} begins with a Markdown code fence.\nRemove the lines with ```.")
    return line.strip()


def lines(file: BinaryIO, name: str, longest: int = MAX_ROW_BYTES) -> Generator[str]:
    """Every line from the start of the file, with its line end."""
    with _decoded(file) as text:
        for number in count(1):
            if not (line := text.readline(longest + 1)):
                return
            if len(line) > longest:
                raise SheetError(
                    f"{name}, line {number} is over the limit of {longest:,} bytes.\nShorten it."
                )
            if not line.isascii() and not is_unicode(line):
                raise _not_utf8(name, number)
            yield line


def is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


@contextmanager
def _decoded(file: BinaryIO) -> Generator[io.TextIOWrapper]:
    file.seek(0)
    # Bad bytes are let through so that the error can name their line.
    text = io.TextIOWrapper(file, "utf-8-sig", errors="surrogateescape", newline="")
    try:
        yield text
    finally:
        if not file.closed:
            text.detach()


def _not_utf8(name: str, number: int) -> SheetError:
    return SheetError(
        f"{name}, line {number} is not UTF-8 text.\n"
        'Save the file as UTF-8. In Excel, choose "CSV UTF-8" or "Excel Workbook".'
    )
