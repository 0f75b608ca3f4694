"""The files that go with a message."""

import asyncio
import base64
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from pydantic_core import to_json

from .request import Attachment, Said

TEXT = "text/plain"
MOST_BYTES_IN_FLIGHT = 200 * 2**20


def _marker(file: Attachment) -> str:
    """Stands in a payload for the file's content, which takes its place as the call is sent.

    So a run that waits holds no file in memory, and a payload's size says how long its text is.
    """
    return f"<askq-attachment-{file.digest}>"


def text_and_files(said: Said) -> tuple[str, Sequence[Attachment]]:
    """A text file is part of the message's own text, which every server takes."""
    if not said.attachments:
        return said.content, ()
    texts = [
        f'<file name="{f.name}">\n{_marker(f)}\n</file>'
        for f in said.attachments
        if f.media_type == TEXT
    ]
    return "\n\n".join([said.content, *texts]), [
        f for f in said.attachments if f.media_type != TEXT
    ]


def data_url(file: Attachment) -> str:
    return f"data:{file.media_type};base64,{_marker(file)}"


class Filling:
    """Puts the files' contents in the place of their markers, in a bounded amount of memory."""

    def __init__(self, read: Callable[[str], Awaitable[bytes]]) -> None:
        """`read` gives the content for a digest."""
        self._read, self._in_flight, self._changed = read, 0, asyncio.Condition()

    @asynccontextmanager
    async def room_for(self, files: Sequence[Attachment]) -> AsyncGenerator[None]:
        size = sum(file.size for file in files)
        async with self._changed:
            await self._changed.wait_for(lambda: self._in_flight < MOST_BYTES_IN_FLIGHT)
            self._in_flight += size
        try:
            yield
        finally:
            self._in_flight -= size
            async with self._changed:
                self._changed.notify_all()

    async def filled(self, payload: bytes, files: Sequence[Attachment]) -> bytes:
        for file in files:
            content = await self._read(file.digest)
            if file.media_type == TEXT:
                content = to_json(content.decode("utf-8-sig"))[1:-1]
            else:
                content = base64.b64encode(content)
            payload = payload.replace(_marker(file).encode(), content, 1)
        return payload
