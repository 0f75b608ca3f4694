"""Finds a page's tables from where its words stand, since a PDF does not mark them.

Words are joined into phrases, a phrase that wraps into a cell, cells at one height into a row,
and rows into a table. Distances are in heights of a line.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from .passages import Block, Table

HYPHEN = "\x02"
"""PDFium puts this where a word was broken at the end of a line."""
MAX_PHRASES = 5000
"""A page with more is a map or a drawing."""

_WIDEST_SPACE = 0.7
_WIDEST_KERNING = 0.2
_WIDEST_LEADING = 1.35
_NARROWEST_PROSE = 9
_LIST_MARK = re.compile(r"[•◦▪■·*\u2013\ue000-\uf8ff]|\(?(?:\d{1,2}|[a-z])[.)]")
_CLAUSE_NUMBER = re.compile(r"[\d.]*|\(?[A-Za-z]{1,4}[.)]")


class Box(NamedTuple):
    """Text on the page, where `top` is less than `bottom`."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    """The height of one line."""
    follows_a_space: bool = False
    """One that is in the file, and not a gap that PDFium took for one."""


_Row = list[list[Box]]
"""Cells from left to right, each as its lines."""


def lay_out(words: Iterable[Box]) -> list[Block]:
    """The words come in the file's order, which is mostly the order for reading them."""
    phrases = _phrases(list(words))
    if len(phrases) > MAX_PHRASES:
        return []
    return [block for flow in _flows(phrases) for block in _blocks(_rows(_cells(flow)))]


def _phrases(words: list[Box]) -> list[Box]:
    # Most programs write their spaces. There, a gap without one parts two cells, however narrow.
    writes_spaces = sum(word.follows_a_space for word in words) > len(words) / 10
    phrases: list[Box] = []
    for word in words:
        if phrases and _are_level(last := phrases[-1], word):
            starts_an_item = _LIST_MARK.fullmatch(last.text) and not (
                phrases[1:] and _are_level(phrases[-2], last)
            )
            space = _WIDEST_KERNING if writes_spaces and not word.follows_a_space else _WIDEST_SPACE
            widest = 2 if starts_an_item else space
            if -_overlap(last, word) < widest * max(last.size, word.size):
                word = _joined([phrases.pop(), word])
        phrases.append(word)
    return phrases


def _flows(phrases: list[Box]) -> Iterator[list[Box]]:
    """Prose that goes on far up the page is set in columns, and those are no table's."""

    def is_prose(lines: list[Box]) -> bool:
        width = median((each.right - each.left) / (each.size or 1) for each in lines)
        return width > _NARROWEST_PROSE and sum(_are_level(*two) for two in pairwise(lines)) < 2

    start = 0
    for at, (last, phrase) in enumerate(pairwise(phrases), 1):
        goes_up = last.top - phrase.top > 8 * last.size
        if goes_up and is_prose(phrases[max(0, at - 5) : at]) and is_prose(phrases[at : at + 5]):
            yield phrases[start:at]
            start = at
    yield phrases[start:]


def _cells(phrases: list[Box]) -> list[list[Box]]:
    """In doubt a line is left as a row of its own, which moves no word to a wrong row."""
    cells: list[list[Box]] = []
    for phrase, following in pairwise([*phrases, None]):
        if phrase and cells and _wraps(cells[-8:], phrase, following):
            cells[-1].append(phrase)
        elif phrase:
            cells.append([phrase])
    return cells


def _wraps(cells: list[list[Box]], below: Box, following: Box | None) -> bool:
    line = cells[-1][-1]
    starts_a_row = (
        following is not None
        and _are_level(below, following)
        and not any(_are_level(cell[-1], below) for cell in cells)
    )
    return (
        line.size / 2 < below.top - line.top < _WIDEST_LEADING * line.size
        and _overlap(line, below) > 0
        and line.right - line.left > 3 * line.size
        and not starts_a_row
    )


def _rows(cells: list[list[Box]]) -> Iterator[_Row]:
    for row in _bands(cells):
        if any(_overlap(_joined(a), _joined(b)) > 0 for a, b in pairwise(row)):
            yield from _bands([[line] for cell in row for line in cell])
        else:
            yield row


def _bands(cells: list[list[Box]]) -> list[_Row]:
    rows: list[_Row] = []
    bottom = 0.0
    for cell in sorted(cells, key=lambda cell: cell[0].top):
        if rows and cell[0].top + 0.4 * cell[0].size < bottom:
            rows[-1].append(cell)
            bottom = max(bottom, cell[-1].bottom)
        else:
            rows.append([cell])
            bottom = cell[-1].bottom
    return [sorted(row, key=lambda cell: cell[0].left) for row in rows]


def _blocks(rows: Iterable[_Row]) -> Iterator[Block]:
    table: list[list[Box]] = []
    for row in rows:
        cells = [_joined(cell) for cell in row]
        if table and not _goes_on(table, cells):
            yield _table(table)
            table = []
        if table or cells[1:]:
            table.append(cells)
        else:
            yield "\n".join(line.text for line in row[0]).replace(f"{HYPHEN}\n", "").rstrip(HYPHEN)
    if table:
        yield _table(table)


def _goes_on(table: list[list[Box]], row: list[Box]) -> bool:
    """Not after a wide gap, nor with a line that runs across the columns."""
    gap = min(cell.top for cell in row) - max(cell.bottom for cell in table[-1])
    crossed = sum(_overlap(row[0], cell) > 0 for cell in max(table, key=len))
    return gap < 3 * row[0].size and (len(row) > 1 or crossed < 2)


def _table(rows: list[list[Box]]) -> Block:
    is_a_list = all(
        len(row) == 1 or (len(row) == 2 and _CLAUSE_NUMBER.fullmatch(row[0].text)) for row in rows
    )
    if is_a_list or all(len(row) == 1 and _overlap(row[0], rows[0][0]) > 0 for row in rows[1:]):
        return "\n".join(_joined(row).text for row in rows).replace(HYPHEN, "")
    columns = _columns(rows)
    texts = [[""] * len(columns) for _ in rows]
    for line, row in zip(texts, rows, strict=True):
        for cell in row:
            at = max(range(len(columns)), key=lambda at: _overlap(columns[at], cell))
            line[at] += f" {cell.text.replace(HYPHEN, '')}"
    return Table(_under_their_headers(texts))


def _columns(rows: list[list[Box]]) -> list[Box]:
    """The fullest rows set them, so that a cell which spans two does not make them one."""
    columns: list[Box] = []
    for row in sorted(rows, key=len, reverse=True):
        for cell in row:
            met = [at for at, column in enumerate(columns) if _overlap(column, cell) > 0]
            if not met:
                columns.append(cell)
            elif len(met) == 1:
                columns[met[0]] = _joined([columns[met[0]], cell])._replace(text="")
    return sorted(columns, key=lambda column: column.left)


def _under_their_headers(rows: list[list[str]]) -> list[list[str]]:
    """Numbers set to the right may stand clear of a header set to the left."""
    header, *body = rows
    for at in reversed(range(1, len(header))):
        if header[at - 1] and not header[at] and not any(row[at - 1] for row in body):
            for row in rows:
                row[at - 1] += row.pop(at)
    return rows


def _joined(boxes: list[Box]) -> Box:
    texts, lefts, rights, tops, bottoms, sizes, _ = zip(*boxes, strict=True)
    text = " ".join(texts).replace(f"{HYPHEN} ", "")
    return Box(text, min(lefts), max(rights), min(tops), max(bottoms), max(sizes))


def _overlap(a: Box, b: Box) -> float:
    """From side to side. A gap is negative."""
    return min(a.right, b.right) - max(a.left, b.left)


def _are_level(a: Box, b: Box) -> bool:
    return min(a.bottom, b.bottom) - max(a.top, b.top) > min(a.size, b.size) / 2
