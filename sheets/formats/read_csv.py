"""Reading CSV and TSV, whichever separator they use."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from ..columns import Wanted
from ..header import Header, find_header
from ..layout import Format, Layout
from ..limits import MAX_ROW_BYTES, SheetError
from ..table import Record, Table
from ..text import first_line, has_bom, lines

SEPARATORS = ",;\t|"

_SEP_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_LINES_SEARCHED = 200
_NO_SEPARATOR = "\ud800"  # No decoded text holds a surrogate.


def read_csv(file: BinaryIO, wanted: Wanted, format: Format = "csv") -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    name = wanted.name
    top = list(islice(lines(file, name), _LINES_SEARCHED)) if first_line(file, name) else [""]
    separators = "\t" + SEPARATORS if format == "tsv" else SEPARATORS
    if declared := _SEP_LINE.fullmatch(top[0]):
        separators, top[0] = declared[1], "\n"

    readings = [(h, sep) for sep in separators if (h := find_header(_skim(top, sep), wanted))]
    if not readings or not "".join(top).strip('" \r\n' + SEPARATORS):
        return Table(Layout(format, ()), (), "line")
    header, separator = max(readings, key=lambda reading: reading[0].merit)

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
    return Table(layout, _below(header, records, name, splitter), "line", notes, header.number)


def _skim(top: list[str], separator: str) -> Iterator[Record]:
    reader = csv.reader(top, delimiter=separator, skipinitialspace=separator != " ")
    number = 1
    with suppress(csv.Error):
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1


def _has_bare_quotes(text: Iterable[str]) -> bool:
    """Spreadsheets quote TSV as they do CSV, but most programs never quote it."""
    try:
        deque(csv.reader(text, delimiter="\t", strict=True), maxlen=0)
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _parse(
    text: Iterable[str], name: str, start: int, separator: str, *, spaced: bool, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        text, delimiter=separator, skipinitialspace=spaced, quoting=quoting, strict=True
    )
    number = start
    try:
        for cells in reader:
            yield number, cells
            number = start + reader.line_num
    except csv.Error:
        raise SheetError(
            f"{name}, line {number} has a quotation mark that is not closed at the value's end.\n"
            'Quote the whole value and double the marks inside it: """Emma"" is by whom?"'
        ) from None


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
            raise SheetError(
                f"{name}, line {number} has {len(cells)} values, but the header has {width}.\n"
                f"Put double quotes around any value that holds {separator!r}, "
                "or name the extra column in the header."
            )
        else:
            yield number, cells[:width]


def _continues(cell: str) -> bool:
    """Whether this looks like the rest of a sentence that was split at its comma."""
    return cell.startswith(" ") and not cell.isspace()
