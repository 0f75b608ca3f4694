"""What askq wrote to an answer file, kept to tell a person's changes from its own."""

import hashlib
import weakref
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import Any, Self

from pydantic_core import from_json, to_json

from ...core.record import Record
from ...sheets.cells import ABSENT, cell_of, text_of
from ...sheets.columns import unclashed
from ...store.store import Store
from ..export import Columns
from ..repeats import Line

Values = dict[str, Any]
"""A row's cells, by the names that `Seen.texts` has. It lacks those that askq left alone."""

_STAMP_BYTES, _WRITINGS_REMEMBERED = 8, 4


class Written(Record):
    digest: str = ""
    """Of the file, when askq last wrote or read it."""
    is_theirs: bool = False
    """It is a workbook that someone has saved since, so any part of it may be their work."""
    form: str = ""
    """A digest of the workbook that was filled in."""
    cells: str = ""
    """And of the texts in the cells that askq fills."""
    report: str = ""
    """Of the report beside it."""
    added: list[str]
    names: list[str]
    """The cells that are compared."""
    answers: dict[str, str | None]
    """Those of them that hold the answer, each with its field if it has one."""
    edited: list[str] = []  # noqa: RUF012
    """A stamp of the question of each run that holds a person's answer."""
    edited_cells: list[str] = []  # noqa: RUF012
    """The same runs of a grid, as a file without columns would know them."""

    @classmethod
    def describing(cls, columns: Columns) -> Self:
        names = columns.layout.targets if columns.is_filled else unclashed(columns.added, ())
        answers = {name: field for each in columns.answers for name, field in each.items()}
        return cls(
            added=columns.added,
            names=[name for name in names if name != "run_id"],
            answers={name: answers[name] for name in names if name in answers},
        )

    @classmethod
    async def load(cls, store: Store, batch_id: str, name: str) -> Self | None:
        stored = await store.files.get(batch_id, name)
        return cls.model_validate_json(stored) if stored else None

    def edited_but_for(self, other: "Written") -> list[str]:
        return [*(Counter(self.edited) - Counter(other.edited + other.edited_cells)).elements()]


class Writing:
    """Takes note of each row, on disk, since they may be a million."""

    def __init__(self, columns: Columns, written: Written) -> None:
        self.written, self._columns = written, columns
        self._keys = unclashed(columns.added, ())
        self.answers = [
            {name: field for name, field in written.answers.items() if name in its_own}
            for its_own in columns.answers
        ]
        """Those of `written`, for each run of a row."""
        self._rows = SpooledTemporaryFile(max_size=4_000_000)  # noqa: SIM115
        weakref.finalize(self, self._rows.close)
        self._stamps, self._cells = bytearray(), hashlib.sha256()

    def values(self, line: Line) -> Values:
        """What is written for a row as it stands."""
        if self._columns.is_filled:
            return self._columns.fill(line)
        return dict(zip(self._keys, self._columns.values(line), strict=True))

    def stamp(self, line: Line, place: int, values: Mapping[str, Any]) -> bytes:
        """Of the answer of one of a row's runs."""
        texts = (_text(values.get(name)) for name in self.answers[place])
        return _stamp([_known_by(line, place), *texts])

    def add(self, line: Line, values: Values, edited_ids: Collection[str]) -> None:
        names = self.written.names
        self._rows.write(to_json([values.get(name, ABSENT) for name in names]) + b"\n")
        if self._columns.is_filled:
            self._cells.update(to_json([_text(values.get(name)) for name in names]))
            self.written.cells = self._cells.hexdigest()
        for place, (run, _) in enumerate(line):
            self._stamps += self.stamp(line, place, values)
            if run.id in edited_ids:
                self.written.edited.append(_stamp([_known_by(line, place)]).hex())
                self.written.edited_cells += [_stamp([run.question]).hex()] if run.column else []

    async def save(self, store: Store, batch_id: str, name: str, earlier_stamps: bytes) -> None:
        stamps = bytes(self._stamps)
        if not earlier_stamps.startswith(stamps):
            earlier_stamps = (stamps + earlier_stamps)[: _WRITINGS_REMEMBERED * len(stamps)]
        self._rows.seek(0)
        await store.files.put(batch_id, f"rows {name}", self._rows)
        await store.files.put(batch_id, f"stamps {name}", BytesIO(earlier_stamps))
        await store.files.put(batch_id, name, BytesIO(self.written.model_dump_json().encode()))


async def rows_written(store: Store, batch_id: str, name: str, written: Written) -> list[Values]:
    lines = (await store.files.get(batch_id, f"rows {name}") or b"").splitlines()
    rows = (zip(written.names, from_json(line), strict=False) for line in lines)
    return [{name: value for name, value in row if value != ABSENT} for row in rows]


async def stamps_written(store: Store, batch_id: str, name: str) -> bytes:
    """Of the answers in the file's last few writings."""
    return await store.files.get(batch_id, f"stamps {name}") or b""


def outdated(stamps: bytes, runs: int) -> set[bytes]:
    """Those that the last writing no longer had."""
    each = [stamps[at : at + _STAMP_BYTES] for at in range(0, len(stamps), _STAMP_BYTES)]
    return {*each[runs:]} - {*each[:runs]}


def _known_by(line: Line, place: int) -> str:
    """A cell's question changes with its inputs, so it goes by its column and its row."""
    run = line[place][0]
    return f"{run.column} {line[0][1].cells}" if run.column else run.question


def _text(value: Any) -> str:
    return text_of(cell_of(value)).strip()


def _stamp(texts: Iterable[str]) -> bytes:
    return hashlib.blake2b(to_json([*texts]), digest_size=_STAMP_BYTES).digest()
