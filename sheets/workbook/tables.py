"""Which sheets of a workbook are read, and the table on each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import filterfalse, islice
from typing import BinaryIO, NamedTuple

from ...core.errors import Refusal
from ...core.words import COMMAND, only, the
from ...office.workbook import is_true
from ..cells import Cell, Record, filled, is_unsaved, letter_of, text_of
from ..columns import SURE_NAMES, USUAL_NAMES, Wanted, fold, letter_in
from ..header import Header, find_header, is_question, is_request, stands_over_numbers
from ..layout import Layout
from ..limits import SAVE_IT
from ..scan import Scan
from ..table import Table, Top
from .form import Form
from .known_cells import KnownCells
from .package import explaining_damage
from .report import is_report
from .stale import stale_formulas
from .worksheet import Book, Worksheet

_ROWS_SAMPLED = 200
_WORDS_WEIGHED = 5  # Of a cell, in choosing a sheet. A question mark weighs as much again.
_CELLS_SAMPLED = 4_000_000  # Of all sheets, since one stray cell makes a row 16,384 wide.


class Sample(NamedTuple):
    sheet: Worksheet
    header: Header
    top: list[Record]

    @property
    def body(self) -> list[Record]:
        return [record for record in self.top if record[0] >= self.header.start]

    @property
    def is_usable(self) -> bool:
        return not (self.sheet.hidden or is_report(self.sheet.name))

    def questions(self) -> Counter[int]:
        """How many cells of each column read like one."""
        texts = (text for _, row in self.body for text in enumerate(map(text_of, row)))
        return Counter(at for at, text in texts if is_question(text) or is_request(text))

    def unsaved(self) -> str:
        """What to say of the first formula with no saved value, if there is one."""
        cells = ((row, at) for row, each in self.top for at, c in enumerate(each) if is_unsaved(c))
        said = (f"{letter_of(at)}{row} is a formula with no saved value." for row, at in cells)
        return next(said, "")

    def holds_questions(self, wanted: Wanted) -> bool:
        """In the column that is wanted, as its header or its cells say."""
        counts = self.questions()
        return bool(self.header.fit) or any(map(counts.get, wanted.letters or counts))


def read_workbook(file: BinaryIO, wanted: Wanted) -> list[Table]:
    book = Book(file, wanted.name)
    if wanted.targets:
        _check_whole(book)
    samples = {
        name: sample
        for name, sheet in book.sheets.items()
        if (sample := _sample(sheet, wanted.on(name)))
    }
    if wanted.sheets:
        chosen = _named(book, samples, wanted)
    elif usable := [s for s in samples.values() if s.is_usable]:
        chosen = [_likeliest(usable, wanted)]
    else:
        return [Table(Layout("xlsx", ()), (), "row")]
    for sample in chosen:
        if not any(filled(cells) for _, cells in sample.top):
            raise Refusal(
                f'{wanted.name}, sheet "{sample.sheet.name}": {sample.unsaved()}\n{SAVE_IT}'
            )
    names = [sample.sheet.name for sample in chosen]
    others = [sample for name, sample in samples.items() if name not in names]
    hint = "" if wanted.column or wanted.template else _hint(list(samples.values()))
    of_the_book = {
        "left_out": tuple(sample.sheet.name for sample in others),
        "overlooked": () if wanted.sheets else tuple(_with_questions(others)),
        "hint": f"{hint} {chosen[0].unsaved()}".rstrip(),
    }
    known = KnownCells(book)
    return [_table(s, wanted.on(s.sheet.name), known)._replace(**of_the_book) for s in chosen]


def _check_whole(book: Book) -> None:
    """Filling in reads all of it, and damage must not come to light only after the paying."""
    with explaining_damage(book.package.name):
        stale_formulas(book.package, ())
        for part in book.package.zip.infolist():
            with book.package.zip.open(part) as content:
                while content.read(2**20):  # At its end, its checksum is compared.
                    pass


def _likeliest(samples: Sequence[Sample], wanted: Wanted) -> Sample:
    """One that has nothing to ask gives way to the next that holds questions."""

    def has_nothing_to_ask(sample: Sample) -> bool:
        try:
            scan = Scan(_table(sample, wanted, KnownCells(sample.sheet.book)), wanted, wanted.name)
            # A summary may count each section's "Questions".
            return all(entry.question.isdecimal() or not entry.question for entry in scan.entries())
        except Refusal:
            return False  # Reading it will say what is wrong.

    best, *others = sorted(samples, key=partial(_merit, wanted), reverse=True)
    likely = [best, *(sample for sample in others if sample.holds_questions(wanted))]
    return next(filterfalse(has_nothing_to_ask, likely), best) if likely[1:] else best


def _with_questions(samples: Sequence[Sample]) -> Iterator[str]:
    for sample in samples:
        names = set(map(fold, sample.header.columns))
        is_named = (sample.header.fit > 1 or names.intersection(SURE_NAMES)) and sample.body
        if sample.is_usable and (is_named or max(sample.questions().values(), default=0) > 1):
            yield sample.sheet.name


def sample_sheets(file: BinaryIO, name: str) -> Iterator[Sample]:
    """A sheet whose header names no questions is read as if their column had been given."""
    for sheet in Book(file, name).sheets.values():
        if (sample := _sample(sheet, Wanted(name))) and sample.is_usable:
            if not sample.header.fit and (likely := sample.questions().most_common(1)):
                sample = sample._replace(header=_header_over(likely[0][0], sample))
            yield sample


def _header_over(column: int, sample: Sample) -> Header:
    """By the column's name if that finds it too: on another sheet, its letter may differ."""
    by_letter = find_header(sample.top, Wanted("", letter_of(column))) or sample.header
    title = "".join(by_letter.columns[column : column + 1])
    by_name = find_header(sample.top, Wanted("", title)) if title else None
    return by_name if by_name and by_name.number == by_letter.number else by_letter


def _sample(sheet: Worksheet, wanted: Wanted) -> Sample | None:
    """None if the sheet is empty."""
    records = (r for r in sheet.records() if filled(r[1]) or any(map(is_unsaved, r[1])))
    top, room = list[Record](), _CELLS_SAMPLED // len(sheet.book.sheets)
    for record in islice(records, _ROWS_SAMPLED + (wanted.header_row or 0)):
        top.append(record)
        if (room := room - len(record[1])) < 0:
            break
    if not top:
        return None
    if not (header := find_header(top, wanted)):
        return Sample(sheet, Header(0, (), fit=0, width=0), top)
    sample = Sample(sheet, header, top)
    if not _is_mere_guess(sample, wanted):
        return sample
    targets = [at for name in wanted.targets.values() if (at := letter_in(name)) is not None]
    has_rule = any(sheet.has_validation(header.number, at) for at in targets)
    chosen = wanted.rows.around(header.number) if wanted.rows else None
    # A range that begins with the title, as 1-100 does, says nothing of the header.
    if has_rule or (chosen and (chosen.start > top[0][0] or not header.titles)):
        blank = ("",) * len(header.columns)
        header = header._replace(number=0, columns=blank, after=header.number - 1)
    elif targets and any(number == header.start for number, _ in top):
        header = header._replace(is_doubtful=True)
    return sample._replace(header=header)


def _is_mere_guess(sample: Sample, wanted: Wanted) -> bool:
    """Whether nothing but its place makes a row the header."""
    sheet, header, _ = sample
    names = (fold("".join(header.columns[at : at + 1])) for at in wanted.letters)
    targets = [*map(letter_in, wanted.targets.values())]
    return (
        header.by_letter
        and any(name and name not in USUAL_NAMES for name in names)
        and not header.is_given
        and not header.fit
        and not (targets and all(at is None or any(header.columns[at : at + 1]) for at in targets))
        and not any(stands_over_numbers(header, cells) for _, cells in sample.body[:1])
        and not any(sheet.is_bold(header.number, at) for at in wanted.letters)
    )


def _named(book: Book, samples: dict[str, Sample], wanted: Wanted) -> list[Sample]:
    """In the workbook's order, so that the order of the options makes no other batch."""
    names: set[str] = set()
    for given in wanted.sheets:
        alike = [name for name in book.sheets if fold(name) == fold(given)]
        if not alike:
            raise Refusal(
                f'{wanted.name} has no sheet named "{given}". Its sheets are: '
                f"{', '.join(book.sheets)}.\nName one with {the.sheet}"
                f"{only(COMMAND, ', and repeat it for more')}."
            )
        if (name := given if given in alike else alike[0]) not in samples:
            raise Refusal(
                f'{wanted.name}, sheet "{name}" is empty.\nName another with {the.sheet}.'
            )
        names.add(name)
    return [sample for name, sample in samples.items() if name in names]


def _merit(wanted: Wanted, sample: Sample) -> tuple[int, ...]:
    header = sample.header
    if wanted.letters and (header.by_letter or not header.fit):
        cells = (
            cell for _, row in sample.top for at in wanted.letters for cell in row[at : at + 1]
        )
        questions = sum(map(sample.questions().__getitem__, wanted.letters))
        return 0, sum(map(_words_in, cells)) + _WORDS_WEIGHED * questions, header.width
    return header.fit, header.is_plain, header.fit or header.width


def _words_in(cell: Cell) -> int:
    return 2 if is_unsaved(cell) else len(text_of(cell).split(maxsplit=_WORDS_WEIGHED - 1))


def _hint(samples: Sequence[Sample]) -> str:
    """Where the questions seem to be, for when no header says so."""
    likely = [
        (count, sample.sheet.name, letter_of(column))
        for sample in samples
        if not sample.sheet.hidden
        for column, count in sample.questions().most_common(1)
    ]
    if not likely:
        return ""
    _, name, letter = max(likely, key=lambda found: found[0])
    to_type = f'{the.sheet} "{name}" {the.column} {letter}'
    return " There are questions in " + only(COMMAND, to_type, f'column {letter} of "{name}"') + "."


def _table(sample: Sample, wanted: Wanted, known: KnownCells) -> Table:
    sheet, header, top = sample
    columns = header.columns
    if columns and (header.by_letter or wanted.targets or wanted.template):
        columns += ("",) * (max(len(cells) for _, cells in top) - len(columns))
    # Excel reads a CSV file as UTF-8 only if it has a byte-order mark.
    layout = Layout("xlsx", columns, bom=True)
    records, notes = sheet.records_below(header.start - 1), header.notes("row")
    table = Table(
        layout,
        records,
        "row",
        notes,
        header.number,
        Top(header, top),
        sheet.name,
        style=sheet,
    )
    if not wanted.targets:
        return table
    form = partial(Form, sheet, known, columns, overwrite=wanted.overwrite)
    package = sheet.book.package
    locks = package.workbook.iterfind("{*}workbookProtection")
    is_locked = any(is_true(each.get("lockStructure")) for each in locks)
    return table._replace(form=form, has_macros=package.has_macros, is_locked=is_locked)
