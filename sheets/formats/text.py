"""A text file's lines, and plain text, which has a question a line."""

import codecs
import io
import re
from collections.abc import Generator
from contextlib import contextmanager
from itertools import count, dropwhile
from tempfile import TemporaryFile
from typing import BinaryIO

from ...core.errors import Refusal
from ...core.words import mention, the
from ..columns import SURE_NAMES, Wanted, fold
from ..layout import Layout
from ..limits import MAX_ROW_BYTES
from ..table import Table

HALF_A_CHARACTER = "has half of a character, such as \\ud83d from a cut emoji.\nRemove it."

_PIECE_CHARS = 2**16
_BAD_BYTE = re.compile("[\udc80-\udcff]")


@contextmanager
def as_utf8(file: BinaryIO, name: str, encoding: str | None) -> Generator[BinaryIO]:
    """A copy has a byte-order mark, so its answers have one, and Excel reads them as UTF-8."""
    if encoding is None or _codec(encoding) in ("utf-8", "utf-8-sig"):
        yield file
        return
    with TemporaryFile() as copy:
        copy.write(codecs.BOM_UTF8)
        number = 1
        try:
            with _decoded(file, encoding) as text:
                while line := text.readline(MAX_ROW_BYTES):
                    copy.write((line.removeprefix("\ufeff") if number == 1 else line).encode())
                    number += 1
        except UnicodeError:
            raise Refusal(
                f"{name}, line {number} is not {encoding} text.\n"
                f"Name another encoding with {the.encoding}, or save the file as UTF-8."
            ) from None
        yield copy


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)  # Unlike a look-up, this refuses such codecs as "zip".
    except (LookupError, ValueError):
        raise Refusal(
            f'{the.encoding} "{encoding}" is not an encoding that askq knows.\n'
            "Usual ones are cp1252, cp1251, shift_jis, gb18030 and utf-16."
        ) from None
    return codecs.lookup(encoding).name


def has_bom(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8


def first_line(file: BinaryIO, name: str) -> str:
    """The first line that is not blank, stripped. Of a long one, only its start."""
    with _decoded(file) as text:
        while (line := text.readline(100_000)).isspace():
            pass
    if "\0" in line:
        raise _not_utf8(name, 1)
    if line.startswith("```"):
        raise Refusal(f"{name} begins with a Markdown code fence.\nRemove the lines with ```.")
    return line.strip()


def lines(file: BinaryIO, name: str) -> Generator[str]:
    """Every line from the start of the file, with its line end."""
    with _decoded(file) as text:
        for number in count(1):
            if not (line := text.readline(MAX_ROW_BYTES + 1)):
                return
            if len(line) > MAX_ROW_BYTES:
                raise Refusal(
                    f"{name}, line {number} is over the limit of {MAX_ROW_BYTES:,} bytes.\n"
                    "Shorten it."
                )
            if not line.isascii() and not is_unicode(line):
                raise _not_utf8(name, number)
            yield line


def pieces(file: BinaryIO, name: str) -> Generator[str]:
    """The text from the start of the file, however long its lines are."""
    with _decoded(file) as text:
        number = 1
        while piece := text.read(_PIECE_CHARS):
            if not piece.isascii() and (bad := _BAD_BYTE.search(piece)):
                raise _not_utf8(name, number + piece.count("\n", 0, bad.start()))
            number += piece.count("\n")
            yield piece


def is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


@contextmanager
def _decoded(file: BinaryIO, encoding: str = "utf-8-sig") -> Generator[io.TextIOWrapper]:
    file.seek(0)
    # Bad bytes are let through so that the error can name their line.
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
    try:
        yield text
    finally:
        if not file.closed:
            text.detach()


def _not_utf8(name: str, number: int) -> Refusal:
    return Refusal(
        f"{name}, line {number} is not UTF-8 text.\n"
        'Save the file as UTF-8. In Excel, choose "CSV UTF-8" or "Excel Workbook". '
        f"Or name its encoding, as in {mention('encoding', 'cp1252')}."
    )


def read_lines(file: BinaryIO, wanted: Wanted) -> Table:
    layout = Layout("csv", ("question",), bom=has_bom(file))
    has_header = wanted.header_row != 0 and fold(first_line(file, wanted.name)) in SURE_NAMES
    numbered = enumerate(lines(file, wanted.name), 1)
    records = dropwhile(lambda r: not r[1][0], ((n, [line.strip()]) for n, line in numbered))
    if has_header:
        next(records)
    return Table(layout, records, "line")
