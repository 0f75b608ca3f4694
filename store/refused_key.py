"""A worker whose key a provider refuses stands down from the batch, which others may answer.

If the batch has other providers, the worker stands down only from the column. The batch notes
`refused_by:WORKER:PLACE` with the time that it was started, so a resume forgets it.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic_core import from_json

from ..core.record import TO_STORE
from ..core.words import worded
from .connection.link import Link, pairs
from .fleet import Fleet
from .ids import batch_key, locate_run
from .records import Worker

log = logging.getLogger("askq.worker")


class KeyRefusal(NamedTuple):
    message: str
    model: str
    gate_key: str


class _Part(NamedTuple):
    """Of a batch."""

    batch_id: str
    place: int | None = None
    """Of a column, or None for all."""
    width: int = 1

    def field(self, worker: Worker) -> str:
        return f"refused_by:{worker.name}:{self.place}"

    def is_left_by(self, worker: Worker, batch: Mapping[str, bytes]) -> bool:
        return batch.get(self.field(worker)) == batch["started_at"]


class RefusedKey:
    def __init__(self, link: Link, worker: Worker) -> None:
        self._link, self._worker = link, worker
        self.about = worker.model_dump_json(context=TO_STORE)
        """The worker's record, with its problem if it has one."""
        self._left: dict[_Part, KeyRefusal] = {}

    def has_left(self, batch_id: str) -> bool:
        """All of it."""
        return bool(self._left) and _Part(batch_id) in self._left

    def narrowed(self, columns: Mapping[str, Sequence[bool]]) -> Mapping[str, Sequence[bool]]:
        """Which columns of some batches the worker takes, less those that it has left."""
        taken = {**columns}
        for batch_id, place, width in self._left:
            before = enumerate(taken.get(batch_id) or [True] * width)
            taken[batch_id] = [is_taken and place not in (at, None) for at, is_taken in before]
        return taken

    async def stand_down(
        self, run_id: str, refusal: KeyRefusal, *, is_for_its_column: bool
    ) -> None:
        batch_id, row = locate_run(run_id)
        key = batch_key(batch_id)
        started_at, names = await self._link.call("HMGET", key, "started_at", "column_names")
        width = len(from_json(names or "[]")) or 1
        part = _Part(batch_id, (row - 1) % width, width) if is_for_its_column else _Part(batch_id)
        if part in self._left:
            return
        fields = {part.field(self._worker): started_at or 0}
        await self._link.script("steer.annotate", batch=key, fields=fields)
        if part not in self._left:
            self._left[part], said = refusal, worded(refusal.message)
            log.error("This worker stands down. %s", said, extra={"batch": batch_id})
            self._show(refusal.message)
            await self.review()

    def accepted(self) -> None:
        """A call has been answered."""
        if self._worker.problem and not self._left:
            self._show(None)

    async def review(self) -> None:
        """Stop what no worker is left to answer, and forget a batch that has moved on."""
        for part, refusal in list(self._left.items()):
            batch = pairs(await self._link.call("HGETALL", batch_key(part.batch_id)))
            if batch.get("state") != b"running" or not part.is_left_by(self._worker, batch):
                self._left.pop(part, None)
            elif all(part.is_left_by(w, batch) for w in await self._able(batch, refusal.model)):
                await self._stop(part, refusal)

    async def _able(self, batch: Mapping[str, bytes], model: str) -> list[Worker]:
        """The workers that serve the batch, and have the model's provider."""
        agent, owner = (batch.get(name, b"").decode() for name in ("agent", "owner"))
        fleet = Fleet(self._link)
        serving, named = await fleet.serving(agent, owner or None), await fleet.provider_names()
        return [each for each in serving if each.agent_named(agent).provider_of(model, named)]

    async def _stop(self, part: _Part, refusal: KeyRefusal) -> None:
        key, script = batch_key(part.batch_id), self._link.script
        if part.place is None:
            await script(
                "steer.pause", batch=key, reason="auth", message=refusal.message, insist=False
            )
            return
        # The worker takes the column again, to park its runs or to send them to another model.
        message = f"{refusal.model}. {refusal.message}"
        await script("outages.refused", batch=key, model=refusal.gate_key, message=message)
        await self._link.call("HDEL", key, part.field(self._worker))
        self._left.pop(part, None)

    def _show(self, problem: str | None) -> None:
        self._worker.problem = problem
        self.about = self._worker.model_dump_json(context=TO_STORE)
        self._link.call("SET", f"askq:worker:{self._worker.name}", self.about, "XX")
