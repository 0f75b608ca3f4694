"""Which columns hold the question and the expected answer."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .cells import Cell, text_of
from .limits import SheetError

# In order of preference.
SURE_NAMES = ("question", "questions", "question text", "prompt", "prompts", "query", "queries")
USUAL_NAMES = (*SURE_NAMES, "q", "instruction", "problem", "task", "input", "text")

# Braces around quotes are left alone, so a template may show the model some JSON.
_PLACEHOLDER = re.compile(r'\{(\{[^{}"\n]+\})\}|\{([^{}"\n]+)\}')


def fold(name: str) -> str:
    """A column's name, without the differences that people overlook."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()
    return " ".join(words).removesuffix(":")


class Picked(NamedTuple):
    question: int | None
    expected: int | None
    ask: Callable[[Sequence[Cell]], str]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Wanted:
    """What the user said about the columns of the file called `name`."""

    name: str
    column: str | None = None
    template: str | None = None
    expected: str | None = None

    def __post_init__(self) -> None:
        if self.column is not None and self.template is not None:
            raise SheetError("--column and --template both say what to ask. Give only one.")
        if self.template is not None and not self._named():
            raise SheetError(
                "The template names no column, so every row would ask the same.\n"
                'Put a column\'s name in single braces, as in "Summarise: {text}".'
            )

    def fit(self, cells: Sequence[Cell]) -> int:
        """How much a row looks like the header: 0 not at all, 1 perhaps, 2 or more surely."""
        names = {fold(text_of(cell)) for cell in cells}
        if named := self._named():
            return 2 * len(names.intersection(map(fold, named)))
        return 2 if names.intersection(SURE_NAMES) else 1 if names.intersection(USUAL_NAMES) else 0

    def pick(self, columns: Sequence[str]) -> Picked:
        expected = None
        if self.expected is not None:
            expected = self._find(self.expected, columns, "Name one of them with --expected.")
        if self.template is not None:
            return Picked(None, expected, self._filler(self.template, columns))
        advice = "Name one with --column, or combine them with --template."
        if self.column is None:
            index = self._guess(columns, expected, advice)
        else:
            index = self._find(self.column, columns, advice)

        def ask(cells: Sequence[Cell]) -> str:
            return text_of(cells[index]).strip()

        if self.column is None and fold(columns[index]) != "question":
            return Picked(index, expected, ask, [f'The questions are under "{columns[index]}".'])
        return Picked(index, expected, ask)

    def _named(self) -> list[str]:
        if self.template is not None:
            return [name for _, name in _PLACEHOLDER.findall(self.template) if name]
        return [] if self.column is None else [self.column]

    def _guess(self, columns: Sequence[str], expected: int | None, advice: str) -> int:
        names = {i: fold(name) for i, name in enumerate(columns) if name and i != expected}
        for usual in USUAL_NAMES:
            if found := [i for i, name in names.items() if name == usual]:
                return self._only(found, columns)
        if len(names) == 1:
            return next(iter(names))
        raise self._missing("question", columns, advice)

    def _find(self, name: str, columns: Sequence[str], advice: str) -> int:
        found = [i for i, column in enumerate(columns) if column == name]
        found = found or [i for i, column in enumerate(columns) if fold(column) == fold(name)]
        if not found:
            raise self._missing(name, columns, advice)
        return self._only(found, columns)

    def _only(self, found: list[int], columns: Sequence[str]) -> int:
        if len(found) > 1:
            raise SheetError(
                f'{self.name} has more than one column named "{columns[found[0]]}": '
                f"columns {found[0] + 1} and {found[1] + 1}.\nRename all but one."
            )
        return found[0]

    def _missing(self, name: str, columns: Sequence[str], advice: str) -> SheetError:
        names = [column if len(column) <= 60 else column[:59] + "…" for column in columns if column]
        listed = ", ".join(names[:40]) + (f" and {len(names) - 40} more" if names[40:] else "")
        if any(column.endswith("?") for column in columns):
            advice += " If those are not names but the first question, add a header above it."
        return SheetError(
            f'{self.name} has no column named "{name}". Its columns are: {listed}.\n{advice}'
        )

    def _filler(self, template: str, columns: Sequence[str]) -> Callable[[Sequence[Cell]], str]:
        advice = "Use those in the template, and write {{word}} where {word} itself is meant."
        indexes = {name: self._find(name, columns, advice) for name in self._named()}

        def fill(cells: Sequence[Cell]) -> str:
            texts = {name: text_of(cells[index]).strip() for name, index in indexes.items()}
            if not any(texts.values()):
                return ""
            return _PLACEHOLDER.sub(lambda match: match[1] or texts[match[2]], template).strip()

        return fill
