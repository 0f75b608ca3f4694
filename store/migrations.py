"""Numbered changes to what is stored. Number N brings each batch from format N - 1 to N.

They begin when the last worker of an older format has gone, so until then this askq must also work
with batches as they were. A migration is a script that changes some rows of one batch, and is safe
to repeat. Its place is kept in Redis, so whoever comes next finishes one that was interrupted.
"""

from .connection.link import FORMAT, Link

MIGRATIONS = {2: "count_tool_errors"}
"""The script for each format. It takes a batch and a row, and returns the next row, or 0."""


async def upgrade(link: Link) -> bool:
    """False while a worker of an older format is in the way."""
    done: list[bytes | int] = []
    while (place := await link.script("migrate", FORMAT, *done)) not in (0, 1):
        number, batch, row = place
        done = [number, batch, row, await link.script(MIGRATIONS[number], batch, row)]
    return bool(place)
