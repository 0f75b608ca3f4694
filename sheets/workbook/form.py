"""A sheet as a form: which cells of each row may be filled in, and with what."""

from collections.abc import Sequence

from ..cells import Cell, is_blank, letter_of, text_of
from ..columns import Picked, fold
from ..found import RowRanges, Why
from .areas import Sweep
from .dropdowns import Dropdowns
from .worksheet import Worksheet


class Form:
    def __init__(
        self,
        sheet: Worksheet,
        dropdowns: Dropdowns,
        header: Sequence[str],
        picked: Picked,
        overwrite: bool,
    ) -> None:
        outline = sheet.outline
        self._name, self._dropdowns, self._overwrite = sheet.name, dropdowns, overwrite
        self._question, self._targets = picked.question, picked.targets
        columns = self._targets.values()
        self._titles = {at: fold(header[at]) for at in columns if at < len(header) and header[at]}
        self._hidden = outline.hidden_rows
        self._formulas = {at: set(outline.formula_rows.get(at, ())) for at in columns}
        self._arrays = Sweep((area, None) for area in outline.array_formulas)
        self._merged = Sweep((area, None) for area in outline.merged)
        self._rules = Sweep(rule for rule in outline.dropdowns if any(map(rule[0].spans, columns)))
        self._asked = picked.asked
        self._in_part = RowRanges()
        self._free = {at: RowRanges() for at in columns}
        self._listed: set[int] = set()
        self._unread = {at: RowRanges() for at in columns}

    def targets(
        self, row: int, cells: Sequence[Cell], question: str
    ) -> dict[str, tuple[str, ...]] | Why:
        """The choices for each target that may be filled, or why none may. Rows come in order."""
        if row in self._hidden:
            return "hidden"
        if self._is_heading(row) or self._repeats_header(cells):
            return "heading"
        if not question:
            return "no_question"
        closed: dict[str, Why | None] = {
            name: self._closed(row, at, cells) for name, at in self._targets.items()
        }
        reasons: list[Why] = [why for why in closed.values() if why]
        if len(reasons) == len(closed):
            return "filled" if "filled" in reasons else reasons[0]
        if reasons:
            self._in_part.add(row)
        return {
            name: self._choices(row, at) for name, at in self._targets.items() if not closed[name]
        }

    def notes(self) -> list[str]:
        notes = [
            f"The choices of the dropdown in column {letter_of(at)}, {rows.named('row')}, "
            "cannot be worked out, so any text may be written there."
            for at, rows in self._unread.items()
            if rows
        ]
        notes += (
            f"Column {letter_of(at)} has a dropdown, but not in {rows.named('row')}. "
            "If there are headings among them, leave those out with --rows."
            for at, rows in self._free.items()
            if rows and at in self._listed
        )
        if self._in_part:
            notes.append(
                f"Only some of the cells are filled in {self._in_part.named('row')}: "
                "the others hold a value or a formula, or are merged."
            )
        return notes

    def _is_heading(self, row: int) -> bool:
        """Whether one cell stretches over the question from its left, or on over a target."""
        return any(
            area.left < area.right
            and any(map(area.spans, self._asked))
            and (
                any(map(area.spans, self._targets.values()))
                or (self._question is not None and area.left < self._question)
            )
            for area, _ in self._merged.at(row)
        )

    def _repeats_header(self, cells: Sequence[Cell]) -> bool:
        """A long form has its header again above each section."""
        return bool(self._titles) and all(
            fold(text_of(cells[at])) == title for at, title in self._titles.items()
        )

    def _closed(self, row: int, column: int, cells: Sequence[Cell]) -> Why | None:
        if row in self._formulas[column] or any(a.spans(column) for a, _ in self._arrays.at(row)):
            return "formula"
        for area, _ in self._merged.at(row):
            if area.spans(column) and (area.top, area.left) != (row, column):
                return "merged"
        return None if self._overwrite or is_blank(cells[column]) else "filled"

    def _choices(self, row: int, column: int) -> tuple[str, ...]:
        for area, dropdown in self._rules.at(row):
            if area.spans(column):
                self._listed.add(column)
                if not (choices := self._dropdowns.choices(dropdown, self._name, row, column)):
                    self._unread[column].add(row)
                return choices
        self._free[column].add(row)
        return ()
