"""A batch's rows as a reviewer sees them: filtered, searched, and with the file's own columns."""

import asyncio
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import aclosing
from typing import Any, Literal, NamedTuple

from ..core.cell_rules import CellRule
from ..core.record import Record
from ..sheets import Row
from ..sheets.cells import letter_of, shown
from ..sheets.columns import fold
from ..store import marks
from ..store.details import Details
from ..store.questions import Question
from ..store.records import Page, Run
from ..store.runs import Texts
from ..store.store import Store
from .export import fields_in, layout_of
from .kinds import Kinds
from .review import places_of, turns_of
from .starting import last_sample

MOST_COLUMNS, CELL_CHARS = 100, 2000
SEARCH_S, AFTER_A_HIT_S = 1.5, 0.05
"""After so long, a page is given as it is, so that progress and the first hits are seen early."""

Show = Literal["all", "unsuccessful", "wrong", "needs_review", "outdated", "sample"]

_ANY = marks.matching((), ())
_MARKS: dict[Show, str] = {
    "unsuccessful": marks.matching(marks.RETRYABLE, ()),
    "wrong": marks.INCORRECT,
    "sample": _ANY.replace(marks.HELD, ""),
}


class Filter(NamedTuple):
    show: Show = "all"
    statuses: Collection[str] = ()
    reasons: Collection[str] = ()
    search: str = ""
    """Each word must stand in the question, the answer or another cell, in any case."""
    column: str | None = None


class Field(Record):
    name: str
    type: str | None
    choices: list[Any] | None


class ReviewRow(Run):
    sheet: str
    file_row: int
    """As its file counts. The repeats of a row share it, and so do its cells."""
    cells: list[str]
    """One for each of `columns`."""
    expected: str | None
    choices: dict[str, list[str]]
    """Those of its own dropdowns, for fields of the answer."""
    fields: list[Field]
    """Of its typed answer."""
    is_stale: bool = False
    """A person has edited what this cell is made from. A `resume` asks it again."""


class Rows(Page[ReviewRow]):
    columns: list[str]
    """The file's own, without that of the expected answers."""
    more_columns: int
    """How many of a very wide file's are left out."""
    has_sheets: bool
    """More than one."""
    question_column: int | None
    """Null if a template made the questions."""
    fields: list[Field]
    """Of a typed answer. Empty in a grid, where each column has its own."""
    found: list[int] = []  # noqa: RUF012
    """The `row` of each run that fits the filter."""


class Said(Record):
    role: str
    text: str


async def find(
    store: Store, batch_id: str, wanted: Filter, first: int, limit: int, *, whole: bool = False
) -> Rows:
    """From the `first`th run on. The page may be short, or empty, though there is a next.

    With `whole`, a cell that is found brings the others of its row, and those count too. A search's
    words may then stand anywhere in the row, and the cells are found that have most of them.
    """
    details, clock = await store.batches.details(batch_id), asyncio.get_running_loop().time
    search, deadline = _Search(wanted.search, details), clock() + SEARCH_S
    allowed = marks.matching(wanted.statuses, wanted.reasons)
    letters = "".join(mark for mark in allowed if mark in _MARKS.get(wanted.show, allowed))
    width, size = details.width, (whole and len(details.columns)) or 1
    turns = turns_of(details, wanted.column) if wanted.column else range(width)
    found, next_row, most = defaultdict[int, dict[int, int]](dict), 0, max(limit // size, 1)
    among = await _among(store, batch_id, wanted.show)
    is_across = size > 1 and bool(search.words) and not wanted.column
    # A filter may pass over the very cell that has the clue.
    clue = "" if is_across and (letters != _ANY or among is not None) else _clue(search.words)
    async with aclosing(
        store.runs.texts(batch_id, first, letters, clue=clue, among=among)
    ) as pages:
        async for page, next_row in pages:
            lines = _by_line((each for each in page if (each.row - 1) % width in turns), size)
            others = await _others_in(store, batch_id, lines, size) if is_across else {}
            for start, cells in lines.items():
                if search.fits([*cells, *others.get(start, ())]):
                    found[start] |= {each.row: search.count_in(each) for each in cells}
            deadline = min(deadline, clock() + AFTER_A_HIT_S) if found else deadline
            is_within_a_hit = next_row - (next_row - 1) % size in found
            if len(found) > most or (clock() > deadline and not is_within_a_hit):
                break
    starts, later = [*found][:most], [*found][most:]
    numbers = [start + turn for start in starts for turn in range(size)]
    rows = await read(store, batch_id, numbers, whole=whole)
    hits = [found[start] for start in starts]
    rows.found = [row for line in hits for row, n in line.items() if n == max(line.values())]
    rows.next = str(later[0] if later else next_row or "") or None
    return rows


async def read(store: Store, batch_id: str, numbers: Sequence[int], *, whole: bool = False) -> Rows:
    """These runs, whatever has become of them. With `whole`, a row's input comes only once."""
    details = await store.batches.details(batch_id)
    kinds, width = await Kinds.each(store, batch_id, details), details.width
    fields = [_fields(details.of_column(at).fields, each) for at, each in enumerate(kinds)]
    layout, places = layout_of(details), await places_of(store, batch_id)
    firsts = {n - (n - 1) % width for n in numbers} if details.columns else ()
    runs = await store.runs.each(batch_id, {*numbers, *firsts})
    stale = await store.cells.stale(batch_id, numbers) if details.columns else ()
    # Sheets that were joined have their sheet and row as the first two columns.
    has_sheets = bool(places) and places[0][0] != places[-1][0]
    start = 2 if layout.targets or has_sheets else 0
    expected = fold(details.rule.column)
    columns = [
        at
        for at, name in enumerate(layout.columns)
        if at >= start and (at == layout.question or fold(name or letter_of(at)) != expected)
    ]
    all_columns = len(columns)
    columns = [at for n, at in enumerate(columns) if n < MOST_COLUMNS or at == layout.question]

    def cells(first: Question) -> list[str]:
        values = layout.unpack(Row(first.text, first.cells))
        return [_clipped(shown(values[at])) for at in columns]

    def row(run: Run, question: Question) -> ReviewRow:
        number, turn = divmod(run.row - 1, width)
        first = runs[run.row - turn][1] if details.columns else question
        sheet, file_row = places[number] if places else ("", number + 1)
        return ReviewRow(
            **dict(run),
            sheet=sheet,
            file_row=file_row,
            cells=cells(first) if first is question or not whole else [],
            is_stale=run.row in stale,
            expected=question.expected,
            fields=fields[(run.row - 1) % len(fields)],
            choices={
                name: [*rule.choices]
                for name, rule in CellRule.each(question.choices).items()
                if rule.choices
            },
        )

    return Rows(
        items=[row(*runs[number]) for number in numbers],
        next=None,
        more_columns=all_columns - len(columns),
        has_sheets=has_sheets,
        columns=[layout.columns[at] for at in columns],
        question_column=None if layout.question is None else columns.index(layout.question),
        fields=[] if details.columns else fields[0],
    )


def _fields(names: Sequence[str], kinds: Kinds) -> list[Field]:
    return [
        Field(name=name, type=kinds.type_of(name), choices=kinds.choices.get(name))
        for name in names
    ]


async def first_run_at(store: Store, batch_id: str, file_row: int) -> int:
    """The run for that row of the file, or for the next that was asked, or else the last."""
    batch, places = await store.batches.get(batch_id), await places_of(store, batch_id)
    width = len(batch.columns) or batch.settings.get("repeat", 1)
    numbers = (number for _, number in places) if places else range(1, batch.total // width + 1)
    for place, number in enumerate(numbers):
        if number >= file_row:
            return place * width + 1
    return batch.total - width + 1


def said_before(question: Question) -> list[Said]:
    """The turns of the conversation that a run continues."""
    turns = (
        pair for turn in question.history for pair in zip(("user", "assistant"), turn, strict=True)
    )
    return [Said(role=role, text=text) for role, text in (*turns, *question.messages)]


async def _among(store: Store, batch_id: str, show: Show) -> set[int] | None:
    """None for any. A sample of an earlier askq is known only by what it holds back."""
    if show == "needs_review":
        return await store.runs.doubted(batch_id)
    if show != "sample":
        return await store.cells.stale(batch_id) if show == "outdated" else None
    batch = await store.batches.get(batch_id)
    return None if batch.held and not batch.sample else {*await last_sample(store, batch)}


def _by_line(cells: Iterable[Texts], size: int) -> dict[int, list[Texts]]:
    """By the first run of their line of the table."""
    lines = defaultdict[int, list[Texts]](list)
    for each in cells:
        lines[each.row - (each.row - 1) % size].append(each)
    return lines


async def _others_in(
    store: Store, batch_id: str, lines: dict[int, list[Texts]], size: int
) -> dict[int, list[Texts]]:
    """The cells that these lines lack, because of a filter or the end of a page."""
    rows = {start + turn for start in lines for turn in range(size)}
    rows -= {each.row for cells in lines.values() for each in cells}
    pages = store.runs.texts(batch_id, 1, _ANY, clue="", among=rows)
    return _by_line([each async for page, _ in pages for each in page], size)


class _Search:
    def __init__(self, text: str, details: Details) -> None:
        self.words, self._layout = _folded(text).split(), layout_of(details)
        self._typed = [bool(details.of_column(place).fields) for place in range(details.width)]
        # JSON spells a quotation mark and a backslash otherwise.
        self._as_stored = [word for word in self.words if '"' not in word and "\\" not in word]

    def fits(self, cells: Sequence[Texts]) -> bool:
        """Whether they have all the words between them."""
        if not self.words:
            return True
        stored = _folded("".join([each.stored for each in cells]))
        if not all(word in stored for word in self._as_stored):
            return False
        seen = " ".join(map(self._seen, cells))
        return all(word in seen for word in self.words)

    def count_in(self, cell: Texts) -> int:
        seen = self._seen(cell) if self.words else ""
        return sum(word in seen for word in self.words)

    def _seen(self, cell: Texts) -> str:
        question, answer = cell.question, cell.answer
        is_typed = self._typed[(cell.row - 1) % len(self._typed)]
        values = (fields_in(answer).values() if is_typed else ()) or [answer]
        given = self._layout.unpack(Row(question.text, question.cells))
        parts = [question.text, question.expected or "", *map(shown, [*given, *values])]
        return _folded(" ".join(parts))


def _clue(words: Sequence[str]) -> str:
    """The longest part of them that can be looked for in bytes, which is much quicker.

    That is not so of a letter with a case or an accent outside ASCII, nor of what JSON escapes.
    """

    def is_sure(letter: str) -> bool:
        is_caseless = letter.upper() == letter == unicodedata.normalize("NFD", letter)
        is_plain = (
            letter.isprintable() and letter not in '"\\' and not unicodedata.combining(letter)
        )
        return is_plain and (letter.isascii() or is_caseless)

    text = " ".join(words).replace("ss", " ")  # Or ß.
    return max("".join(c if is_sure(c) else " " for c in text).split(), key=len, default="")


def _folded(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFC", text)).casefold()


def _clipped(text: str) -> str:
    return text if len(text) <= CELL_CHARS else text[:CELL_CHARS] + "…"
