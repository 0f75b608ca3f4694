"""A sheet as a form: which cells of each row may be filled in, and with what."""

from collections.abc import Sequence

from ...core.words import the
from ..cells import Cell, filled, is_blank, letter_of, text_of
from ..columns import Picked, fold
from ..found import Place, RowRanges, Why
from ..rules import PLAIN_LIST
from .known_cells import KnownCells
from .references import Sweep
from .validations import Validations
from .worksheet import Worksheet


class Form:
    def __init__(
        self,
        sheet: Worksheet,
        known: KnownCells,
        header: Sequence[str],
        picked: Picked,
        overwrite: bool,
    ) -> None:
        outline = sheet.outline
        self._name, self._overwrite = sheet.name, overwrite
        self._validations, known.fills[sheet.name.casefold()] = (
            Validations(known, sheet),
            self._fills,
        )
        self._question, self._targets = picked.question, picked.targets
        columns = self._targets.values()
        self._titles = {at: fold(header[at]) for at in columns if at < len(header) and header[at]}
        self._hidden = outline.hidden_rows
        self._formulas = {at: set(outline.formula_rows.get(at, ())) for at in columns}
        self._arrays = Sweep((area, None) for area in outline.array_formulas)
        self._merged = Sweep((area, None) for area in outline.merged)
        self._rules = Sweep(v for v in outline.validations if any(map(v[0].spans, columns)))
        self._asked = picked.asked
        self._in_part = RowRanges()
        self._free = {at: RowRanges() for at in columns}
        self._listed: set[int] = set()
        self._unread = {at: RowRanges() for at in columns}

    def place(self, row: int, cells: Sequence[Cell], question: str) -> Place | Why:
        """What each target that may be filled takes, or why none may. Rows come in order."""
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
        return self._open(row, {name: at for name, at in self._targets.items() if not closed[name]})

    def notes(self) -> list[str]:
        notes = [
            f"The dropdown or validation in column {letter_of(at)}, {rows.named('row')}, "
            "cannot be worked out, so the answers there are marked needs_review."
            for at, rows in self._unread.items()
            if rows
        ]
        notes += (
            f"Column {letter_of(at)} has a dropdown, but not in {rows.named('row')}. "
            f"If there are headings among them, leave those out with {the.rows}."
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

    def _open(self, row: int, columns: dict[str, int]) -> Place:
        rules = self._rules.at(row)[::-1]  # Of two, the first holds.
        own = {at: rule for area, rule in rules for at in columns.values() if area.spans(at)}
        takes = self._validations.of_row(row, columns, own)
        for name, at in columns.items():
            if at not in own:
                self._free[at].add(row)
            elif own[at].type == "list":
                self._listed.add(at)
            if takes[name].rule.is_unchecked:
                self._unread[at].add(row)
        choices = {name: each.choices for name, each in takes.items()}
        more = {name: each.rule for name, each in takes.items() if each.rule != PLAIN_LIST}
        return Place(self._name, row, choices, more)

    def _fills(self, cells: Sequence[Cell]) -> list[int]:
        """The columns that may be filled, by the row's values alone."""
        if not any(filled(cells[at : at + 1]) for at in self._asked):
            return []
        columns = self._targets.values()
        return [at for at in columns if self._overwrite or not filled(cells[at : at + 1])]
