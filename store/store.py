"""The store as the commands and the service use it. A worker's side is in membership.py."""

import copy
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from .audits import Audits
from .batches import Batches
from .cells import Cells
from .connection.health import on_disk
from .connection.link import Link
from .connection.notifications import Notifications
from .document_sets import DocumentSets
from .edits import Edits
from .files import Files
from .fleet import Fleet
from .inheriting import Inheriting
from .keys import Keys
from .parking.approvals import Approvals
from .questions import Question
from .records import AgentInfo, Batch, Worker
from .runs import Runs
from .scores import Scores
from .sessions import Sessions
from .set_indexes import SetIndexes
from .space import Space
from .submitting import Submission, submit


class Store:
    """Use with `async with`. It holds two connections at most, and opens them when needed."""

    def __init__(self, url: str, *, patience_s: float = 0, reply_s: float = 10) -> None:
        self.notifications = Notifications(url)
        self._use(Link(url, patience_s=patience_s, reply_s=reply_s))

    def over(self, link: Link) -> Self:
        other = copy.copy(self)
        other._use(link)
        return other

    def _use(self, link: Link) -> None:
        self.link = link
        self.batches = Batches(self.link, self.notifications)
        self.runs = Runs(self.link, self.notifications)
        self.approvals = Approvals(self.link)
        self.audits = Audits(self.link)
        self.cells = Cells(self.link)
        self.documents = DocumentSets(self.link)
        self.indexes = SetIndexes(self.link)
        self.fleet = Fleet(self.link)
        self.scores = Scores(self.link)
        self.space = Space(self.link)
        self.files = Files(self.link)
        self.keys = Keys(self.link)
        self.sessions = Sessions(self.link)
        self.edits = Edits(self.link, self.runs)
        self.inheriting = Inheriting(self.link, self.batches, self.runs)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.notifications.close()
        await self.link.close()

    async def submit(self, questions: Iterable[Question], submission: Submission) -> Batch:
        id = await submit(self.link, questions, submission)
        # A request that comes again must not take the name back from a later batch.
        if (label := submission.label) and (await self.batches.labelled(label) or "") < id:
            await self.batches.label(id, label)
        if not submission.paused:  # Whoever starts it waits for the disk.
            await self.on_disk()
        return await self.batches.get(id)

    async def on_disk(self) -> None:
        """Before a person is told that something of theirs has been taken."""
        await on_disk(self.link)

    async def workers_for(self, batch: Batch) -> list[Worker]:
        """The living workers that would take this batch's runs."""
        return await self.fleet.serving(batch.agent, (await self.batches.details(batch.id)).owner)

    async def agents_for(self, batch: Batch) -> list[AgentInfo]:
        """The batch's agent, as each of those workers tells of it."""
        return [worker.agent_named(batch.agent) for worker in await self.workers_for(batch)]

    async def settle_in(self, home: Path) -> None:
        """For askq's own Redis. If its last home is still there, this one is a copy."""
        last = await self.link.call("HGET", "askq:home", "path")
        if last != bytes(home):
            if last and (Path(os.fsdecode(last)) / "redis").exists():
                await self.link.call("HSET", "askq:home", "copied_at", time.time_ns() // 10**6)
            await self.link.call("HSET", "askq:home", "path", bytes(home))
