"""One worker's place in the fleet: its lease, its queue, and its share of the sweeping."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from pydantic_core import from_json, to_json

from ..agent.models.prices import unpriced_under_a_cap
from ..agent.steps import Reply
from ..core.document_sets import NONE
from ..core.settings import Settings
from . import marks, unpriced
from .accounts import Models
from .batches import purge
from .connection.link import Link
from .details import Details
from .errors import NotFound
from .files import read_attachment
from .fleet import LATENCY_BUCKETS_S, Fleet
from .hold import Hold
from .ids import batch_key
from .keys import Keys
from .records import Worker
from .refused_key import RefusedKey
from .scores import Scores


class Membership:
    def __init__(self, worker: Worker, link: Link, beat_link: Link) -> None:
        """Beats have a link of their own, so that they never stand behind a thousand steps."""
        self.worker = worker
        self.queue = f"askq:worker:{worker.name}:queue"
        self.limits = (worker.rpm or 0, worker.tpm or 0)
        """The lowest --rpm and --tpm among the workers that use the same provider, or 0."""
        self.refused_key = RefusedKey(link, worker)
        self.link, self._beat_link = link, beat_link
        agents = [f"agent:{agent.name}" for agent in worker.agents]
        self._served = [f"owner:{worker.owner}"] if worker.owner else agents
        self._epoch = -1
        self._counters = defaultdict[str, float](int)

    async def beat(self) -> set[str] | None:
        """Renew the lease. If runs may have been taken away, returns those that were not."""
        counters, self._counters = self._counters, defaultdict[str, float](int)
        self._epoch, kept = await self._beat_link.script(
            "fleet.beat",
            worker=self.worker.name,
            about=self.refused_key.about,
            known_epoch=self._epoch,
            counters=counters,
        )
        if kept is None:
            return None
        fleet = await Fleet(self._beat_link).workers()
        sharing = [each for each in fleet if each.provider == self.worker.provider]
        self.limits = (_lowest(w.rpm for w in sharing), _lowest(w.tpm for w in sharing))
        return {id.decode() for id in kept}

    async def feed(
        self,
        message: str,
        depth: int,
        passed_over: Iterable[str] = (),
        columns: Mapping[str, Sequence[bool]] | None = None,
        turns: Mapping[str, Sequence[Sequence[bool]]] | None = None,
    ) -> int:
        """Queue `message` for each free slot, with `<run>` and `<task>` filled in.

        At most `depth` are left undelivered, and none comes from the batches to be passed over.
        `columns` says, for some batches, whether it takes each of theirs. `turns` has, for some,
        the groups of columns that it wants now, from the most wanted to the least.
        """
        columns, turns = self.refused_key.narrowed(columns or {}), turns or {}
        masks = {id: _masks(columns.get(id), turns.get(id)) for id in {*columns, *turns}}
        masks |= {id: list[str]() for id in passed_over}
        return await self.link.script(
            "feed",
            worker=self.worker.name,
            slots=self.worker.concurrency,
            depth=depth,
            message=message,
            served=self._served,
            masks={batch_key(id): mask for id, mask in masks.items()},
        )

    async def sweep(self) -> None:
        more = expired = True
        while more or expired:
            more, expired = await self.link.script("fleet.sweep", worker=self.worker.name, gone=[])
            if expired:
                await purge(self.link, expired, only_if_expired=True)

    async def release_strays(self, holds: Collection[Hold]) -> None:
        """Hand back the runs that Redis takes for this worker's, though they have left it.

        A Redis that has lost its last writes has such runs, and no lease will lapse for them.
        `holds` must stay up to date, since runs are claimed while this waits.
        """
        name = self.worker.name
        held = f"askq:worker:{name}:held"
        claimed = await self.link.call("ZRANGE", held, "inf", "inf", "BYSCORE")
        for run_id in {id.decode() for id in claimed} - {hold.run_id for hold in holds}:
            holder, token = await self.link.call("HMGET", f"askq:{run_id}", "worker", "token")
            if token and holder == name.encode() and all(x.run_id != run_id for x in holds):
                await self.link.script(
                    "attempt.hand_back", run_id=run_id, token=token, cause="waiting"
                )

    async def leave(self) -> None:
        await self.beat()
        await Fleet(self.link).evict(self.worker.name)

    def hold(self, run_id: str) -> Hold:
        return Hold(self.link, run_id)

    async def settings(self, batch_id: str) -> tuple[str, Settings]:
        """The batch's agent and settings, at the tier that its deadline leaves it.

        Its key's budget stands as its cap, if that is lower, so that its calls are planned for one.
        A key's batch has no documents that it has not asked for.
        """
        key = batch_key(batch_id)
        agent, stored, name = await self.link.call("HMGET", key, "agent", "settings", "key")
        if stored is None:
            raise NotFound(batch_id)
        settings = Settings.model_validate_json(stored)
        if settings.tier != "standard" and await self.link.script("tiers.have_tended", batch=key):
            settings.tier = "standard"
        if name and not settings.documents:
            settings.documents = NONE
        if name and (budget := (await Keys(self.link).get(name.decode())).budget_usd) is not None:
            settings.max_cost = (
                budget if settings.max_cost is None else min(settings.max_cost, budget)
            )
        return agent.decode(), settings

    async def details(self, batch_id: str) -> Details:
        return await Scores(self.link).ready(batch_id)

    async def rows_in(self, batch_id: str) -> int:
        """How many one of its columns may ask."""
        names = ("total", marks.SKIPPED, "needs")
        total, skipped, needs = await self.link.call("HMGET", batch_key(batch_id), *names)
        return int(total) // len(from_json(needs)) if needs else int(total or 0) - int(skipped or 0)

    async def has_attachments(self, batch_id: str) -> bool:
        return bool(await self.link.call("EXISTS", f"{batch_key(batch_id)}:attachments"))

    async def has_lost_search(self, batch_id: str, service: object) -> bool:
        """Whether this worker has no search service, though the batch has had one."""
        key = batch_key(batch_id)
        if service:
            await self.link.script("steer.annotate", batch=key, fields={"has_search": 1})
        return not service and bool(await self.link.call("HEXISTS", key, "has_search"))

    async def attachment(self, digest: str) -> bytes:
        return await read_attachment(self.link, digest)

    async def describe(
        self,
        batch_id: str,
        fields: Sequence[str],
        cites: bool,
        gate: str,
        keep_days: float | None,
        own_schema: object = None,
        agent_model: str = "",
    ) -> None:
        """Tell the batch what only a worker knows: see `Details`."""
        key = batch_key(batch_id)
        known: dict[str, bytes | int] = {"shape": to_json([fields, cites, gate])}
        if own_schema:
            known["own_schema"] = to_json(own_schema)
        if agent_model:
            known["agent_model"] = agent_model.encode()
        if keep_days and not await self.link.call("HEXISTS", key, "keep_ms"):
            known["keep_ms"] = max(round(keep_days * 86_400_000), 1)
        await self.link.script("steer.annotate", batch=key, fields=known)

    async def provider_names(self) -> list[str]:
        """Those that the fleet's other workers may have. A command's own worker has no others."""
        return [] if self.worker.owner else await Fleet(self.link).provider_names()

    async def annotate(self, batch_id: str, fields: Mapping[str, str | bytes]) -> None:
        await self.link.script("steer.annotate", batch=batch_key(batch_id), fields=fields)

    async def price_earlier_calls(self, batch_id: str, models: Models, *, capped: bool) -> None:
        """Raises ValueError if the batch's cap would leave them out."""
        await unpriced.price(self.link, batch_id, prices := models.own_prices())
        for account in await unpriced.accounts_with_any(self.link, batch_id) if capped else ():
            if account not in prices:
                calls = f"some of the calls so far, to {models.model_of(account)},"
                raise ValueError(unpriced_under_a_cap(calls))

    async def pause(self, batch_id: str, reason: str, message: str) -> None:
        await self.link.script(
            "steer.pause", batch=batch_key(batch_id), reason=reason, message=message, insist=False
        )

    async def was_down_since(self, gate_key: str, time_ms: int) -> bool:
        return int(await self.link.call("HGET", gate_key, "down_at") or 0) > time_ms

    async def answered_since(self, batch_id: str, gate_key: str, time_ms: int) -> bool:
        """Whether the model has answered a call of this batch that began after that time."""
        field = f"answered_at{gate_key.removesuffix(':flex')}"
        answered_at = await self.link.call("HGET", batch_key(batch_id), field)
        return int(answered_at or 0) > time_ms

    def count_call(self, reply: Reply, seconds: float) -> None:
        bucket = LATENCY_BUCKETS_S[bisect_left(LATENCY_BUCKETS_S, seconds)]
        self._counters[f"calls:{bucket}"] += 1
        self._counters["call_seconds"] += seconds
        self._counters["tokens"] += reply.tokens
        self._counters["cost_usd"] += reply.cost_usd or 0


def _masks(taken: Sequence[bool] | None, groups: Sequence[Sequence[bool]] | None) -> list[str]:
    """See lua/prelude/queue.lua."""
    masks = (
        "".join(
            f"{is_in and (not taken or taken[at % len(taken)]):d}" for at, is_in in enumerate(group)
        )
        for group in ([taken or ()] if groups is None else groups)
    )
    return [mask for mask in masks if "1" in mask]


def _lowest(limits: Iterable[int | None]) -> int:
    return min(filter(None, limits), default=0)
