"""Cuts a document's text and tables into passages, each with its page or headings."""

import codecs
import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

MAX_PASSAGE_CHARS = 1200
MAX_ROW_CHARS = 10_000_000
_MAX_HEADER_CHARS = 600
_MAX_PADDED_COLUMNS = 200
_MAX_NAME_CHARS = 100
_ROWS_ABOVE_A_HEADER = 20

STRUCK = re.compile(r"~~(?=[^\s~])(?:[^~\n]++|\n(?!\n)|~(?!~))++(?<=\S)~~")

Row = Sequence[str]


class Unreadable(ValueError):
    """Why a file is skipped, as in "it is not UTF-8 text"."""


def encoding_of(path: Path) -> str:
    """Of a text file. What Windows saves as "Unicode" says so in its first bytes."""
    with path.open("rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return "utf-16" if is_wide else "utf-8-sig"


class Passage(NamedTuple):
    place: str
    """Such as "page 3" or "Access > Passwords". Empty in a file that has neither."""
    text: str


class Found(NamedTuple):
    file: str
    number: int
    place: str
    text: str

    @property
    def source(self) -> str:
        return f"{self.file}, {self.place}" if self.place else self.file


class Heading(NamedTuple):
    level: int
    """From 1."""
    text: str


class Table(NamedTuple):
    rows: Sequence[Row]


Block = str | Table


class _Piece(NamedTuple):
    first_row: int
    last_row: int
    text: str


def at_place(place: str, blocks: Iterable[Block]) -> Iterator[Passage]:
    """A short table shares its passage with the text around it."""
    joined = ""
    for piece in _pieces(blocks):
        if joined and len(joined) + len(piece) >= MAX_PASSAGE_CHARS:
            yield Passage(place, joined)
            joined = ""
        joined = f"{joined}\n{piece}" if joined else piece
    if joined:
        yield Passage(place, joined)


def under_headings(blocks: Iterable[Block | Heading]) -> Iterator[Passage]:
    trail: dict[int, str] = {}
    section: list[Block] = []
    for block in chain(blocks, [Heading(1, "the end")]):
        if not isinstance(block, Heading):
            if isinstance(block, Table) or block.strip():
                section.append(block)
        elif title := " ".join(block.text.split()):
            # A heading with nothing under it is kept as text: people write whole statements so.
            if section or block.level <= max(trail, default=0):
                yield from at_place(" > ".join(trail.values()), section or [trail[max(trail)]])
            trail = {level: text for level, text in trail.items() if level < block.level}
            trail[block.level], section = title, []


def by_rows(sheet: str, rows: Iterable[tuple[int, Row]]) -> Iterator[Passage]:
    for first, last, text in _table_pieces(rows):
        numbers = f"row {first}" if first == last else f"rows {first}-{last}"
        yield Passage(f"{sheet}, {numbers}" if sheet else numbers, text)


def cut(text: str, limit: int = MAX_PASSAGE_CHARS) -> list[str]:
    """Struck text that is cut has its marks in each piece."""
    text = re.sub(r"\n\s*\n", "\n\n", text)
    struck = [each.span() for each in STRUCK.finditer(text)] if len(text) > limit else []

    def mark(at: int) -> str:
        return "~~" if (after := bisect(struck, (at,))) and at < struck[after - 1][1] else ""

    pieces = (
        (each.start(), each[0].rstrip())
        for each in _cutter(limit - 4 * bool(struck)).finditer(text)
    )
    return [mark(start) + piece + mark(start + len(piece)) for start, piece in pieces]


@cache
def _cutter(limit: int) -> re.Pattern[str]:
    """All that is left, or else what fits up to the end of a paragraph, sentence, line or word."""
    ends = (r"\n\n", r"(?<=[.!?])\s", r"(?<=[\u3002\uff01\uff1f])", r"\n", r"\s", "")
    fitting = (rf"\S.{{{limit // 2},{limit - 1}}}(?={end})" for end in ends)
    return re.compile(rf"(?s)\S.{{,{limit - 1}}}\Z|" + "|".join(fitting))


def _pieces(blocks: Iterable[Block]) -> Iterator[str]:
    for _, group in groupby(blocks, type):
        texts: list[str] = []
        for block in group:
            if isinstance(block, Table):
                yield from (piece.text for piece in _table_pieces(enumerate(block.rows)))
            else:
                texts.append(block)
        yield from cut("\n".join(texts))


def _table_pieces(numbered: Iterable[tuple[int, Row]]) -> Iterator[_Piece]:
    """Below the header, each piece starts with it."""
    tidy = ((number, _tidy(row)) for number, row in numbered)
    rows = ((number, row) for number, row in tidy if any(row))
    top = list(islice(rows, _ROWS_ABOVE_A_HEADER + 1))
    if not top:
        return
    at = _header_position([row for _, row in top])
    header, repeated = top[at][1], ""
    names: Row = []
    piece: _Piece | None = None
    for number, row in chain(top, rows):
        line = _line([*row, *[""] * (min(len(header), _MAX_PADDED_COLUMNS) - len(row))])
        if piece and len(piece.text) + len(line) < MAX_PASSAGE_CHARS:
            piece = _Piece(piece.first_row, number, f"{piece.text}\n{line}")
        else:
            if piece:
                yield piece
            piece = _Piece(number, number, repeated + line)
            if len(piece.text) > MAX_PASSAGE_CHARS:
                yield from (_Piece(number, number, text) for text in _in_parts(row, names))
                piece = None
        if row is header:
            names = [brief(name) for name in header]
            repeated = f"{line if len(line) <= _MAX_HEADER_CHARS else _line(names)}\n"
    if piece:
        yield piece


def _tidy(row: Row) -> Row:
    # A small workbook can have one long text in each of many cells.
    if sum(map(len, row)) > MAX_ROW_CHARS:
        raise Unreadable(f"a row holds over {MAX_ROW_CHARS:,} characters")
    return [" ".join(cell.split()) for cell in row]


def _header_position(rows: Sequence[Row]) -> int:
    """The first row that is nearly as full as any: a title is not. Its corner may be blank."""
    counts = [len(set(row) - {""}) for row in rows]
    corner = min(next(at for at, cell in enumerate(row) if cell) for row in rows)
    return next(
        at
        for at, (row, count) in enumerate(zip(rows, counts, strict=True))
        if count + (count > 1 and not row[corner]) >= 0.75 * max(counts)
    )


def _in_parts(row: Row, names: Row) -> Iterator[str]:
    """A row too long for a passage, some columns at a time. Each part says which row it is of."""
    cells = [
        (at, text) for at, cell in enumerate(row) for text in cut(cell, MAX_PASSAGE_CHARS // 2)
    ]
    keys = {at: brief(row[at]) for at, _ in cells[:2]}

    def shown(part: dict[int, str]) -> str:
        header = [names[at] if at < len(names) else "" for at in part]
        return "\n".join(_line(line) for line in (header, [*part.values()]) if any(line))

    part: dict[int, str] = {}
    for at, text in cells:
        if at in part or len(shown(part | {at: text})) > MAX_PASSAGE_CHARS:
            yield shown(part)
            part = {column: key for column, key in keys.items() if column < at}
        part[at] = text
    yield shown(part)


def brief(text: str) -> str:
    if len(text) <= _MAX_NAME_CHARS:
        return text
    start = text[:_MAX_NAME_CHARS]
    return f"{start}…{'~~' * (start.count('~~') % 2)}"


def _line(row: Row) -> str:
    return "| " + " | ".join(cell.replace("|", "¦") for cell in row) + " |"
