"""A worker whose key the provider refuses stands down from the batch, which others may answer.

The batch notes `refused_by:WORKER` with the time that it was started, so a resume forgets it.
"""

import logging
from collections.abc import Mapping

from ..core.record import TO_STORE
from ..core.words import worded
from .connection.link import Link, pairs
from .fleet import Fleet
from .ids import batch_key
from .records import Worker

log = logging.getLogger("askq.worker")


class RefusedKey:
    def __init__(self, link: Link, worker: Worker) -> None:
        self._link, self._worker = link, worker
        self.about = worker.model_dump_json(context=TO_STORE)
        """The worker's record, with its problem if it has one."""
        self.batches: dict[str, str] = {}
        """Those that it has stood down from, and what the provider said."""

    async def stand_down(self, batch_id: str, message: str) -> None:
        if batch_id in self.batches:
            return
        key = batch_key(batch_id)
        started_at = await self._link.call("HGET", key, "started_at") or 0
        await self._link.script(
            "steer.annotate", batch=key, fields={_field(self._worker): started_at}
        )
        if batch_id not in self.batches:
            self.batches[batch_id] = message
            log.error("This worker stands down. %s", worded(message), extra={"batch": batch_id})
            self._show(message)
            await self.review()

    def accepted(self) -> None:
        """A call has been answered."""
        if self._worker.problem and not self.batches:
            self._show(None)

    async def review(self) -> None:
        """Pause a batch that no worker is left to answer, and forget one that has moved on."""
        for batch_id, message in list(self.batches.items()):
            key, workers = batch_key(batch_id), await Fleet(self._link).workers()
            batch = pairs(await self._link.call("HGETALL", key))
            if batch.get("state") != b"running" or not _has_stood_down(self._worker, batch):
                self.batches.pop(batch_id, None)
            elif all(_has_stood_down(each, batch) for each in workers if _serves(each, batch)):
                await self._link.script(
                    "steer.pause", batch=key, reason="auth", message=message, insist=False
                )

    def _show(self, problem: str | None) -> None:
        self._worker.problem = problem
        self.about = self._worker.model_dump_json(context=TO_STORE)
        self._link.call("SET", f"askq:worker:{self._worker.name}", self.about, "XX")


def _field(worker: Worker) -> str:
    return f"refused_by:{worker.name}"


def _has_stood_down(worker: Worker, batch: Mapping[str, bytes]) -> bool:
    return batch.get(_field(worker)) == batch["started_at"]


def _serves(worker: Worker, batch: Mapping[str, bytes]) -> bool:
    agent, owner = (batch.get(name, b"").decode() for name in ("agent", "owner"))
    return worker.serves(agent, owner or None)
