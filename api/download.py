"""A batch's results as a stream. They are written in a thread: a workbook can take a minute."""

import asyncio
import re
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import quote

from ..jobs.export import export
from ..sheets import Format
from ..store.connection.link import Argument, Link
from ..store.store import Store

PIECE_BYTES = 2**18
MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "json": "application/json",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
WITH_MACROS = "application/vnd.ms-excel.sheet.macroEnabled.12"


def attachment(name: str) -> str:
    """The header that names a download. Not all clients read its Unicode form."""
    plain = re.sub(r"[^\w .,+=@()-]", "_", name, flags=re.ASCII)
    exact = "" if plain == name else f"; filename*=UTF-8''{quote(name, safe='')}"
    return f'attachment; filename="{plain}"{exact}'


async def download(
    store: Store, batch_id: str, format: Format, *, is_report: bool = False
) -> AsyncGenerator[bytes]:
    """Rows are read only as fast as the client takes them."""
    pieces = _pieces(store.over(_LentLink(store.link)), batch_id, format, is_report)
    thread, runner = ThreadPoolExecutor(1, "download"), asyncio.Runner()

    async def next_piece() -> bytes | None:
        return await anext(pieces, None)

    try:
        while (
            piece := await asyncio.wrap_future(thread.submit(lambda: runner.run(next_piece())))
        ) is not None:
            yield piece
    finally:
        thread.submit(runner.close)
        thread.shutdown(wait=False)


async def _pieces(
    store: Store, batch_id: str, format: Format, is_report: bool
) -> AsyncGenerator[bytes]:
    with TemporaryFile() as file:
        answers, report = (None, file) if is_report else (file, None)
        async for _ in export(store, batch_id, answers, format, report_file=report):
            file.seek(0)
            yield file.read(PIECE_BYTES)  # Even if empty, so that a client's leaving is noticed.
            while piece := file.read(PIECE_BYTES):
                yield piece
            file.seek(0)
            file.truncate()


class _LentLink(Link):
    """For reading from another thread's loop over this loop's connection."""

    def __init__(self, link: Link) -> None:  # pyright: ignore[reportMissingSuperCall]
        self.url, self._link, self._loop = link.url, link, asyncio.get_running_loop()

    def call(self, *command: Argument) -> asyncio.Future[Any]:
        async def call() -> Any:
            return await self._link.call(*command)

        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call(), self._loop))
