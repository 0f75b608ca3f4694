"""Finding a table's header, which may stand below a title or be missing."""

import re
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import NamedTuple

from .cells import filled, text_of
from .columns import USUAL_NAMES, Wanted, fold
from .table import Record

_ROWS_SEARCHED = 50
_ROWS_SEARCHED_FIRST = 20
_QUESTION_MARKS = ("?", "؟", "\N{FULLWIDTH QUESTION MARK}")
_SENTENCE_ENDS = (*_QUESTION_MARKS, *".!。")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/ -]*")


class Header(NamedTuple):
    number: int
    """Its line or row. 0 if the table has none."""
    columns: tuple[str, ...]
    fit: int
    width: int
    titles: int = 0
    is_plain: bool = True
    """False if what stands above it is too wide to be surely a title."""
    by_letter: bool = False
    """Whether the question's column is known by its letter, and not by a name in this row."""

    @property
    def merit(self) -> tuple[int, ...]:
        """For choosing a separator. A wrong one finds a single column, or splits a later row."""
        return self.fit, self.is_plain, self.width > 1, -self.number, self.width

    def notes(self, unit: str) -> list[str]:
        if not self.number:
            return [f"There is no header: the first {unit} reads like a question, and is asked."]
        if self.titles:
            return [f"The header is {unit} {self.number}. What stands above it is left out."]
        return [f"The header is {unit} {self.number}."] if self.by_letter and not self.fit else []


def find_header(records: Iterable[Record], wanted: Wanted) -> Header | None:
    """The row that names the wanted columns, or else the likeliest. None if all are blank."""
    top = list(islice((record for record in records if filled(record[1])), _ROWS_SEARCHED))
    rows = [
        Header(
            number, tuple(text_of(c).strip() for c in cells), wanted.fit(cells), filled(cells), i
        )
        for i, (number, cells) in enumerate(top)
    ]
    if not rows:
        return None
    first, near = rows[0], rows[:_ROWS_SEARCHED_FIRST]
    if named := [row for row in near if row.fit and _stands_as_header(row, near)]:
        return max(named, key=lambda row: (row.fit, row.width))
    # One letter that stands alone in a row further down is more likely a grade than a name.
    is_one_letter = wanted.letter is not None and len(wanted.column or "") == 1
    named = [row for row in rows if row.fit and _follows_wide_titles(row, rows)]
    if named and not is_one_letter:
        return max(named, key=lambda row: (row.fit, row.width))._replace(is_plain=False)
    if wanted.letter is not None and wanted.letter < max(len(row.columns) for row in rows):
        return _over_column(wanted.letter, rows, wanted)
    if first.width > 1:
        wider = (row for row in near if row.width > first.width and _follows_gap(row, rows))
        return next((row._replace(fit=0) for row in wider if _is_labels(row)), first)
    if _is_wide(near[1:]):
        return next(row for row in near if row.width > 1)
    if _is_sentence("".join(first.columns)):
        return Header(0, tuple(name and "question" for name in first.columns), fit=0, width=1)
    return first


def is_question(text: str) -> bool:
    return any(mark in text for mark in _QUESTION_MARKS)


def _over_column(column: int, rows: list[Header], wanted: Wanted) -> Header:
    """The header of a form, which need not name the column of questions."""
    targets = {fold(name) for name in wanted.targets.values() if len(name) > 1}

    def over(row: Header) -> str:
        return "".join(row.columns[column : column + 1])

    def fit(row: Header) -> int:
        named = len(targets.intersection(map(fold, row.columns)))
        return named + (row.width > 1 and fold(over(row)) in USUAL_NAMES)

    def merit(row: Header) -> tuple[int, ...]:
        lacks_only_this = row.width > 2 and not over(row)
        return fit(row), row.width + lacks_only_this + _is_labels(row), _follows_gap(row, rows)

    least_width = 2 if _is_wide(rows) else 1
    likely = [row for row in rows if fit(row)] or [
        row
        for row in takewhile(lambda row: not is_question(over(row)), rows)
        if row.width >= least_width and not _is_sentence(over(row), words=6)
    ]
    if not likely:
        blank = ("",) * len(rows[0].columns)
        return Header(0, blank, fit=0, width=rows[0].width, by_letter=True)
    best = max(likely, key=merit)
    return best._replace(fit=min(fit(best), 1), by_letter=True)


def _follows_wide_titles(row: Header, rows: list[Header]) -> bool:
    """Whether it is a header below such rows as "Exported, 2026-01-05"."""
    if row.width < 2 or not _is_labels(row) or not _is_wide(rows[row.titles + 1 :]):
        return False
    return _follows_gap(row, rows) or rows[0].width < row.width or not _is_labels(rows[0])


def _follows_gap(row: Header, rows: list[Header]) -> bool:
    return row.titles > 0 and row.number > rows[row.titles - 1].number + 1


def _is_labels(row: Header) -> bool:
    return not any(
        _NUMBER_OR_DATE.fullmatch(text) or (is_question(text) and len(text.split()) > 3)
        for text in row.columns
    )


def _stands_as_header(row: Header, rows: list[Header]) -> bool:
    """Whether only titles are above it. If not, it is data that holds a word like "question"."""
    above, below = rows[: row.titles], rows[row.titles + 1 :]
    if above and row.width == 1 and (row.fit < 2 or len(above) > 2):
        return False
    if any(other.fit for other in above) and not _is_wide(below):
        return False
    return all(
        other.width <= max(1, row.width // 2) or other.columns[0].startswith("#") for other in above
    )


def _is_wide(rows: list[Header]) -> bool:
    return 2 * sum(row.width > 1 for row in rows) > len(rows)


def _is_sentence(text: str, words: int = 3) -> bool:
    return text.endswith(_SENTENCE_ENDS) or len(text.split()) > words
