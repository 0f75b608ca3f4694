"""Finding a table's header, which may stand below a title or be missing."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from ..core.words import the
from .cells import Cell, Record, filled, text_of
from .columns import USUAL_NAMES, Wanted, fold, letter_in

_ROWS_SEARCHED = 50
_ROWS_SEARCHED_FIRST = 20
_QUESTION_MARKS = ("?", "؟", "\N{FULLWIDTH QUESTION MARK}")
_SENTENCE_ENDS = (*_QUESTION_MARKS, *".!。")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/ -]*")
_QUESTION_END = re.compile(f"[{''.join(_QUESTION_MARKS)}][^\\w]{{0,3}}(\\([^()]*\\))?\\Z")
_REFERENCE = re.compile(r"(?=.*\d)[\w&./-]{1,20}(?<=\w)(?=\W*\Z)")
_REQUEST = re.compile(
    r"(please )?((describe|explain|provide|specify|outline|summari[sz]e|identify|confirm|indicate)"
    r"|(list|name|state|detail|attach) (your|all|any|each|the)|(do|are|have) you) \w",
    re.IGNORECASE,
)
_NAMES_OF_IDS = ("#", "id", "no", "nr", "number", "ref", "ticket", "ticket id")
_COLONS = (":", "\N{FULLWIDTH COLON}")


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
    after: int = 0
    """The last row of the title, if that is not above a header."""
    is_given: bool = False
    is_doubtful: bool = False
    """It may as well be the first question."""

    @property
    def start(self) -> int:
        return max(self.number, self.after) + 1

    @property
    def merit(self) -> tuple[int, ...]:
        """For choosing a separator. A wrong one finds a single column, or splits a later row."""
        return self.fit, self.is_plain, self.width > 1, -self.number, self.width

    def notes(self, unit: str) -> list[str]:
        if self.is_given:
            return []
        if not self.number:
            return [f"There is no header: the first {unit} reads like a question, and is asked."]
        if self.titles or (self.by_letter and not self.fit):
            return [f"The header is {unit} {self.number}. If it is not, give {the.header_row}."]
        return []


def find_header(records: Iterable[Record], wanted: Wanted) -> Header | None:
    """The row that is given, or that names the wanted columns, or else the likeliest.

    None if all are blank, or the one that is given.
    """
    top = (record for record in records if filled(record[1]))
    rows = [
        Header(
            number, tuple(text_of(c).strip() for c in cells), wanted.fit(cells), filled(cells), i
        )
        for i, (number, cells) in enumerate(islice(top, _ROWS_SEARCHED + (wanted.header_row or 0)))
    ]
    if not rows:
        return None
    if wanted.header_row is not None:
        given = _given(wanted.header_row, rows, wanted)
        return given and given._replace(is_given=True)
    titled = _with_facts_as_titles(rows)
    guess = _guess(titled, wanted)
    facts = [row for row, now in zip(rows, titled, strict=True) if row != now]
    if facts and not guess.fit and _follows_gap(rows[facts[-1].titles + 1], rows):
        guess = guess._replace(after=facts[-1].number * (guess.number < facts[-1].number))
    # A long form has its header again above each section.
    first = next((row for row in rows if row.columns == guess.columns), guess)
    return guess._replace(number=first.number, titles=first.titles) if guess.number else guess


def is_question(text: str) -> bool:
    return any(mark in text for mark in _QUESTION_MARKS)


def ends_as_question(text: str) -> bool:
    """Unlike an instruction such as "Need help? Write to us", and a header such as "Done?"."""
    is_short = text.isascii() and len(text.split()) < 2
    return not is_short and bool(_QUESTION_END.search(text.strip()[-200:]))


def is_request(text: str) -> bool:
    """Whether it asks without a question mark, as "Describe your backups" does."""
    return bool(_REQUEST.match(text))


def is_fact(texts: Sequence[str]) -> bool:
    """Whether a row gives details of the file, as "Client:" and "Acme" do."""
    label, value, *_ = [*filter(None, map(str.strip, texts)), "", ""]
    if ": " in label and ": " in value:
        return True
    return label.endswith(_COLONS) and bool(value) and not value.endswith(_COLONS)


def reference_in(cells: Sequence[Cell], column: int) -> str:
    """The form of the number that stands before a question: "a-0" for GNRL-01, "0" for 7."""
    for cell in cells[:column]:
        if found := _REFERENCE.match(text_of(cell).strip()):
            return re.sub(r"\d[\d.]*", "0", re.sub(r"[^\d./-]+", "a", found[0]))
    return ""


def _without_header(rows: Sequence[Header]) -> Header:
    width = max(len(row.columns) for row in rows)
    return Header(0, ("",) * width, fit=0, width=rows[0].width, by_letter=True)


def _given(number: int, rows: list[Header], wanted: Wanted) -> Header | None:
    if not number and (wanted.letters or _is_wide(rows)):
        return _without_header(rows)
    if not number:
        return _one_unnamed_column(rows[0])
    row = next((row for row in rows if row.number == number), None)
    return row and row._replace(by_letter=bool(wanted.letters) and not row.fit)


def _with_facts_as_titles(rows: list[Header]) -> list[Header]:
    """Such lines count as one cell that names nothing, if a row of labels follows them."""
    above = list(takewhile(lambda row: row.width == 1 or is_fact(row.columns), rows))
    above = max(above, _title_block(rows), key=len)
    if len(above) == len(rows):  # The table may have a single column.
        above = above[: max((row.titles + 1 for row in above if row.width > 1), default=0)]
    rest = rows[len(above) :]
    if not (rest and _is_labels(rest[0])):
        return rows
    is_named_below = any(row.fit for row in rest[:_ROWS_SEARCHED_FIRST])
    return [
        row
        if row.width == 1 or (row.fit > 1 and not is_named_below)
        else row._replace(width=1, fit=0)
        for row in above
    ] + rest


def _title_block(rows: list[Header]) -> list[Header]:
    """A title with a line such as "Client" and "Acme", if a sure header follows them."""

    def goes_on(row: Header) -> bool:
        return not (_follows_gap(row, rows) or fold(row.columns[0]).strip(".") in _NAMES_OF_IDS)

    block = list(takewhile(goes_on, rows))
    below = rows[len(block) : len(block) + 2]
    if len(below) < 2 or rows[0].width > 1 or sum(row.width > 1 for row in block) != 1:
        return []
    header, first = below
    is_full = header.width >= max(first.width, 2) and _is_labels(header)
    return block if is_full and stands_over_numbers(header, first.columns) else []


def _guess(rows: list[Header], wanted: Wanted) -> Header:
    first, near = rows[0], rows[:_ROWS_SEARCHED_FIRST]
    if named := [row for row in near if row.fit and _stands_as_header(row, near)]:
        return max(named, key=lambda row: (row.fit, row.width))
    # One letter that stands alone in a row further down is more likely a grade than a name.
    named = [row for row in rows if row.fit and _follows_wide_titles(row, rows)]
    if named and not (wanted.letters and max(wanted.letters) < 26):
        return max(named, key=lambda row: (row.fit, row.width))._replace(is_plain=False)
    if wanted.letters and min(wanted.letters) < max(len(row.columns) for row in rows):
        whole = [row for row in rows if all(_over(row, at) for at in wanted.letters)] or rows
        lengths = {at: sum(len(_over(row, at)) for row in whole) for at in wanted.letters}
        return _over_column(max(lengths, key=lengths.__getitem__), rows, wanted)
    if first.width > 1 or _is_wide(near[1:]):
        first = next(row for row in near if row.width > 1)
        later = (row for row in near[first.titles + 1 :] if _outranks(row, first, rows))
        return next((row._replace(fit=0) for row in later), first)
    return _one_unnamed_column(first) if _is_sentence("".join(first.columns)) else first


def _one_unnamed_column(first: Header) -> Header:
    return Header(0, tuple(name and "question" for name in first.columns), fit=0, width=1)


def _outranks(row: Header, first: Header, rows: list[Header]) -> bool:
    """Whether `first` only gives a detail of the file, such as "Client" and "Acme"."""
    if not _is_labels(row) or any(other.width > first.width for other in rows[: row.titles]):
        return False
    if row.width > first.width:
        return _follows_gap(row, rows) or (first.titles > 0 and first.width == 2)
    is_alone = row.titles == first.titles + 1 and _follows_gap(row, rows)
    below = rows[row.titles + 1 : row.titles + 2]
    is_header = any(stands_over_numbers(row, other.columns) for other in below)
    return row.width == first.width and is_alone and is_header


def stands_over_numbers(header: Header, below: Sequence[Cell]) -> bool:
    """Whether it has a word where the next row has a number or a date, as only a header does."""
    return any(
        name and not _NUMBER_OR_DATE.fullmatch(name) and _NUMBER_OR_DATE.fullmatch(text_of(cell))
        for name, cell in zip(header.columns, below, strict=False)
    )


def _over(row: Header, column: int) -> str:
    return "".join(row.columns[column : column + 1])


def _over_column(column: int, rows: list[Header], wanted: Wanted) -> Header:
    """The header of a form, which need not name the column of questions."""
    targets = {fold(name) for name in wanted.targets.values() if len(name) > 1}

    def fit(row: Header) -> int:
        named = len(targets.intersection(map(fold, row.columns)))
        return named + (row.width > 1 and fold(_over(row, column)) in USUAL_NAMES)

    def lacks_only_this(row: Header) -> bool:
        return row.width > 2 and not _over(row, column)

    def merit(row: Header) -> tuple[int, ...]:
        return fit(row), row.width + lacks_only_this(row) + _is_labels(row), _follows_gap(row, rows)

    def is_asked(row: Header) -> bool:
        """It reads like a question, or is numbered as the next row is."""
        own, *next = (reference_in(r.columns, column) for r in rows[row.titles : row.titles + 2])
        text = _over(row, column)
        return (is_question(text) or bool(own and [own] == next)) and not text.endswith(".")

    least_width = 2 if _is_wide(rows) else 1
    above = list(takewhile(lambda row: not is_asked(row), rows))
    letters = [at for name in wanted.targets.values() if (at := letter_in(name)) is not None]
    for row in above if letters else ():
        if all(_over(row, at) for at in (column, *letters)) and row.width > 1:
            # A row that is filled in may be wider than its header.
            above = [
                each for each in above if each.number <= row.number or _follows_gap(each, rows)
            ]
            break
    likely = [row for row in rows if fit(row)] or [
        row
        for row in above
        if row.width >= least_width and not _is_sentence(_over(row, column), words=6)
    ]
    if not any(fit(row) or row.width > 2 for row in likely):  # The first section may have none.
        likely += [row for row in rows if lacks_only_this(row) and _is_labels(row)][:1]
    best = max(likely, key=merit, default=None)
    if not best or (is_request(_over(best, column)) and not fit(best)):
        return _without_header(rows)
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
