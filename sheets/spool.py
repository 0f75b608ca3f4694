"""Rows kept on disk, so that a file is parsed once however often its rows are needed."""

import marshal
import weakref
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import TypeAlias

Kept: TypeAlias = tuple[str, str, str | None, str, int]
"""A `Row`, and then its sheet and its number."""

_CHUNK_CHARACTERS = 100_000


class Spool:
    def __init__(self, rows: Iterable[Kept]) -> None:
        self._file = SpooledTemporaryFile(max_size=4_000_000)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = Lock()
        self._chunks: list[tuple[int, int]] = []
        self.count = 0
        chunk: list[Kept] = []
        size = 0
        for row in rows:
            chunk.append(row)
            size += len(row[0]) + len(row[1])
            if size > _CHUNK_CHARACTERS:
                self._add(chunk)
                chunk, size = [], 0
        self._add(chunk)

    def __iter__(self) -> Iterator[Kept]:
        for offset, size in self._chunks:
            with self._lock:
                self._file.seek(offset)
                data = self._file.read(size)
            yield from marshal.loads(data)

    def _add(self, chunk: list[Kept]) -> None:
        self._chunks.append((self._file.tell(), self._file.write(marshal.dumps(chunk))))
        self.count += len(chunk)
