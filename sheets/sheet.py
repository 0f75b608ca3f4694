"""A question file, read and checked to its end."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import BinaryIO

from .cells import is_blank, text_of
from .columns import Picked, Wanted
from .layout import Row
from .limits import (
    MAX_COLUMNS,
    MAX_QUESTION_BYTES,
    MAX_ROW_BYTES,
    MAX_ROWS,
    MAX_TOTAL_BYTES,
    SheetError,
)
from .read_csv import SEPARATORS, read_csv
from .read_json import read_json
from .read_lines import read_lines
from .spool import Spool
from .table import Table
from .text import HALF_A_CHARACTER, first_line

_JSON_START = re.compile(r'[\[ ]*\{ *"[^"]*" *:|\["[^"]*" *[,\]]|[\[{ ]+$')


def read_sheet(
    file: BinaryIO,
    name: str,
    *,
    column: str | None = None,
    template: str | None = None,
    expected: str | None = None,
) -> "Sheet":
    """Read a seekable file in the format that its name implies. The name "-" is standard input."""
    wanted = Wanted("Standard input" if name == "-" else name, column, template, expected)
    try:
        return Sheet(_read_table(file, PurePath(name).suffix.lower(), wanted), wanted)
    except OSError as error:
        raise SheetError(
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
        case ".xlsx" | ".xlsm":
            from .read_xlsx import read_xlsx

            return read_xlsx(file, wanted)
        case ".txt" | ".text" | "":
            return _read_text(file, wanted)
        case _:
            raise SheetError(
                f"{wanted.name} is a {suffix} file, which askq does not read.\n"
                "Save it as .csv, .tsv, .xlsx, .json, .jsonl, or .txt with a question a line."
            )


def _read_text(file: BinaryIO, wanted: Wanted) -> Table:
    """A question a line, unless it is plainly a table: one that was piped in, or Excel's .txt."""
    first = first_line(file, wanted.name)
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

    def __init__(self, table: Table, wanted: Wanted) -> None:
        self._name = wanted.name
        columns = table.layout.columns
        while columns and not columns[-1]:
            columns = columns[:-1]  # They come back below, if any row has a value there.
        if not columns:
            raise self._no_questions()
        picked = wanted.pick(columns)
        self.layout = replace(table.layout, columns=columns, question=picked.question)
        self.notes = [f"{self._name}: {note}" for note in (*table.notes, *picked.notes)]
        """The choices made in reading the file, for showing to the user."""
        self._rows = Spool(self._checked(table, picked))
        self.count = self._rows.count

    def rows(self) -> Iterator[Row]:
        return iter(self._rows)

    def _checked(self, table: Table, picked: Picked) -> Iterator[tuple[str, str, str | None]]:
        pack, ask = self.layout.pack, picked.ask
        width = widest = len(self.layout.columns)
        padding = [None if self.layout.format == "xlsx" else ""] * width
        count = total = empty = first_empty = 0
        for number, record in table.records:
            cells = [*record, *padding[len(record) :]]
            question = ask(cells)
            if not question:
                if all(map(is_blank, cells)):
                    continue
                empty += 1
                first_empty = first_empty or number
            while len(cells) > width and is_blank(cells[-1]):
                cells.pop()
            packed = pack(cells, question)
            count += 1
            total += len(question) + len(packed)
            if len(cells) > widest:
                widest = len(cells)
            if problem := _problem(question, packed, count, widest, total):
                raise SheetError(f"{self._name}, {table.unit} {number} {problem}")
            expected = None if picked.expected is None else text_of(cells[picked.expected]).strip()
            yield question, packed, expected or None
        if not count:
            raise self._no_questions()
        if empty == count:
            raise SheetError(
                f"{self._name} has rows, but the question is empty in every one.\n"
                "Fill them in, or name another column with --column. "
                "If they are formulas, open the file and save it, so that they have values."
            )
        if empty:
            more = f" and {empty - 1:,} more" if empty > 1 else ""
            self.notes.append(
                f"{self._name}: The question is empty in {table.unit} {first_empty}{more}."
            )
        unnamed = ("",) * (widest - width)
        self.layout = replace(self.layout, columns=self.layout.columns + unnamed)

    def _no_questions(self) -> SheetError:
        return SheetError(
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
