"""Going through a batch's rows to find some. It reads only their texts, and so is quick."""

from collections.abc import AsyncGenerator
from typing import NamedTuple

from pydantic_core import from_json

from .connection.link import Link
from .errors import NotFound
from .ids import batch_key
from .packing import unpack
from .questions import Question


class Texts(NamedTuple):
    """A row as it is stored. It is parsed only on demand, since most are passed over."""

    row: int
    stored_question: bytes
    ending: bytes

    @property
    def stored(self) -> str:
        """It holds every text of the row, mostly as JSON, and more."""
        return (unpack(self.stored_question) + unpack(self.ending)).decode()

    @property
    def question(self) -> Question:
        return Question.loads(self.stored_question)

    @property
    def answer(self) -> str:
        if self.ending.startswith(b"="):
            return self.ending[1:].decode()
        return from_json(unpack(self.ending)).get("answer") or ""


class Finder:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def texts(
        self, batch_id: str, row: int, marks: str, *, clue: str, doubted: bool
    ) -> AsyncGenerator[tuple[list[Texts], int]]:
        """Those with one of these marks, some at a time, and the row that is next or 0.

        Rows may be left out if they do not hold the `clue`, with its ASCII letters in any case.
        """
        how = {"batch": batch_key(batch_id), "pattern": f"[-{marks}]", "doubted": doubted}
        while row:
            if not (found := await self._link.script("read.texts", first=row, **how)):
                raise NotFound(batch_id)
            row, flat, has_packed = found
            if not (has_packed or clue.encode() in b"".join(flat).lower()):
                flat = flat[:0]
            yield [*map(Texts, map(int, flat[::3]), flat[1::3], flat[2::3])], row
