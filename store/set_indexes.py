"""A process's indexes of the sets that it last searched, built from their passages in Redis."""

import asyncio
import sqlite3
from collections import OrderedDict
from functools import partial
from typing import NamedTuple

from ..agent.documents.results import passages_in
from ..core.errors import Refusal
from ..documents.index import Index, MemoryIndex
from .connection.link import Link
from .document_sets import DocumentSets
from .files import read_attachment

KEPT = 8
"""Besides those that are in use."""


class _File(NamedTuple):
    name: str
    digest: str
    size: int


class _Built(NamedTuple):
    passages: MemoryIndex
    files: frozenset[_File]


class SetIndexes:
    """Each is on disk, and is built a file at a time in a thread: so memory stays bounded, the
    loop stays free, and a small set does not wait for the whole of a large one."""

    def __init__(self, link: Link) -> None:
        self._link, self._turn = link, asyncio.Lock()
        self._indexes = OrderedDict[str, asyncio.Task[_Built]]()

    async def of(self, snapshot: str) -> Index:
        if not (task := self._indexes.get(snapshot)):
            task = self._indexes[snapshot] = asyncio.create_task(self._build(snapshot))
            task.add_done_callback(partial(self._forget_if_failed, snapshot))
        self._indexes.move_to_end(snapshot)
        for old in [each for each, built in self._indexes.items() if built.done()][:-KEPT]:
            del self._indexes[old]
        return (await asyncio.shield(task)).passages

    async def _build(self, snapshot: str) -> _Built:
        """From a copy of the nearest that there is, so one changed file is all that is read."""
        listed = await DocumentSets(self._link).files_in(snapshot)
        files = frozenset(_File(each.name, each.digest, each.text_bytes) for each in listed)
        ended = (task for task in self._indexes.values() if task.done() and not task.cancelled())
        built = [task.result() for task in ended if not task.exception()]
        nearest = min(
            [_Built(MemoryIndex({}), frozenset()), *built],
            key=lambda each: sum(file.size for file in each.files ^ files),
        )
        try:
            index = await asyncio.to_thread(nearest.passages.copy)
            for file in nearest.files - files:
                await asyncio.to_thread(index.remove, file.name)
            for file in sorted(files - nearest.files):
                async with self._turn:
                    text = await read_attachment(self._link, file.digest)
                    await asyncio.to_thread(_add, index, file.name, text)
        except sqlite3.Error as error:
            raise Refusal(
                f"The documents cannot be indexed: {error}."
                " Check that the folder for temporary files has room."
            ) from None
        return _Built(index, files)

    def _forget_if_failed(self, snapshot: str, task: asyncio.Task[_Built]) -> None:
        if task.cancelled() or task.exception():
            self._indexes.pop(snapshot, None)


def _add(index: MemoryIndex, name: str, text: bytes) -> None:
    index.add(name, passages_in(name, text.decode()))
