"""Reading CSV and TSV, whichever separator they use, and writing them."""

import codecs
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any, BinaryIO

from ...core.errors import Refusal
from ..cells import Cell, Record, filled, text_of
from ..columns import Wanted
from ..header import Header, find_header
from ..layout import Format, Layout
from ..limits import MAX_COLUMNS, MAX_NAME_CHARS, MAX_ROW_BYTES, NAME_TOO_LONG
from ..table import Table, Top
from .text import first_line, has_bom, lines

SEPARATORS = ",;\t|"

_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_LINES_SEARCHED = 200
_MOST_VALUES = 16_384  # Excel may write so many, with all but a few empty.
_NO_SEPARATOR = "\ud800"  # No decoded text holds a surrogate.
_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r]")
_NUMBER = re.compile(r"[-+][$€£]?[\d.,]*\d([eE][-+]?\d+)?%?")


def read_csv(file: BinaryIO, wanted: Wanted, format: Format = "csv") -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    name = wanted.name
    searched = islice(lines(file, name), _LINES_SEARCHED + (wanted.header_row or 0))
    top = list(_top(searched)) if first_line(file, name) else [""]
    separators = "\t" + SEPARATORS if format == "tsv" else SEPARATORS
    if declared := _SEP_LINE.fullmatch(top[0]):
        separators, top[0] = declared[1], "\n"

    headers = (find_header(map(_clipped, _skim(top, sep)), wanted) for sep in separators)
    readings = [(header, sep) for header, sep in zip(headers, separators, strict=True) if header]
    if not readings or not "".join(top).strip('" \r\n' + SEPARATORS):
        return Table(Layout(format, ()), (), "line")
    header, separator = max(readings, key=lambda reading: reading[0].merit)
    if len(header.columns) > _MOST_VALUES:
        raise _too_wide(name, header.number or 1)
    if any(len(column) > MAX_NAME_CHARS for column in header.columns):
        raise Refusal(f"{name}, line {header.number} {NAME_TOO_LONG}")

    notes = header.notes("line")
    names = top[header.number - 1].rstrip() if header.number else ""
    spaced = 0 < names.count(separator) == names.count(separator + " ")
    quoted = separator != "\t" or not _has_bare_quotes(lines(file, name))
    if not quoted:
        notes.append("Its quotation marks do not enclose whole values, so they are read as text.")
    # A title is not held to the rules of quoting, so reading starts at the header.
    start = header.number or 1 + bool(declared)
    body = islice(lines(file, name), start - 1, None)
    # With one column there is nothing to separate, and a comma is punctuation.
    splitter = separator if len(header.columns) > 1 else _NO_SEPARATOR
    records = _parse(body, name, start, splitter, spaced=spaced, quoted=quoted)
    layout = Layout(
        format, header.columns, separator=separator, sep_line=bool(declared), bom=has_bom(file)
    )
    below = _below(header, records, name, splitter)
    skimmed = [r for r in _skim(top, splitter) if filled(r[1])]
    return Table(layout, below, "line", notes, header.number, Top(header, skimmed))


def _top(text: Iterable[str]) -> Iterator[str]:
    size = 0
    for line in text:
        yield line
        if (size := size + len(line)) > MAX_ROW_BYTES:
            return


def _skim(top: list[str], separator: str) -> Iterator[Record]:
    with suppress(csv.Error):
        yield from _Reader(top, separator, skipinitialspace=separator != " ")


def _clipped(record: Record) -> Record:
    """Of a value that is too long for a name, only its start and its last character."""
    texts = (str(cell).strip() for cell in record[1])
    return record[0], [text[:MAX_NAME_CHARS] + text[MAX_NAME_CHARS:][-1:] for text in texts]


def _has_bare_quotes(text: Iterable[str]) -> bool:
    """Spreadsheets quote TSV as they do CSV, but most programs never quote it."""
    try:
        deque(takewhile(lambda r: len(r[1]) <= _MOST_VALUES, _Reader(text, "\t", strict=True)), 0)
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _parse(
    text: Iterable[str], name: str, start: int, separator: str, *, spaced: bool, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = _Reader(text, separator, start, skipinitialspace=spaced, quoting=quoting, strict=True)
    try:
        for number, cells in reader:
            if len(cells) > _MOST_VALUES:
                raise _too_wide(name, number)
            yield number, cells
    except csv.Error:
        raise Refusal(
            f"{name}, line {reader.number} has a quotation mark that is not closed at the value's"
            ' end.\nQuote the whole value and double the marks inside it: """Emma"" is by whom?"'
        ) from None


def _too_wide(name: str, number: int) -> Refusal:
    return Refusal(
        f"{name}, line {number} is over the limit of {MAX_COLUMNS:,} columns.\n"
        "Remove those that you do not need."
    )


class _Reader:
    """`csv.reader`, with each record's line. It holds little of one that is too wide or long."""

    def __init__(self, text: Iterable[str], separator: str, start: int = 1, **how: Any) -> None:
        self.number = self._start = start
        """The first line of the record that is being read."""
        self._size = self._values = 0
        self._text = text
        self._how: dict[str, Any] = how | {"delimiter": separator}
        mark, spaces = re.escape(separator), " *" if how.get("skipinitialspace") else ""
        quoted = f'(?<![^{mark}]){spaces}"(?:[^"]++|"")*+|' * (how.get("quoting") != csv.QUOTE_NONE)
        self._marks = re.compile(f"{quoted}({mark})")

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(map(self._cut, self._text), **self._how)
        for cells in reader:
            yield self.number, cells
            self.number, self._size, self._values = self._start + reader.line_num, 0, 0

    def _cut(self, line: str) -> str:
        """A record that is too wide ends with the separator that makes it so."""
        is_in_quotes, self._size = self._size > 0, self._size + len(line)
        if self._size > 2 * MAX_ROW_BYTES:
            raise csv.Error
        if self._size < _MOST_VALUES:
            return line
        for mark in self._marks.finditer('"' * is_in_quotes + line):
            self._values += bool(mark[1])
            if self._values == _MOST_VALUES:
                return line[: mark.end() - is_in_quotes]
        return line


def _below(
    header: Header, records: Iterator[tuple[int, list[str]]], name: str, separator: str
) -> Iterator[Record]:
    """The rows under the header, none of them wider than it."""
    if header.number:
        next(records, None)
    width = len(header.columns)
    for number, cells in records:
        if len(cells) <= width:
            yield number, cells
        elif any(map(str.strip, cells[width:])) or any(map(_continues, cells[1:width])):
            raise Refusal(
                f"{name}, line {number} has {len(cells)} values, but the header has {width}.\n"
                f"Put double quotes around any value that holds {separator!r}, "
                "or name the extra column in the header."
            )
        else:
            yield number, cells[:width]


def _continues(cell: str) -> bool:
    """Whether this looks like the rest of a sentence that was split at its comma."""
    return cell.startswith(" ") and not cell.isspace()


class CsvSink:
    def __init__(
        self, file: BinaryIO, format: Format, layout: Layout, added: Sequence[str]
    ) -> None:
        as_it_came = format == layout.format
        separator = "\t" if format == "tsv" else layout.separator if as_it_came else ","
        text = codecs.getwriter("utf-8")(file, "backslashreplace")
        if layout.bom:
            file.write(codecs.BOM_UTF8)
        if layout.sep_line and as_it_came:
            text.write(f"sep={separator}\r\n")
        self._writer = csv.writer(text, delimiter=separator)
        self.write([*layout.columns], [*added])

    def write(self, own: list[Cell], added: list[Cell]) -> None:
        self._writer.writerow([*map(text_of, own), *map(_inert, added)])

    def close(self) -> None:
        pass


def without_guard(text: str) -> str:
    """Undo `_inert`."""
    return text[1:] if text.startswith("'") and _inert(text[1:]) == text else text


def _inert(cell: Cell) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = text_of(cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
