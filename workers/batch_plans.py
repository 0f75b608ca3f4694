"""What the runs of one batch share in a worker: a plan, and a line at the gate."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import NamedTuple

from pydantic_core import to_json

from ..agent import Agent
from ..agent.documents.own import Shelf
from ..agent.documents.sets import opened
from ..agent.drafting import check_for_drafts, for_drafts, price_ratio
from ..agent.evidence import citing
from ..agent.final_answer import FINAL_ANSWER, final_answer_tool
from ..agent.gate import Suspended
from ..agent.models.attachments import Filling
from ..agent.models.prices import unpriced_under_a_budget, unpriced_under_a_cap
from ..agent.plan import Plan
from ..agent.web.tools import LOST_SERVICE
from ..core.answer_type import Choices
from ..core.document_sets import is_a_set
from ..core.errors import Refusal
from ..core.own_prices import by_model
from ..core.roles import OWN, Seat
from ..core.settings import Settings
from ..core.words import LOCAL, PAGE, mention, only, the
from ..scoring.cascade import most_saved
from ..store.accounts import Models
from ..store.details import FOLDER, Details
from ..store.gate.fleet_gate import WaitingRuns
from ..store.membership import Membership
from ..store.set_indexes import SetIndexes
from .fallback import Cover, keep_to_its_tiers, standing_in
from .grading import Grader
from .routing import Needs, Routing


class Key(NamedTuple):
    """The runs that share a BatchPlan."""

    batch_id: str
    version: int
    """Of its settings."""
    place: int
    seat: Seat


class BatchPlan(NamedTuple):
    plan: Plan
    capped: bool
    line: WaitingRuns
    grader: Grader
    cover: Cover
    column: str = ""
    can_pay: bool = False
    """It has a cheap model, which may save something."""

    @property
    def cell(self) -> str:
        return self.column and f"column {self.column}, {self.plan.settings.model}"


def seated_plan(agent: Agent, settings: Settings, seat: Seat) -> Plan:
    """For a run on that model, whether it makes an ordinary call or has a line in a wave."""
    plan = agent.plan(settings if seat == OWN else settings.for_model(seat.model))
    if seat.role == "fallback":
        return standing_in(plan, agent.plan(settings))
    return for_drafts(plan) if seat.role == "cheap" else plan


def plan_for(
    agent: Agent,
    settings: Settings,
    seat: Seat = OWN,
    *,
    has_files: bool = False,
    is_a_keys: bool = False,
) -> Plan:
    """Raises ValueError if no run could be answered with these settings."""
    plan = seated_plan(agent, settings, seat)
    if plan.settings.cite and not (has_files or citing.has_sources(plan)):
        raise Refusal(
            f"{the.cite} needs something to quote, and the agent has no tool that looks things up."
            f" Choose {the.documents}, add {the.web}"
            f"{only(~PAGE, f', give each row a file with {the.attach}')}, or give"
            f" its worker {only(LOCAL, f'{the.docs} or {the.tools}', 'documents or tools')}."
        )
    for model in plan.models:
        if settings.max_cost is not None and not model.price():
            if is_a_keys:
                raise Refusal(unpriced_under_a_budget(model.name))
            raise Refusal(unpriced_under_a_cap(model.name, model.name))
    if seat == OWN and settings.cheap:
        check_for_drafts(plan)
    if seat == OWN and settings.tier == "flex" and plan.model.provider.kind == "anthropic":
        raise Refusal(f"Anthropic has no flex tier. {mention('tier', 'batch')} is at half price.")
    if settings.tier != "standard" and "service_tier" in (plan.settings.params or {}):
        raise Refusal(f"Give either {the.tier} or the parameter service_tier, not both.")
    return plan


def _told_of(models: Models, agent: Agent) -> dict[str, str | bytes]:
    """For the batch's hash: what a forecast needs, and a price that may be for a mistyped name."""
    named = [agent.model_named(name, models.parts[0]) for name in models.names]
    told: dict[str, str | bytes] = {
        f"gate:{m.name}": to_json([m.gate, m.provider.market])
        for m in named
        if not m.provider.problem
    }
    if unused := sorted(models.priced - {*models.names, *by_model(agent.settings().price)}):
        told["note:unused price"] = (
            f"{the.price} names {', '.join(unused[:5])}, which this batch does not call."
            f" It calls {', '.join(models.names[:5])}."
        )
    return told


def with_choices(plan: Plan, choices: Choices) -> Plan:
    if not (choices and plan.answer_type):
        return plan
    narrowed = plan.answer_type.with_choices(choices)
    tool = citing.answer_tool(narrowed) if plan.settings.cite else final_answer_tool(narrowed)
    return replace(plan, answer_type=narrowed, tools={**plan.tools, FINAL_ANSWER: tool})


class BatchPlans:
    def __init__(
        self, member: Membership, agents: Mapping[str, Agent], keep_days: float | None
    ) -> None:
        self._member, self._agents, self._keep_days = member, agents, keep_days
        self._plans: dict[Key, asyncio.Task[BatchPlan]] = {}
        self.routing = Routing(member, agents)
        self._filling = Filling(member.attachment)
        self.shelf = Shelf(member.attachment)
        self._indexes = SetIndexes(member.link)
        self._users: Counter[Key] = Counter()
        self.lines: dict[Key, WaitingRuns] = {}
        self.needs: dict[Key, Sequence[frozenset[str]]] = {}
        """The providers of each column, if they differ."""

    def runs_in(self, batch_id: str, place: int) -> int:
        """Whichever model a run is on, it uses the plan of its column's own too."""
        own = (batch_id, place, OWN)
        return sum(
            n for key, n in self._users.items() if (key.batch_id, key.place, key.seat) == own
        )

    @asynccontextmanager
    async def using(
        self, batch_id: str, version: int, place: int = 0, seat: Seat = OWN
    ) -> AsyncGenerator[BatchPlan]:
        """Raises Suspended if the run is for another worker, or if the settings cannot work."""
        key = Key(batch_id, version, place, seat)
        if key not in self._plans:
            self.lines[key] = WaitingRuns()
            self._plans[key] = asyncio.create_task(self._prepare(key))
        self._users[key] += 1
        try:
            task = self._plans[key]
            yield task.result() if task.done() else await asyncio.shield(task)
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key], self._plans[key], self.lines[key]
                self.needs.pop(key, None)

    async def _prepare(self, key: Key) -> BatchPlan:
        batch_id, version, place, seat = key
        line, column = self.lines[key], ""
        try:
            name, whole = await self._member.settings(batch_id)
            details, settings = await self._member.details(batch_id), whole
            if columns := details.columns:
                column, settings = columns[place].name, whole.overlaid(columns[place].settings)
            if not (agent := self._agents.get(name)):
                raise ValueError(f"The worker has no agent named {name!r}.")
            takes = await self.routing.takes(batch_id, Needs(version, name, whole, columns))
            if not takes[place]:
                raise Suspended("waiting")
            plan = await self._plan(key, agent, settings, details)
            models, capped = (
                Models.of(agent.settings(), whole, columns),
                settings.max_cost is not None,
            )
            # The local model's price of nothing is not for other workers' calls.
            if seat == OWN and self._member.worker.agent_named(name).provider != "local":
                await self._member.price_earlier_calls(batch_id, models, capped=capped)
        except ValueError as error:
            said = (column and f'In the column "{column}": ') + Refusal(error).message
            await self._member.pause(batch_id, "bad_request", said)
            raise Suspended("paused") from None
        if plan.web and await self._member.has_lost_search(batch_id, plan.web.service):
            await self._member.pause(batch_id, "tool_failing", LOST_SERVICE)
            raise Suspended("paused")

        for model in plan.models:
            model.filling, model.account = self._filling, models.account_of(model.name)
        plan.is_a_columns = bool(plan.model.account)
        if seat == OWN:
            await self._describe(batch_id, agent, settings, plan, is_grid=bool(columns))
            no_wait = {"no_worker": ""} if all(takes) else {}
            await self._member.annotate(batch_id, _told_of(models, agent) | no_wait)
        grader = Grader((await self._member.details(batch_id)).of_column(place))
        can_pay = seat == OWN and await self._can_pay(batch_id, agent, settings, plan)
        cover = Cover.of(plan, models)
        if len({*cover.needs}) > 1 and key in self.lines:  # Or its runs have left meanwhile.
            self.needs[key] = cover.needs
        return BatchPlan(plan, capped, line, grader, cover, column, can_pay)

    async def _plan(self, key: Key, agent: Agent, settings: Settings, details: Details) -> Plan:
        """With its documents, and at a tier that its provider has. Raises ValueError."""
        has_files = await self._member.has_attachments(key.batch_id)
        plan = plan_for(agent, settings, key.seat, has_files=has_files, is_a_keys=bool(details.key))
        if is_a_set(settings.documents):
            [used] = (each for each in details.documents if each.id == settings.documents)
            plan = opened(plan, await self._indexes.of(used.snapshot))
        elif folders := [t.documents.folder for t in plan.tools.values() if t.documents]:
            await self._member.annotate(key.batch_id, {FOLDER + each: "1" for each in folders})
        if key.seat.role == "fallback":
            await keep_to_its_tiers(plan)
        if plan.settings.tier == "batch" and await plan.model.batch_api.is_missing():
            raise Refusal(
                f"The server at {plan.model.provider.url_name} has no Batch API"
                f" (/files and /batches), which {mention('tier', 'batch')} needs."
                f" Give {mention('tier', 'standard')}."
            )
        return plan

    async def _describe(
        self, batch_id: str, agent: Agent, settings: Settings, plan: Plan, *, is_grid: bool
    ) -> None:
        cites = any(tool.cites for tool in plan.tools.values())
        typed = None if is_grid else plan.answer_type
        fields = typed.fields if typed else []
        is_the_agents = settings.fields is None and settings.answer_schema is None
        schema = typed.schema if typed and is_the_agents else None
        await self._member.describe(
            batch_id, fields, cites, plan.model.gate, self._keep_days, schema, agent.model
        )

    async def _can_pay(self, batch_id: str, agent: Agent, settings: Settings, own: Plan) -> bool:
        if not settings.cheap:
            return False
        cheap = agent.plan(settings.for_model(settings.cheap))
        ratio = price_ratio(cheap.model.price(), own.model.price()) or 0
        rows = await self._member.rows_in(batch_id)
        return await asyncio.to_thread(most_saved, rows, settings.agree, ratio) > 0
