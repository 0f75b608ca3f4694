"""Which columns hold the question and the expected answer, and which are filled in."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ..core.errors import Refusal
from ..core.words import the
from .cells import Cell, index_of, letter_of, shown, text_of
from .conversations import conversation_in
from .found import RowRanges
from .template import Template

# In order of preference.
SURE_NAMES = ("question", "questions", "question text", "prompt", "prompts", "query", "queries")
USUAL_NAMES = (*SURE_NAMES, "q", "instruction", "problem", "task", "input", "text")

# A comma ends a target only if a name follows, and not in "Score (1=low, 5=high)".
_NEXT_TARGET = re.compile(r",(?=[^,=]*=)(?![^()]*\))")
MAX_HEADER_ROW = 10_000
_SPARE_COLUMNS = 26  # A target may lie past the table, but "ANS" is a mistyped header.


def fold(name: str) -> str:
    """A column's name, without the differences that people overlook."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()
    return " ".join(words).removesuffix(":")


def unclashed(added: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Names for added columns that none of `columns` has, and no two share."""
    taken = set(map(fold, columns))
    names: list[str] = []
    for wanted in added:
        name, number = wanted, 1
        while fold(name) in taken:
            name = f"askq_{wanted}" + f"_{number}" * (number > 1)
            number += 1
        taken.add(fold(name))
        names.append(name)
    return names


def parse_targets(into: str) -> dict[str, str]:
    """The column for each name, from "answer=C, comment=D" or "C"."""
    parts = _NEXT_TARGET.split(into.strip(", ")) if "=" in into else [f"answer={into}"]
    pairs = [(name.strip(), to.strip()) for name, _, to in (p.partition("=") for p in parts)]
    if not all(map(all, pairs)) or len(dict(pairs)) < len(pairs):
        raise Refusal(
            f'{the.into} cannot take "{into}".\n'
            'Give one column, or different names with a column each: "answer=C, comment=D".'
        )
    return dict(pairs)


def letter_in(name: str | None) -> int | None:
    try:
        return index_of((name or "").strip())
    except ValueError:
        return None


def _half_placeholder(text: str, columns: Sequence[str], unused: Sequence[str]) -> str | None:
    """A column that has a brace on one side only. `text` has "\\0" for each value."""
    text = fold(text.replace("\n", "\1"))
    depths = [0, *accumulate(1 if brace == "{" else -1 for brace in re.findall("[{}]", text))]
    # Where all braces pair up, a name before or after a colon is part of an object that is shown.
    key, value = ("(?! ?:)", "(?<!:)(?<!: )") if min(depths) == depths[-1] == 0 else ("", "")
    for column in columns:
        if (name := fold(column)) and name in text:
            word = re.escape(name)
            half = rf"\{{ ?{word}(?!\w){key}|(?<!\w){value}{word} ?\}}"
            # In "{a: {b}}" and "{{a}: b}", a brace may have slipped, and a value would be missing.
            slipped = rf"|\{{ ?{word} ?: ?\0|\{{ ?\0 ?: ?{word} ?\}}" * (column in unused)
            if re.search(half + slipped, text):
                return column
    return None


class Picked(NamedTuple):
    question: int | None
    asked: tuple[int, ...]
    """The columns that make the question."""
    expected: int | None
    targets: Mapping[str, int]
    ask: Callable[[Sequence[Cell]], str]
    notes: Sequence[str]
    attached: tuple[int, ...] = ()
    """The columns that name files to send."""
    rival: int | None = None
    """A column of `messages` that was passed over in guessing the question's."""


@dataclass(frozen=True)
class Wanted:
    """What the user said about the file called `name`."""

    name: str
    column: str | None = None
    template: str | None = None
    expected: str | None = None
    sheets: Sequence[str] = ()
    rows: RowRanges | None = None
    targets: Mapping[str, str] = field(default_factory=dict[str, str])
    overwrite: bool = False
    attach: Sequence[str] = ()
    header_row: int | None = None
    """0 if there is none."""
    by_sheet: "Mapping[str, Wanted]" = field(default_factory=dict[str, "Wanted"])
    """What holds for each of `sheets`, by its folded name. The other fields are the first's."""
    given_for_each: Sequence[str] = ()
    """The options that were repeated."""

    def __post_init__(self) -> None:
        if self.column is not None and self.template is not None:
            raise Refusal(f"{the.column} and {the.template} both say what to ask. Give only one.")
        if not 0 <= (self.header_row or 0) <= MAX_HEADER_ROW:
            raise Refusal(f"{the.header_row} must be from 1 to {MAX_HEADER_ROW:,}, or 0 for none.")

    def on(self, sheet: str) -> "Wanted":
        return self.by_sheet.get(fold(sheet), self)

    @cached_property
    def letters(self) -> tuple[int, ...]:
        """The question's columns, if all that names them can be read as letters."""
        if self.template is None:
            found = [letter_in(self.column)]
        else:
            slots = [slot for slot in self._template.slots if not slot.may_be_json]
            found = [letter_in(slot.name) if slot.name.isupper() else None for slot in slots]
        return () if None in found else tuple(at for at in found if at is not None)

    @cached_property
    def _template(self) -> Template:
        return Template(self.template or "")

    def fit(self, cells: Sequence[Cell]) -> int:
        """How much a row looks like the header: 0 not at all, 1 perhaps, 2 or more surely."""
        names = {fold(text_of(cell)) for cell in cells}
        if named := [*self._named(), *self.attach]:
            return 2 * len(names.intersection(map(fold, named)))
        return 2 if names.intersection(SURE_NAMES) else 1 if names.intersection(USUAL_NAMES) else 0

    def pick(self, columns: Sequence[str], hint: str = "") -> Picked:
        expected = self.expected_in(columns)
        attached = tuple(
            self._find(n, columns, f"Name one of them with {the.attach}.") for n in self.attach
        )
        if self.template is not None:
            asked, fill = self._filler(columns, attached)
            notes = [
                f"{{{{{name}}}}} is sent as {{{name}}}. For the column's value, use single braces."
                for name in self._template.escaped
                if fold(name) in map(fold, columns)
            ]
            targets = self._targets(columns, asked)
            return Picked(None, asked, expected, targets, fill, notes, attached)
        advice = f"Name one with {the.column}, or combine them with {the.template}."
        if self.column is None:
            index = self._guess(columns, (expected, *attached), advice + hint)
        else:
            index = self._find(self.column, columns, advice)

        def ask(cells: Sequence[Cell]) -> str:
            cell = cells[index]
            if isinstance(cell, list | dict) and (messages := conversation_in(cell)) is not None:
                return messages[-1][1].strip() if messages else ""
            return shown(cell).strip()

        notes: list[str] = []
        if columns[index] and fold(columns[index]) not in ("question", fold(self.column or "")):
            notes.append(f'The questions are under "{columns[index]}".')
        rivals = (at for at, name in enumerate(columns) if fold(name) == "messages" and at != index)
        rival = next(rivals, None) if self.column is None else None
        targets = self._targets(columns, [index])
        places = {self.column or "": index} | {self.targets[n]: at for n, at in targets.items()}
        notes += (
            f'"{given}" is taken as the name of column {letter_of(at)}.'
            for given, at in places.items()
            if len(given) == 1 and letter_in(given) not in (None, at)
        )
        return Picked(index, (index,), expected, targets, ask, notes, attached, rival)

    def expected_in(self, columns: Sequence[str]) -> int | None:
        if self.expected is None:
            return None
        spare = 0 if self.expected.isupper() else None
        return self._find(self.expected, columns, f"Name one of them with {the.expected}.", spare)

    def _named(self) -> list[str]:
        if self.template is not None:
            return [slot.name for slot in self._template.slots]
        return [] if self.column is None else [self.column]

    def _targets(self, columns: Sequence[str], asked: Sequence[int]) -> dict[str, int]:
        advice = f'Give {the.into} a header or a letter for each name, as in "answer=C, comment=D".'
        taken = dict.fromkeys(asked, "the question")
        targets: dict[str, int] = {}
        for name, column in self.targets.items():
            at = targets[name] = self._find(column, columns, advice, _SPARE_COLUMNS)
            if at in taken:
                raise Refusal(
                    f'{self.name} cannot hold both {taken[at]} and "{name}" in column '
                    f"{letter_of(at)}.\nName another column with {the.into}."
                )
            taken[at] = f'"{name}"'
        return targets

    def _guess(self, columns: Sequence[str], taken: Sequence[int | None], advice: str) -> int:
        names = {i: fold(name) for i, name in enumerate(columns) if name and i not in taken}
        is_openai_batch = {"custom id", "body"} <= {*names.values()}
        for usual in ["body"] if is_openai_batch else [*SURE_NAMES, "messages", *USUAL_NAMES]:
            if found := [i for i, name in names.items() if name == usual]:
                return self._only(found, columns)
        if len(names) == 1:
            return next(iter(names))
        raise self._missing("question", columns, advice)

    def _find(self, name: str, columns: Sequence[str], advice: str, spare: int | None = 0) -> int:
        """By its name, or else by its letters, up to `spare` columns past the last."""
        found = [i for i, column in enumerate(columns) if column == name]
        found = found or [i for i, column in enumerate(columns) if fold(column) == fold(name)]
        if found:
            return self._only(found, columns)
        if spare is None or (at := letter_in(name)) is None or at >= len(columns) + spare:
            raise self._missing(name, columns, advice)
        return at

    def _only(self, found: list[int], columns: Sequence[str]) -> int:
        if len(found) > 1:
            raise Refusal(
                f'{self.name} has more than one column named "{columns[found[0]]}": '
                f"columns {found[0] + 1} and {found[1] + 1}.\nRename all but one."
            )
        return found[0]

    def _missing(self, name: str, columns: Sequence[str], advice: str) -> Refusal:
        names = [column if len(column) <= 60 else column[:59] + "…" for column in columns if column]
        listed = ", ".join(names[:40]) + (f" and {len(names) - 40} more" if names[40:] else "")
        if any(column.endswith("?") for column in columns):
            advice += " If those are not names but the first question, add a header above it."
        return Refusal(
            f'{self.name} has no column named "{name}". Its columns are: '
            f"{listed or f'A to {letter_of(len(columns) - 1)}'}.\n{advice}"
        )

    def _filler(
        self, columns: Sequence[str], attached: tuple[int, ...]
    ) -> tuple[tuple[int, ...], Callable[[Sequence[Cell]], str]]:
        advice = (
            f"Use those in {the.template}, and write {{{{word}}}} where {{word}} itself is meant."
        )
        template, names = self._template, set(map(fold, columns))
        # Other braces around quotes are left alone, so that a template may show the model JSON.
        slots = [
            slot for slot in template.slots if fold(slot.name) in names or not slot.may_be_json
        ]
        # Beside columns that are named A to D, {E} is a mistake and no column's letter.
        are_names = any(len(name) == 1 and name in names for name in map(fold, self._named()))
        indexes = {
            name: self._find(name, columns, advice, 0 if name.isupper() and not are_names else None)
            for _, _, name in slots
        }
        unused = [name for at, name in enumerate(columns) if at not in indexes.values()]
        marks = ["\0" if slot in slots else "\1" for slot in template.slots]
        loose = "".join(map(str.__add__, template.around(template.slots, "\1"), [*marks, ""]))
        if half := _half_placeholder(loose, columns, unused):
            raise Refusal(
                f'{the.template} has only one brace beside "{half}".\n'
                f"For its value, write {{{half}}}. For the word itself, put it in quotation marks."
            )
        if not (indexes or attached):
            raise Refusal(
                f"{the.template} names no column, so every row would ask the same.\n"
                'Put a column\'s name in single braces, as in "Summarise: {text}".'
            )

        first, *later = template.around(slots)

        def fill(cells: Sequence[Cell]) -> str:
            texts = [shown(cells[indexes[slot.name]]).strip() for slot in slots]
            if not (any(texts) or any(text_of(cells[at]).strip() for at in attached)):
                return ""
            return (first + "".join(map(str.__add__, texts, later))).strip()

        return tuple(dict.fromkeys(indexes.values())) or attached, fill
