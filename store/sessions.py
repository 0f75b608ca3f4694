"""Who is signed in to the page. Redis holds only a digest of each cookie."""

from .connection.link import Link


class Sessions:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def begin(self, digest: str, seconds: int) -> None:
        """Even if Redis is full: whoever comes to make room must get in."""
        await self._link.script("even_if_full", command=["SET", _key(digest), 1, "EX", seconds])

    async def is_open(self, digest: str) -> bool:
        return bool(await self._link.call("EXISTS", _key(digest)))

    async def end(self, digest: str) -> None:
        await self._link.call("DEL", _key(digest))


def _key(digest: str) -> str:
    return f"askq:session:{digest}"
