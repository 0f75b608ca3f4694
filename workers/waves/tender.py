"""Takes the batches whose waves or deadline are due for a look, each under a lease."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from ...agent import Agent
from ...agent.models.attachments import Filling
from ...core.timing import TIMING
from ...store.connection.link import Link
from ...store.fleet import Fleet
from ...store.membership import Membership
from ...store.records import ProviderInfo, Worker
from ...store.waves.tending import LEASE_S, Fenced, Tending, take_due
from ...store.waves.wave import Look, WaveRecord, is_time_to_hurry
from .following import follow, is_due
from .gathering import send_waves
from .work import Plans, Work

MOST_AT_ONCE = 16
AFTER_A_FAULT_S = 30

log = logging.getLogger("askq.worker")
BUSY_S, QUIET_S = 0.2, 2.0
PATIENCE_S = 300
"""How long parked runs wait for those that are still at work, to go in one wave with them."""
CALLS_PER_STRAGGLER = 100
"""So that stragglers add about 1% to the bill at most."""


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
            await asyncio.sleep(TIMING.beat_s)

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


class Tender:
    """One look at a batch: mind its deadline, move its waves on, and send the next if due."""

    def __init__(
        self, link: Link, member: Membership, agents: Mapping[str, Agent], tending: Tending
    ) -> None:
        self._link, self._member, self._agents, self._tending = link, member, agents, tending

    async def look(self) -> float:
        """Returns how long the batch can be left alone."""
        tending = self._tending
        look = await tending.look()
        if await self._must_hurry(look):
            await tending.hurry(
                f"For the deadline, askq left the {look.tier} tier: the rest is at the full price."
            )
            return 0
        if due := [wave for wave in look.waves if is_due(wave, look)]:
            await self._follow(look, due)
            look = await tending.look()
        if look.state == "running" and look.waiting:
            await self._serve_waiting(look)
        return BUSY_S if look.state == "running" and (look.queued or look.running) else QUIET_S

    async def _follow(self, look: Look, waves: list[WaveRecord]) -> None:
        """A wave is left to a worker that has its address, if there is one."""
        work, provider_of = await self._work(look), await self._provider_of(look)
        agents = [worker.agent_named(look.agent) for worker in await self._peers(look)]
        others = {each.digest for agent in agents for each in agent.providers.values()}
        for wave in waves:
            model = work.plans.model_of(wave)
            is_nobodys = wave.provider not in others
            if provider_of(model.name) and (is_nobodys or model.provider.name == wave.provider):
                await follow(work, wave)
            elif is_nobodys:
                await work.tell(
                    f"Wave {wave.number} waits for a worker that can call {model.name}."
                )

    async def _provider_of(self, look: Look) -> Callable[[str], ProviderInfo | None]:
        """For a model's name, as this worker has it."""
        agent = self._member.worker.agent_named(look.agent)
        return partial(agent.provider_of, named=await self._member.provider_names())

    async def _must_hurry(self, look: Look) -> bool:
        is_cheap = look.state == "running" and look.tier != "standard" and not look.is_late
        if not (is_cheap and look.deadline_at):
            return False
        pace, me = await self._tending.pace(look), self._member.worker
        rpm, tpm = map(_lowest, pace[1:], self._member.limits)
        slots = sum(worker.concurrency for worker in await self._peers(look))
        return is_time_to_hurry(look, pace._replace(rpm=rpm, tpm=tpm), slots or me.concurrency)

    async def _peers(self, look: Look) -> list[Worker]:
        return await Fleet(self._link).serving(look.agent, self._member.worker.owner)

    async def _serve_waiting(self, look: Look) -> None:
        tending, is_at_rest = self._tending, not (look.queued or look.running)
        unproven = [queue for queue in look.queues if queue.waiting and not queue.form]
        if not look.wants_waves:
            await self._wake_all(look)
        elif is_at_rest and unproven:
            for queue in unproven:
                await tending.wake(queue.lane, 1)  # It makes the pilot call.
        elif is_at_rest and _are_stragglers(look):
            await tending.note(straggler_calls=look.straggler_calls + look.waiting)
            await self._wake_all(look)
        elif (is_at_rest or _has_waited(look)) and look.now >= look.gather_at:
            await send_waves(await self._work(look), await self._provider_of(look))

    async def _wake_all(self, look: Look) -> None:
        for queue in look.queues:
            await self._tending.wake(queue.lane, queue.waiting)

    async def _work(self, look: Look) -> Work:
        plans = Plans(self._member, self._agents[look.agent], self._tending)
        filling = Filling(self._member.attachment)
        return Work(self._tending, look, await plans.of_the_batch(), plans, filling)


def _are_stragglers(look: Look) -> bool:
    allowed = look.wave_calls // CALLS_PER_STRAGGLER - look.straggler_calls
    return not look.waves and look.waiting <= allowed


def _has_waited(look: Look) -> bool:
    return look.now - max(look.waiting_since, look.started_at) / 1000 > PATIENCE_S


def _lowest(*limits: float) -> float:
    return min(filter(None, limits), default=0)
