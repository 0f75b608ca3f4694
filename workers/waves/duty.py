"""Takes the batches whose waves or deadline are due for a look, each under a lease."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress

from ...agent import Agent
from ...store.connection.link import Link
from ...store.membership import Membership
from ...store.waves.tending import LEASE_S, Fenced, Tending, take_due
from .tender import Tender

POLL_S = 0.5
MOST_AT_ONCE = 16
AFTER_A_FAULT_S = 30

log = logging.getLogger("askq.worker")


class WaveDuty:
    def __init__(self, link: Link, member: Membership, agents: Mapping[str, Agent]) -> None:
        self._link, self._member, self._agents = link, member, agents
        self._looks: set[asyncio.Task[None]] = set()

    async def serve(self) -> None:
        while True:
            room = MOST_AT_ONCE - len(self._looks)
            for tending in await take_due(self._link, self._member.worker, room):
                self._looks.add(task := asyncio.create_task(self._hold(tending)))
                task.add_done_callback(self._looks.discard)
            await asyncio.sleep(POLL_S)

    async def drain(self, grace_s: float) -> None:
        """After `serve` has been cancelled: let the requests under way land."""
        if self._looks:
            _, unfinished = await asyncio.wait(self._looks, timeout=grace_s)
            for task in unfinished:
                task.cancel()

    async def _hold(self, tending: Tending) -> None:
        renewing = asyncio.create_task(_keep(tending))
        with suppress(Fenced):
            try:
                rest_s = await Tender(self._link, self._member, self._agents, tending).look()
            except Fenced:
                raise
            except Exception:
                log.exception("Its waves could not be tended", extra={"batch": tending.batch_id})
                rest_s = AFTER_A_FAULT_S
            finally:
                renewing.cancel()
            await tending.leave(rest_s)


async def _keep(tending: Tending) -> None:
    with suppress(Fenced):
        while True:
            await asyncio.sleep(LEASE_S / 4)
            await tending.renew()
