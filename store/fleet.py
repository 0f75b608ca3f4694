"""The workers as a whole: who is there, what they have done, and what is waiting for them."""

import asyncio
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..core.model_names import KNOWN_PROVIDERS
from . import marks
from .connection.link import Link, pairs
from .records import AgentInfo, RunStatus, Worker

LATENCY_BUCKETS_S = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 120, float("inf"))


class Totals(NamedTuple):
    """Counts since this Redis was first used. A killed worker loses its last second of calls."""

    backlog: int
    backlog_age_s: float
    """How long the oldest running batch with queued runs has been open."""
    runs: dict[tuple[RunStatus, str | None], int]
    """Endings by status and reason."""
    calls_by_latency: dict[float, int]
    """By the bucket's upper bound; not cumulative."""
    call_seconds: float
    tokens: int
    cost_usd: float
    throttled: int
    recoveries: int


class Fleet:
    def __init__(self, link: Link) -> None:
        self._link = link

    async def workers(self, *, lapsed_too: bool = False) -> list[Worker]:
        call = self._link.call
        since = "-inf" if lapsed_too else await self._now_ms()
        names: list[bytes] = await call("ZRANGE", "askq:workers", since, "inf", "BYSCORE")
        keys = [b"askq:worker:" + name for name in sorted(names)]
        abouts = await asyncio.gather(*(call("GET", key) for key in keys))
        counts = await asyncio.gather(*(call("ZCARD", key + b":held") for key in keys))
        return [
            Worker.model_validate_json(about).model_copy(update={"running": running})
            for about, running in zip(abouts, counts, strict=True)
            if about
        ]

    async def serving(self, agent: str, owner: str | None) -> list[Worker]:
        """The living workers that would take the runs of such a batch."""
        return [worker for worker in await self.workers() if worker.serves(agent, owner)]

    async def note_providers(self, worker: Worker) -> None:
        """So that while it is away, no other takes such a prefix for a part of the model's name."""
        names = {prefix for agent in worker.agents for prefix in agent.providers}
        if (names := names - {"", *KNOWN_PROVIDERS}) and not worker.owner:
            await self._link.call("SADD", "askq:providers", *names)

    async def provider_names(self) -> list[str]:
        return [name.decode() for name in await self._link.call("SMEMBERS", "askq:providers")]

    async def evict(self, *names: str) -> None:
        """Put back at once the runs of workers that are known to be dead."""
        while names and (await self._link.script("fleet.sweep", worker="", gone=names))[0]:
            pass

    async def known_limits(self, gate: str) -> tuple[int | None, int | None]:
        """The requests and tokens a minute that headers allow, or that a full server gets done."""
        found = await self._link.call(
            "HMGET", f"askq:gate:{gate}", "rpm", "tpm", "window", "full_rpm"
        )
        rpm, tpm, window, full_rpm = (math.ceil(float(each or 0)) for each in found)
        return min(filter(None, [rpm, window and full_rpm]), default=None), tpm or None

    async def totals(self) -> Totals:
        call = self._link.call
        counters = {k: float(v) for k, v in pairs(await call("HGETALL", "askq:totals")).items()}
        opened = pairs(await call("ZRANGE", "askq:open", 0, -1, "WITHSCORES"))
        found = await asyncio.gather(*(call("HMGET", k, "state", marks.QUEUED) for k in opened))
        waiting = [
            (float(since), int(queued))
            for since, (state, queued) in zip(opened.values(), found, strict=True)
            if state == b"running" and int(queued or 0)
        ]
        runs: dict[tuple[RunStatus, str | None], int] = {}
        for mark, ending in marks.MARKS.items():
            if ending[0] not in ("queued", "running"):
                runs[ending] = runs.get(ending, 0) + int(counters.get(f"runs:{mark}", 0))
        return Totals(
            backlog=sum(queued for _, queued in waiting),
            backlog_age_s=(await self._now_ms() - min(waiting)[0]) / 1000 if waiting else 0,
            runs=runs,
            calls_by_latency={s: int(counters.get(f"calls:{s}", 0)) for s in LATENCY_BUCKETS_S},
            call_seconds=counters.get("call_seconds", 0),
            tokens=int(counters.get("tokens", 0)),
            cost_usd=counters.get("cost_usd", 0),
            throttled=int(counters.get("throttled", 0)),
            recoveries=int(counters.get("recoveries", 0)),
        )

    async def _now_ms(self) -> int:
        return await self._link.script("read.clock")


def as_one(agents: Sequence[AgentInfo]) -> AgentInfo:
    """An agent with the providers of all the workers that serve it."""
    providers = {prefix: each for agent in agents for prefix, each in agent.providers.items()}
    return agents[-1].model_copy(update={"providers": providers})


def mixed_tools(agent: str, workers: Sequence[Worker]) -> str | None:
    """A warning, if these workers do not all serve the agent alike."""
    served = [(w.name, each) for w in workers for each in w.agents if each.name == agent]
    for (first, one), (second, other) in pairwise(served):
        for what, mine, theirs in (
            ("models", one.model, other.model),
            ("prompts", one.prompt_digest, other.prompt_digest),
            ("documents", one.documents_digest, other.documents_digest),
        ):
            if mine and theirs and mine != theirs:
                return (
                    f"{first} and {second} serve the agent {agent!r} with different {what}, so an"
                    " answer depends on which takes it. Give them the same options and files."
                )
        unasked = {*one.approve} ^ {*other.approve}
        code = {(each.tools_digest, each.helpers_digest) for each in (one, other)}
        if (odd := {*one.tools} ^ {*other.tools}) or unasked or len(code) > 1:
            how = f"only one has {', '.join(sorted(odd))}" if odd else "their code differs"
            if unasked:
                how = f"only one asks for approval of {', '.join(sorted(unasked))}"
            return (
                f"{first} and {second} serve the agent {agent!r} with different tools ({how}),"
                " so an answer depends on which takes it. Give them the same files."
            )
    return None
