"""What every step of a wave works with."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic_core import to_json

from ...agent import Agent
from ...agent.documents.own import with_documents
from ...agent.models.attachments import Filling
from ...agent.models.batch_api import BatchApi
from ...agent.models.dialect import Form
from ...agent.models.failures import Failure
from ...agent.models.model import Model
from ...agent.models.request import Request
from ...agent.plan import Plan
from ...agent.state import AgentState
from ...agent.steps import seat_in
from ...core.columns import Column, settings_of_each
from ...core.errors import Refusal
from ...core.roles import OWN, Seat
from ...core.settings import Settings
from ...core.timing import TIMING
from ...core.words import mention
from ...store.accounts import Models
from ...store.errors import NotFound
from ...store.ids import locate_run
from ...store.membership import Membership
from ...store.waves.tending import Parked, Stage, Tending
from ...store.waves.wave import Look, QueueLimit, WaveRecord
from ..batch_plans import seated_plan, with_choices
from ..fallback import Cover

LONGEST_SETBACK_S = 900.0


class Plans:
    """The plan of each run that a wave has a line for. A cell's is its column's."""

    def __init__(self, member: Membership, agent: Agent, tending: Tending) -> None:
        self._member, self._agent, self._tending = member, agent, tending
        self._settings = Settings()
        self._columns: dict[str, Sequence[Column]] = {}
        self._made: dict[tuple[str, int, Seat], Plan] = {}
        self._models: dict[str, Model] = {}

    async def of_the_batch(self) -> Plan:
        """To be asked for first."""
        with suppress(NotFound):
            _, self._settings = await self._member.settings(self._tending.batch_id)
        return await self._plan(self._settings)

    async def of(self, run: Parked) -> Plan:
        """A line that no row has inherited is still an earlier batch's, with that one's columns."""
        batch_id, number = locate_run(run.run_id)
        if batch_id not in self._columns:
            self._columns[batch_id] = ()
            with suppress(NotFound):
                self._columns[batch_id] = (await self._member.details(batch_id)).columns
        columns = self._columns[batch_id]
        place = (number - 1) % (len(columns) or 1)
        key = batch_id, place, seat_in(run.steps)
        if key not in self._made:
            own = columns[place].settings if columns else Settings()
            plan = self._made[key] = await self._plan(self._settings.overlaid(own), key[-1])
            plan.is_a_columns = bool(columns) or key[-1] != OWN
        return self._made[key]

    async def has_judge(self) -> bool:
        return bool((await self._member.details(self._tending.batch_id)).judge)

    async def covers(self) -> list[Cover]:
        """Each column's. There are none if the batch has gone, or its settings cannot work."""
        with suppress(NotFound, ValueError):
            columns = (await self._member.details(self._tending.batch_id)).columns
            models = Models.of(self._agent.settings(), self._settings, columns)
            each = settings_of_each(columns, self._settings)
            return [Cover.of(self._agent.plan(own), models) for own in each]
        return []

    def model_of(self, wave: WaveRecord) -> Model:
        return self.model_named(wave.model or wave.form.model)  # Format 2 had no prefixes.

    def model_named(self, name: str) -> Model:
        """Good only for reaching its provider."""
        if name not in self._models:
            self._models[name] = self._agent.plan(Settings(model=name)).model
        return self._models[name]

    @property
    def notes(self) -> dict[str, str]:
        return {k: note for plan in self._made.values() for k, note in plan.model_notes.items()}

    async def _plan(self, settings: Settings, seat: Seat = OWN) -> Plan:
        try:
            return seated_plan(self._agent, settings, seat)
        except ValueError as error:
            await self._tending.pause("bad_request", Refusal(error).message)
            return self._agent.plan()  # Good enough to record a wave.


class Work(NamedTuple):
    tending: Tending
    look: Look
    plan: Plan
    """The batch's. A line is made and read with its run's own."""
    plans: Plans
    filling: Filling

    def api(self, wave: WaveRecord) -> BatchApi:
        return self.plans.model_of(wave).batch_api

    async def next_turn(self, run: Parked) -> tuple[Model, AgentState, Request]:
        plan = with_choices(await self.plans.of(run), run.question.choices)
        state = run.state(plan.system)
        return plan.model, state, with_documents(plan, state).request(state.entries)

    async def waits_out(self, model: Model, failure: Failure) -> bool:
        """Whether that holds up only this model's runs, since the batch has others."""
        covers = await self.plans.covers()
        return any(_outage_in(failure) in cover.waits_out(model.gate) for cover in covers)

    async def set_back(self, failure: Failure, model: Model, form: Form, stage: Stage) -> None:
        """Pause the batch if it needs a person, and otherwise let the next wave wait a while."""
        if await self.waits_out(model, failure):
            covers = [cover for cover in await self.plans.covers() if cover.has_other(model)]
            after_ms = min((cover.after_ms for cover in covers), default=None)
            await self.tending.hold_up(model, stage, _outage_in(failure), failure.message, after_ms)
            await self.tell(f"Waiting for {model.name}. {failure.message}")
            return
        if failure.action not in ("wait", "retry"):
            reason = failure.reason if failure.reason in ("auth", "quota") else "bad_request"
            has_way_out = reason == "bad_request" and not form.only_in_waves
            standard = mention("tier", "standard")
            advice = f"\n{standard} goes on without the Batch API, at the full price."
            await self.tending.pause(reason, failure.message + advice * has_way_out)
            return
        wait_s = min(TIMING.wave_setback_s * 2 ** min(self.look.setbacks, 20), LONGEST_SETBACK_S)
        await self.tending.note(
            setbacks=self.look.setbacks + 1,
            gather_at=self.look.now + max(wait_s, failure.retry_after_s or 0),
        )
        await self.tell(f"Waiting for the provider. {failure.message}")

    async def narrow_queue(self, wave: WaveRecord, limit: int = 0) -> None:
        """The provider had no room for it. Its `limit` is 0 if it has not said."""
        sent, stated = self.look.tokens_beside(wave) + wave.tokens, int(limit * 0.9)
        # If ours should have fitted, others use the queue too, or the text is dense in tokens.
        fitting = stated if 0 < stated < sent else max(sent // 2, stated // 8, 1)
        await self._limit_queue(wave, QueueLimit(fitting, stated))

    async def widen_queue(self, wave: WaveRecord) -> None:
        if (limit := self.look.limit_for(wave)).tokens:
            wider = 2 * max(limit.tokens, wave.tokens)
            await self._limit_queue(wave, limit._replace(tokens=min(wider, limit.stated or wider)))

    async def _limit_queue(self, wave: WaveRecord, limit: QueueLimit) -> None:
        self.look.queue_limits[wave.model] = limit
        await self.tending.note(queue_limits=to_json(self.look.queue_limits))

    async def tell(self, message: str) -> None:
        await self.tending.note(wave_message=message.encode(errors="replace"))


def _outage_in(failure: Failure) -> str:
    if failure.action == "retry":
        return "down"
    return "quota" if failure.reason == "quota" else ""
