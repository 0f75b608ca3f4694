"""A question file, read and checked to its end."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import Any, BinaryIO, TypeAlias, TypeVar

from ..core.errors import Refusal
from ..core.words import the
from .cells import Cell, letter_of, text_of, value_of
from .columns import Needs, Wanted, fold
from .formats.csv_files import SEPARATORS, read_csv
from .formats.json_files import read_json
from .formats.text import HALF_A_CHARACTER, as_utf8, first_line, read_lines
from .found import Place, RowRanges
from .joining import Joined, alignment_notes
from .layout import Row
from .limits import (
    MAX_COLUMNS,
    MAX_QUESTION_BYTES,
    MAX_ROW_BYTES,
    MAX_ROWS,
    MAX_TOTAL_BYTES,
)
from .scan import Scan
from .spool import Kept, Spool
from .table import Table

_JSON_START = re.compile(r'[\[ ]*\{ *"[^"]*" *:|\["[^"]*" *[,\]]|[\[{ ]+$')


_T = TypeVar("_T", str, int)
PerSheet: TypeAlias = _T | Sequence[_T] | None
"""One for all sheets, or one for each of those that are named, in the same order."""


def read_sheet(
    file: BinaryIO,
    name: str,
    *,
    column: PerSheet[str] = None,
    template: PerSheet[str] = None,
    expected: str | None = None,
    encoding: str | None = None,
    sheets: Sequence[str] = (),
    rows: PerSheet[str] = None,
    into: PerSheet[str] = None,
    overwrite: bool = False,
    attach: Sequence[str] = (),
    header_row: PerSheet[int] = None,
    needs: Needs | None = None,
) -> "Sheet":
    """Read a seekable file in the format that its name implies. The name "-" is standard input."""
    sheets = [sheets] if isinstance(sheets, str) else sheets
    needs = needs or Needs()
    template = "\n".join(each.ask for each in needs.columns) or template
    each = [
        Wanted(
            "Standard input" if name == "-" else name,
            column,
            template,
            expected,
            sheets,
            None if rows is None else RowRanges.parse(rows),
            needs.targets(into),
            overwrite,
            attach,
            header_row,
            needs=needs,
        )
        for column, template, rows, into, header_row in zip(
            _for_each(sheets, the.column, column),
            _for_each(sheets, the.template, template),
            _for_each(sheets, the.rows, rows),
            _for_each(sheets, the.into, into),
            _for_each(sheets, the.header_row, header_row),
            strict=True,
        )
    ]
    by_sheet: dict[str, Wanted] = {}
    for sheet, wanted in zip(sheets, each, strict=False):
        if by_sheet.setdefault(fold(sheet), wanted) != wanted:
            raise Refusal(
                f'{the.sheet} names "{sheet}" twice, with different options.\n'
                "A batch reads a sheet once. Run the second on the file that the first writes."
            )
    lists = {the.column: column, the.into: into}
    repeated = [name for name, given in lists.items() if len(_listed(given)) > 1]
    wanted = replace(each[0], by_sheet=by_sheet, given_for_each=repeated)
    with tables_in(file, wanted, encoding) as tables:
        return Sheet(tables, wanted)


def _listed(given: PerSheet[_T]) -> list[_T | None]:
    values: Any = [given] if given is None or isinstance(given, str | int) else given
    return [*values] or [None]


def _for_each(sheets: Sequence[str], option: str, given: PerSheet[_T]) -> Sequence[_T | None]:
    if len(values := _listed(given)) not in (1, len(sheets)):
        raise Refusal(
            f"{option} is given {len(values)} times, but {the.sheet} {len(sheets)}.\n"
            f"Give it once for all sheets, or once for each {the.sheet}, in the same order."
        )
    return values * (len(sheets) or 1) if len(values) == 1 else values


def is_workbook(name: str) -> bool:
    return PurePath(name).suffix.lower() in (".xlsx", ".xlsm")


@contextmanager
def tables_in(file: BinaryIO, wanted: Wanted, encoding: str | None) -> Generator[list[Table]]:
    suffix = PurePath(wanted.name).suffix.lower()
    try:
        if is_workbook(wanted.name):
            from .workbook.tables import read_workbook

            yield read_workbook(file, wanted)
        elif wanted.sheets or wanted.targets:
            raise Refusal(
                f"{wanted.name} is not an .xlsx or .xlsm workbook, which "
                f"{the.into if wanted.targets else the.sheet} needs.\n"
                "Save it as .xlsx, or leave the option out: the answers then get new columns."
            )
        elif wanted.header_row is not None and suffix in (".parquet", ".json", ".jsonl", ".ndjson"):
            raise Refusal(f"{wanted.name} has no header row.\nLeave out {the.header_row}.")
        elif suffix == ".parquet":
            from .frames.parquet import read_parquet

            yield [read_parquet(file, wanted.name)]
        else:
            with as_utf8(file, wanted.name, encoding) as text:
                yield [_read_table(text, suffix, wanted)]
    except OSError as error:
        raise Refusal(
            f"{wanted.name} could not be read: {error.strerror or error}.\n"
            "Check the file, and that the folder for temporary files has room for a copy."
        ) from error


def _read_table(file: BinaryIO, suffix: str, wanted: Wanted) -> Table:
    match suffix:
        case ".csv":
            return read_csv(file, wanted, "csv")
        case ".tsv" | ".tab":
            return read_csv(file, wanted, "tsv")
        case ".json":
            return read_json(file, wanted, "json")
        case ".jsonl" | ".ndjson":
            return read_json(file, wanted, "jsonl")
        case ".txt" | ".text" | "":
            return _read_text(file, wanted)
        case _:
            raise Refusal(
                f"{wanted.name} is a {suffix} file, which askq does not read.\n"
                "Save it as .csv, .tsv, .xlsx, .json, .jsonl, .parquet, or .txt with a question a"
                " line."
            )


def _read_text(file: BinaryIO, wanted: Wanted) -> Table:
    """A question a line, unless it is plainly a table: one that was piped in, or Excel's .txt."""
    if wanted.header_row:
        return read_csv(file, wanted, "tsv")
    first = first_line(file, wanted.name)
    if wanted.header_row == 0:
        return read_csv(file, wanted, "tsv") if wanted.letters else read_lines(file, wanted)
    if _JSON_START.match(first):
        return read_json(file, wanted)
    for separator in SEPARATORS:
        names = [name.strip('"') for name in first.split(separator)]
        is_prose = any(name.startswith(" ") for name in names)
        if len(names) > 1 and wanted.fit(names) and not is_prose:
            return read_csv(file, wanted, "tsv" if separator == "\t" else "csv")
    return read_lines(file, wanted)


class Sheet:
    """Rows that are known to be sound. It no longer needs the file that they came from."""

    def __init__(self, tables: Sequence[Table], wanted: Wanted) -> None:
        self._name = wanted.name
        several = len(tables) > 1 or bool(tables[0].left_out)
        scans: list[Scan] = []
        for table in tables:
            own, columns = wanted.on(table.sheet), table.layout.columns
            name = f'{self._name}, sheet "{table.sheet}"' if several else self._name
            if own.header_row and not columns:
                raise Refusal(
                    f"{name} has nothing in {table.unit} {own.header_row}.\n"
                    f"Give {the.header_row} the number of the header, or 0 if there is none."
                )
            if own.header_row == 0 and columns and not (any(columns) or own.letters):
                raise Refusal(
                    f'Without a header, {name} has no column named "question".\n'
                    f"Give a letter with {the.column}, or letters in a {the.template},"
                    " such as {B}."
                )
            if not (scans or (columns and (any(columns) or own.column or own.letters))):
                raise self._no_questions()
            scans.append(Scan(table, own, name))
        misaligned = [*alignment_notes(wanted, scans)]
        self._rows = Spool(self._checked(scans))
        self.count = self._rows.count
        self._check_counts(scans)
        self.found = tuple(scan.found() for scan in scans)
        first, at = scans[0], scans[0].picked.expected
        self.expected = "" if at is None else first.columns[at] or letter_of(at)
        """The name of the column of expected answers."""
        self.is_locked = tables[0].is_locked
        self.left_out = tables[0].left_out
        """The sheets that hold something and are not read."""
        of_scans = (note for scan in scans for note in scan.notes())
        self.notes = [*self._left_out_notes(wanted), *misaligned, *of_scans]
        """The choices made in reading the file. As the warnings, they are not yet worded."""
        of_scans = (warning for scan in scans for warning in scan.warnings())
        self.warnings = [*self._overlooked(tables[0].overlooked), *of_scans]
        """What may make the result wrong, such as questions that are left out."""

    def rows(self) -> Iterator[Row]:
        return (Row(question, cells, expected) for question, cells, expected, _, _ in self._rows)

    def cells(self) -> Iterator[tuple[Place, list[Cell]]]:
        return zip(self.places(), map(self.layout.unpack, self.rows()), strict=True)

    def places(self) -> Iterator[Place]:
        """Where each of `rows()` stands."""
        if self.layout.targets:
            return map(self.layout.place, self.rows())
        return (Place(sheet, row, {}) for *_, sheet, row in self._rows)

    def files_of(self, row: Row) -> list[str]:
        """What its cells name, in the columns to attach. A cell may hold a list."""
        if not row.question:
            return []
        cells, columns = self.layout.unpack(row), self._attached
        values = (value_of(cells[at]) for at in columns["" if "" in columns else text_of(cells[0])])
        named = (each for value in values for each in (value if type(value) is list else [value]))
        return [name for each in named if (name := text_of(each).strip())]

    def _checked(self, scans: Sequence[Scan]) -> Iterator[Kept]:
        first, joined = scans[0], None
        layout = replace(first.table.layout, columns=first.columns, question=first.picked.question)
        if len(scans) > 1 or first.picked.targets:
            joined = Joined(scans)
            layout = joined.layout()
        self._attached = joined.attached() if joined else {"": first.picked.attached}
        self.named = {scan.table.sheet: {**scan.picked.named} for scan in scans}
        """For each sheet, where in a row's cells the values stand that `Needs` names."""
        for sheet, named in self.named.items():
            named |= {name: joined.moved(sheet, at) for name, at in named.items() if joined}
        count = total = widest = 0
        for scan in scans:
            for entry in scan.entries():
                place, number, question, cells, expected = entry
                packed = layout.pack(joined.cells(entry) if joined else cells, question)
                count += 1
                total += len(question) + len(packed)
                widest = max(widest, len(cells))
                if problem := _problem(question, packed, count, widest, total):
                    raise Refusal(f"{scan.name}, {scan.table.unit} {number} {problem}")
                yield question, packed, expected, place.sheet, place.row
        columns = layout.columns + ("",) * (widest - len(layout.columns))
        if first.has_conversations and first.picked.question is not None:
            layout = replace(layout, conversations=(first.picked.question,))
        self.homes = joined.homes() if joined else {}
        self.layout = joined.layout() if joined else replace(layout, columns=columns)

    def _check_counts(self, scans: Sequence[Scan]) -> None:
        if not self.count:
            skipped = [f"{scan.name}: {note}" for scan in scans if (note := scan.skipped_note())]
            if not skipped:
                raise self._no_questions()
            raise Refusal("\n".join([f"{self._name} has no row left to ask.", *skipped]))
        if self.count == sum(scan.empty for scan in scans):
            raise Refusal(
                f"{self._name} has rows, but the question is empty in every one.\n"
                f"Fill them in, or name another column with {the.column}."
            )

    def _left_out_notes(self, wanted: Wanted) -> list[str]:
        if not self.left_out:
            return []
        read = ", ".join(f'"{found.sheet}"' for found in self.found)
        read = f"sheets {read} are" if len(self.found) > 1 else f"sheet {read} is"
        others = ", ".join(f'"{name}"' for name in self.left_out)
        advice = "" if wanted.sheets else f" Choose with {the.sheet}."
        return [f"{self._name}: Only the {read} read, and not {others}.{advice}"]

    def _overlooked(self, sheets: Sequence[str]) -> list[str]:
        names = ", ".join(f'"{name}"' for name in sheets)
        said = f"{self._name}: What looks like questions on {names} is not asked."
        return [f"{said} Name each sheet to read with {the.sheet}."] if sheets else []

    def _no_questions(self) -> Refusal:
        return Refusal(
            f"{self._name} has no questions: it is empty, or holds only a header.\n"
            "Add one question a row."
        )


def _problem(question: str, packed: str, count: int, width: int, total: int) -> str | None:
    try:
        question_bytes, row_bytes = len(question.encode()), len(packed.encode())
    except UnicodeEncodeError:
        return HALF_A_CHARACTER
    if question_bytes > MAX_QUESTION_BYTES:
        return f"has a question over the limit of {MAX_QUESTION_BYTES:,} bytes.\nShorten it."
    if row_bytes > MAX_ROW_BYTES:
        return f"is over the limit of {MAX_ROW_BYTES:,} bytes.\nShorten it."
    if width > MAX_COLUMNS:
        return f"is over the limit of {MAX_COLUMNS:,} columns.\nRemove those that you do not need."
    if count > MAX_ROWS:
        return f"is past the limit of {MAX_ROWS:,} rows.\nSplit the file."
    if total > MAX_TOTAL_BYTES:
        return f"is past the limit of {MAX_TOTAL_BYTES:,} characters in all.\nSplit the file."
    return None
