"""The names under which `askq run` finds the batches that hold answers it has paid for."""

import hashlib
import socket
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from ..sheets import Sheet


class Names(NamedTuple):
    file: str
    """The same rows, cell for cell, with the same recipe: that batch is resumed."""
    questions: str
    """The same questions and recipe."""
    answers_in_out: str
    """The last batch that wrote this OUT with this recipe."""
    out: str
    """The last batch that wrote this OUT."""


def names_for(sheet: Sheet, recipe: list[object], out: Path) -> Names:
    questions, cells = hashlib.sha256(), hashlib.sha256(sheet.layout.dumps().encode())
    for row in sheet.rows():
        questions.update(to_json(row.question))
        cells.update(to_json(row[1:]))
    made = hashlib.sha256(to_json(recipe)).hexdigest()
    asked = f"{made} {questions.hexdigest()}"
    written = out_name(out)
    return Names(
        f"file {asked} {cells.hexdigest()}", f"questions {asked}", f"{made} {written}", written
    )


def out_name(out: Path) -> str:
    return f"out {socket.gethostname()} {out.resolve()}"
