"""The contents of attached files: each once, by its hash, for as long as any batch has it."""

from collections.abc import Callable, Mapping

from .connection import health
from .connection.link import Link
from .errors import NotFound

Contents = Mapping[str, Callable[[], bytes]]
"""For each digest, how to read the file. They are read one at a time, and only if needed."""


async def keep(link: Link, batch_key: str, contents: Contents) -> None:
    for digest, read in contents.items():
        if not await link.script("files.attach", batch=batch_key, digest=digest, content=None):
            await health.check_room(link, len(content := read()))
            await link.script("files.attach", batch=batch_key, digest=digest, content=content)


async def read(link: Link, digest: str) -> bytes:
    if (content := await link.call("HGET", f"askq:attachment:{digest}", "content")) is None:
        raise NotFound(digest)
    return content
