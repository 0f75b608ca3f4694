"""Which sheets of a workbook are read, and the table on each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import BinaryIO, NamedTuple

from ..cells import filled, letter_of, text_of
from ..columns import Wanted, fold
from ..header import Header, find_header, is_question
from ..layout import Layout
from ..limits import SheetError
from ..table import Record, Table
from .dropdowns import Dropdowns
from .form import Form
from .report import is_report
from .worksheet import Book, Worksheet

_ROWS_SAMPLED = 200


class Sample(NamedTuple):
    sheet: Worksheet
    header: Header
    top: list[Record]

    @property
    def body(self) -> list[Record]:
        return [record for record in self.top if record[0] > self.header.number]

    @property
    def is_usable(self) -> bool:
        return not (self.sheet.hidden or is_report(self.sheet.name))

    def questions(self) -> Counter[int]:
        """How many cells of each column read like one."""
        cells = (cell for _, row in self.body for cell in enumerate(row))
        return Counter(at for at, cell in cells if is_question(text_of(cell)))


def read_workbook(file: BinaryIO, wanted: Wanted) -> list[Table]:
    book = Book(file, wanted.name)
    samples = {
        name: sample for name, sheet in book.sheets.items() if (sample := _sample(sheet, wanted))
    }
    if wanted.sheets:
        chosen = _named(book, samples, wanted)
    elif usable := [s for s in samples.values() if s.is_usable]:
        chosen = [max(usable, key=partial(_merit, wanted))]
    else:
        return [Table(Layout("xlsx", ()), (), "row")]
    names = [sample.sheet.name for sample in chosen]
    left_out = tuple(name for name in samples if name not in names)
    hint = "" if wanted.column or wanted.template else _hint(list(samples.values()))
    dropdowns = Dropdowns(book) if wanted.targets else None
    return [
        _table(sample, wanted, dropdowns)._replace(left_out=left_out, hint=hint)
        for sample in chosen
    ]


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
    top = list(islice((record for record in sheet.records() if filled(record[1])), _ROWS_SAMPLED))
    header = find_header(top, wanted)
    return header and Sample(sheet, header, top)


def _named(book: Book, samples: dict[str, Sample], wanted: Wanted) -> list[Sample]:
    """In the workbook's order, so that the order of the options makes no other batch."""
    names: set[str] = set()
    for given in wanted.sheets:
        alike = [name for name in book.sheets if fold(name) == fold(given)]
        if not alike:
            raise SheetError(
                f'{wanted.name} has no sheet named "{given}". Its sheets are: '
                f"{', '.join(book.sheets)}.\nName one with --sheet, and repeat it for more."
            )
        if (name := given if given in alike else alike[0]) not in samples:
            raise SheetError(f'{wanted.name}, sheet "{name}" is empty.\nName another with --sheet.')
        names.add(name)
    return [sample for name, sample in samples.items() if name in names]


def _merit(wanted: Wanted, sample: Sample) -> tuple[int, ...]:
    header = sample.header
    if wanted.letter is not None and (header.by_letter or not header.fit):
        rows = (cells[wanted.letter : wanted.letter + 1] for _, cells in sample.top)
        return 0, sample.questions()[wanted.letter], sum(map(filled, rows)), header.width
    return header.fit, header.is_plain, header.fit or header.width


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
    return f' There are questions in --sheet "{name}" --column {letter}.'


def _table(sample: Sample, wanted: Wanted, dropdowns: Dropdowns | None) -> Table:
    sheet, header, top = sample
    columns = header.columns
    if header.by_letter or wanted.targets:
        columns += ("",) * (max(len(cells) for _, cells in top) - len(columns))
    # Excel reads a CSV file as UTF-8 only if it has a byte-order mark.
    layout = Layout("xlsx", columns, bom=True)
    records = sheet.records_below(header.number)
    table = Table(layout, records, "row", header.notes("row"), header.number, sheet.name)
    if not dropdowns:
        return table
    form = partial(Form, sheet, dropdowns, columns, overwrite=wanted.overwrite)
    return table._replace(form=form, has_macros=sheet.book.package.has_macros)
