"""A row of a batch, as it is submitted and stored."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pydantic_core import from_json, to_json

from ..agent.scoring import is_correct
from ..agent.state import Turn
from ..agent.typed_answers import Choices
from .room.packing import unpack


class Question(NamedTuple):
    text: str
    cells: str = ""
    """The row's other values, which only `sheets` reads."""
    expected: str | None = None
    history: Sequence[Turn] = ()
    choices: Choices = {}  # noqa: RUF012
    """This row's own choices for fields of the typed answer, such as its dropdowns'."""

    def dumps(self) -> bytes:
        """A row without choices is stored as every askq can read it."""
        return to_json(tuple(self) if self.choices else self[:-1])

    @classmethod
    def loads(cls, stored: bytes) -> Self:
        return cls(*from_json(unpack(stored)))

    def grade(self, answer: str | None, fields: Sequence[str]) -> bool | None:
        """Whether a successful run's answer is the expected one, if one is expected."""
        if answer is None or not (self.expected or "").strip():
            return None
        return is_correct(answer, self.expected or "", fields)
