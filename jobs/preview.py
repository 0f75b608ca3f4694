"""What a dry run finds. The client imports this, so it imports nothing of the store."""

from collections.abc import Mapping, Sequence

from ..core.record import Message, Record
from ..sheets import Found


class Shown(Record):
    sheet: str
    """Empty unless the file is a workbook."""
    row: int
    question: str
    """As it will be sent."""
    targets: Mapping[str, Sequence[str]]
    """What is filled in for it, each with its dropdown's choices if it has one."""
    takes: Mapping[str, str] = {}
    """For a cell with another validation, what that asks for, in words."""
    column: str = ""
    """Of a job's columns. Its question has {name} where a value is still to come."""
    when: str | None = None


class Preview(Record):
    """What would be asked."""

    name: str
    count: int
    found: Sequence[Found]
    """For each sheet that is read, or for the whole of a file that has no sheets."""
    left_out: Sequence[str]
    """The sheets that hold something and are not read."""
    notes: Sequence[str]
    warnings: Sequence[str] = ()
    """What may make the result wrong, such as questions that are left out."""
    fields: Sequence[str]
    """Of a typed answer, unless only the worker's agent knows them."""
    questions: Sequence[Shown]
    """The first three, and the first of each further sheet. With columns, the first row's."""
    kept: int = 0
    """How many of its runs have an answer from an earlier batch, and are not asked again."""
    left: int
    """How many are asked. Each repeat of a question is one."""
    reuse: list[Message] = []  # noqa: RUF012
    """Why the others are asked, and what is known against those that are kept."""
    documents_used: str = ""
    """Which documents it would be answered from, as a sentence."""
