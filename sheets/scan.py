"""One pass over a table: the question of each row, or why it has none."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, dropwhile
from typing import NamedTuple

from ..core.errors import Refusal
from ..core.words import mention, the, worded
from .cells import Cell, in_full, is_blank, is_unsaved, letter_of, value_of
from .columns import Wanted
from .conversations import conversation_in, says_more
from .found import WHY_IN_WORDS, Found, Place, RowRanges, Skipped, Why
from .limits import SAVE_IT
from .looks import Looks
from .table import Table


class Entry(NamedTuple):
    place: Place
    number: int
    """By which its author would find it, in the table's unit."""
    question: str
    cells: list[Cell]
    expected: str | None


class Scan:
    def __init__(self, table: Table, wanted: Wanted, name: str) -> None:
        self.table, self.name, self._chosen = table, name, wanted.rows
        columns = table.layout.columns
        self.picked = replace(wanted, name=name).pick(columns, table.hint)
        width = 1 + max(
            *self.picked.asked,
            *self.picked.attached,
            *self.picked.targets.values(),
            *self.picked.named.values(),
            self.picked.expected or 0,
        )
        while len(columns) > width and not columns[-1]:
            columns = columns[:-1]  # They come back if any row has a value there.
        self.columns = columns + ("",) * (width - len(columns))
        self._form = table.form and table.form(self.picked)
        self._looks = Looks(table, wanted, self.picked)
        self._above, self._left_out = self._looks.above()
        self._skipped, self._bold = defaultdict[Why, RowRanges](RowRanges), RowRanges()
        self.count = self.empty = self._first_empty = self._first_ambiguous = 0
        self.has_conversations = False
        self._ignored: set[str] = set()
        self._unsaved, self._zeros = RowRanges(), RowRanges()

    def entries(self) -> Iterator[Entry]:
        table, ask, expected_at = self.table, self.picked.ask, self.picked.expected
        width, question_at, rival = len(self.columns), self.picked.question, self.picked.rival
        padding = [None if table.sheet else ""] * width
        needed = (*self.picked.asked, *self.picked.attached)
        used = [at for at in (*needed, *self.picked.named.values(), expected_at) if at is not None]
        row = 0
        start = table.top.header.start if table.top else 0
        body = dropwhile(lambda record: record[0] < start, table.records)
        for number, record in chain(self._above, body):
            cells = [*record, *padding[len(record) :]]
            try:
                question = ask(cells)
            except Refusal as error:
                raise Refusal(f"{self.name}, {table.unit} {number}: {error.message}") from None
            if question_at is not None and isinstance(cells[question_at], list | dict):
                self._note_conversation(cells[question_at])
            holes = [at for at in used if is_unsaved(cells[at])] if table.sheet else ()
            if not question and set(holes).intersection(needed):
                question = "?"  # Or it would be passed over as empty.
            if not question and all(map(is_blank, cells)):
                continue
            row = number if table.sheet else row + 1
            place = self._place(row, cells, question)
            if isinstance(place, str):
                self._skipped[place].add(row)
                if place in ("heading", "no_question") and self._looks.may_be_asked(row, cells):
                    self._left_out.append(row)
                continue
            if holes:
                raise Refusal(
                    f"{self.name}: {letter_of(holes[0])}{number} is a formula with no saved value."
                    f"\n{SAVE_IT}"
                )
            if table.sheet and not self._form and any(map(is_unsaved, cells)):
                self._unsaved.add(row)
            if table.sheet and question == "0":
                self._zeros.add(row)
            self.count += 1
            if (
                rival is not None
                and not self._first_ambiguous
                and says_more(cells[rival], question)
            ):
                self._first_ambiguous = number
            if not question:
                self.empty += 1
                self._first_empty = self._first_empty or number
            while len(cells) > width and is_blank(cells[-1]):
                cells.pop()
            expected = None if expected_at is None else in_full(cells[expected_at]).strip()
            yield Entry(place, number, question, cells, expected or None)

    def _place(self, row: int, cells: list[Cell], question: str) -> Place | Why:
        if self._chosen is not None and row not in self._chosen:
            return "not_chosen"
        if self._looks.repeats_header(cells):
            return "heading"
        if self._looks.is_heading(row, cells):
            self._bold.add(row)
            return "heading"
        if self._form:
            return self._form.place(row, cells, question)
        return Place(self.table.sheet, row, {})

    def _note_conversation(self, cell: Cell) -> None:
        if conversation_in(cell) is not None:
            self.has_conversations = True
            if isinstance(body := value_of(cell), dict):
                self._ignored |= body.keys() - {"messages", "input", "instructions"}

    def found(self) -> Found:
        return Found(
            self.table.sheet,
            self.table.header,
            {letter_of(at): name for at, name in enumerate(self.columns)},
            tuple(map(letter_of, self.picked.asked)),
            {name: letter_of(at) for name, at in self.picked.targets.items()},
            self.count,
            tuple(
                Skipped(why, worded(WHY_IN_WORDS[why]), len(rows), str(rows))
                for why, rows in self._skipped.items()
            ),
        )

    def skipped_note(self) -> str:
        if not (count := sum(map(len, self._skipped.values()))):
            return ""
        reasons = (
            f"{rows.named('row')} ({WHY_IN_WORDS[why]})" for why, rows in self._skipped.items()
        )
        return f"{count:,} {'rows are' if count > 1 else 'row is'} not asked: {'; '.join(reasons)}."

    def notes(self) -> list[str]:
        notes = [*self.table.notes, *self.picked.notes, self.skipped_note()]
        if self._above and self._chosen is None:
            above = RowRanges.of(number for number, _ in self._above).named(self.table.unit)
            notes.append(f"There are questions above the header too, in {above}.")
        if self._bold:
            notes.append(
                f"Bold type marks a heading in {self._bold.named('row')}."
                f" To ask such a row, name it by itself, as in {mention('rows', '1-,7')}."
            )
        if self.has_conversations:
            notes.append("Rows are asked as conversations, up to the user's last message.")
        if self._first_ambiguous:
            asked = self.columns[self.picked.asked[0]]
            notes.append(
                f'Both "{asked}" and "messages" could be the question, and they differ, first in'
                f' {self.table.unit} {self._first_ambiguous}. Only "{asked}" is asked.'
                f" To ask the conversations, give {mention('column', 'messages')}."
            )
        if self._ignored:
            notes.append(
                f"What the lines say of {', '.join(sorted(self._ignored)[:10])} is not used."
                f" Set that for all rows with {the.model}, {the.params} and the like."
            )
        if self._form:
            notes += self._form.notes()
        if self._unsaved:
            rows = self._unsaved.named("row")
            notes.append(f"Formulas in {rows} have no saved value, and are copied as empty cells.")
        if self.empty:
            more = f" and {self.empty - 1:,} more" if self.empty > 1 else ""
            notes.append(f"The question is empty in {self.table.unit} {self._first_empty}{more}.")
        if not self.count:
            notes.append("It has nothing to ask.")
        return [f"{self.name}: {note}" for note in notes if note]

    def warnings(self) -> Iterator[str]:
        if rows := RowRanges.of(self._left_out):
            others = f", {the.rows} or {the.column}" if self.table.sheet else ""
            yield (
                f"{self.name}: What looks like a question in {rows.named(self.table.unit)} is not"
                f" asked. If it should be, give {the.header_row}{others}."
            )
        if self._zeros:
            yield (
                f"{self.name}: The question in {self._zeros.named('row')} is 0, which may be a"
                f" formula that was never worked out. {SAVE_IT}"
            )
        if rows := RowRanges.of(self._looks.unsaved_above()):
            yield (
                f"{self.name}: Formulas in {rows.named('row')} have no saved value, and may be"
                f" questions. {SAVE_IT}"
            )
