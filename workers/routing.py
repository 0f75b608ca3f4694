"""Which of a batch's runs a worker takes: those for whose every model it has the provider.
One with no search service also leaves the web to any that has one.

A worker learns this from the first run that it is sent, so one that has them all pays nothing.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..agent import Agent
from ..agent.models.environment import named_providers
from ..core.columns import Column
from ..core.setting_list import MODEL_SETTINGS
from ..core.settings import Settings
from ..store.accounts import Models
from ..store.fleet import Fleet
from ..store.ids import batch_key
from ..store.membership import Membership
from ..store.records import Worker


class Needs(NamedTuple):
    """A batch, under one version of its settings."""

    version: int
    agent: str
    settings: Settings
    columns: Sequence[Column]

    def unmet_by(self, worker: Worker, named: Collection[str]) -> list[list[str]]:
        """For each column, the models whose providers it lacks."""
        info, parts = worker.agent_named(self.agent), self._parts(worker)
        return [[m for m in part.models if not info.provider_of(m, named)] for part in parts]

    def unsearched_by(self, worker: Worker) -> list[bool]:
        """For each column, whether it is to look things up and the worker has no search service."""
        service = worker.agent_named(self.agent).search
        return [bool(part.web and not service) for part in self._parts(worker)]

    def _parts(self, worker: Worker) -> Sequence[Settings]:
        info = worker.agent_named(self.agent)
        own = {name: info.settings.get(name) for name in (*MODEL_SETTINGS, "web")}
        agents = Settings.model_validate(own | {"model": info.model})
        return Models.of(agents, self.settings, self.columns).parts


class Routing:
    def __init__(self, member: Membership, agents: Mapping[str, Agent]) -> None:
        self._member, self._agents, self._fleet = member, agents, Fleet(member.link)
        self._needs: dict[str, Needs] = {}
        self.columns: dict[str, list[bool]] = {}
        """For each batch of which it may not take everything, whether it takes each column."""

    async def takes(self, batch_id: str, needs: Needs) -> list[bool]:
        """Whether it takes each column. Until a worker is there for each, no batch begins."""
        me = self._member.worker
        named = [*named_providers(), *await self._member.provider_names()]
        lacking, unsearched = needs.unmet_by(me, named), needs.unsearched_by(me)
        if not (any(lacking) or any(unsearched)):
            self._forget(batch_id)
            return [True] * len(lacking)
        peers = await self._fleet.serving(needs.agent, me.owner)
        of_all = zip(lacking, *(needs.unmet_by(each, named) for each in peers), strict=True)
        stuck = next((each[0][0] for each in of_all if all(each)), None)
        has_begun = await self._member.link.call("HEXISTS", batch_key(batch_id), "warm")
        why = self._no_worker(needs, stuck, named, has_begun=has_begun) if stuck else ""
        await self._member.annotate(batch_id, {"no_worker": why})
        takes = [not models and (has_begun > 0 or not stuck) for models in lacking]
        for peer in (each for each in peers if each.agent_named(needs.agent).search):
            for place, models in enumerate(needs.unmet_by(peer, named)):
                takes[place] &= bool(models) or not unsearched[place]
        self._needs[batch_id], self.columns[batch_id] = needs, takes
        if all(takes):
            del self.columns[batch_id]
        return takes

    async def review(self) -> None:
        """Workers come and go, and a batch ends or is given other models."""
        for batch_id, needs in [*self._needs.items()]:
            key = batch_key(batch_id)
            state, version = await self._member.link.call("HMGET", key, "state", "version")
            if state == b"running" and int(version or 0) == needs.version:
                await self.takes(batch_id, needs)
            else:
                self._forget(batch_id)

    def _forget(self, batch_id: str) -> None:
        self._needs.pop(batch_id, None)
        self.columns.pop(batch_id, None)

    def _no_worker(
        self, needs: Needs, model: str, named: Collection[str], *, has_begun: bool
    ) -> str:
        agent = self._agents[needs.agent]
        problem = agent.provider_for(agent.split(model, named).provider).problem
        waiting = "The runs that need it wait" if has_begun else "Nothing is asked"
        return (
            f"No worker can call {model}."
            f" {waiting} until one that can is started. {problem.message if problem else ''}"
        ).strip()
