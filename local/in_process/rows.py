"""What `run` is given, as a file of questions, and the same kind of thing with the answers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ...core.job import Job
from ...jobs.export import columns_of
from ...jobs.question_file import QuestionFile, read_path, read_questions
from ...jobs.repeats import rows_of
from ...sheets.cells import Json, cell_of, is_blank
from ...sheets.columns import unclashed
from ...sheets.frames import frames
from ...store.store import Store
from .options import is_path

NAME = "rows.jsonl"


class Rows:
    def __init__(self, data: Any, job: Job) -> None:
        self.path = Path(data) if is_path(data) else None
        if self.path:
            self.file: QuestionFile = read_path(str(self.path), job)
            return
        self._data: Any = data if frames.is_frame(data) else _listed(data)
        self._asked: list[int] = []
        """The place of each row that is not blank."""
        with TemporaryFile() as lines:
            for place, row in enumerate(frames.json_rows(self._data)):
                if not all(is_blank(cell_of(value)) for value in row.values()):
                    self._asked.append(place)
                    lines.write(frames.json_line(row))
            lines.seek(0)
            self.file = read_questions(lines, NAME, job)

    async def answered(self, store: Store, batch_id: str) -> Any:
        """A row that was not asked, being blank or not chosen, gets no values."""
        columns = await columns_of(store, batch_id, "jsonl")
        names = unclashed(columns.added, columns.layout.columns)
        added: dict[str, list[Json]] = {name: [None] * len(self._data) for name in names}
        places = self.file.sheet.places()
        async for page in rows_of(store, batch_id):
            for line, place in zip(page, places, strict=False):
                for name, value in zip(names, columns.values(line), strict=True):
                    added[name][self._asked[place.row - 1]] = value
        if frames.is_frame(self._data):
            return frames.with_columns(self._data, added)
        rows = zip(self._data, *added.values(), strict=True)
        return [{**row, **dict(zip(names, values, strict=True))} for row, *values in rows]


def _listed(data: Any) -> list[Mapping[str, Any]]:
    kind: type = type(data)  # pyright: ignore[reportUnknownVariableType]
    if issubclass(kind, Mapping) or not issubclass(kind, Iterable) or hasattr(data, "collect"):
        raise TypeError(
            f"run takes a list, a pandas or polars frame, or a path: no {kind.__name__}."
        )
    return [each if hasattr(each, "items") else {"question": each} for each in data]
