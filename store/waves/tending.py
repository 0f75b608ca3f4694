"""One worker's hold on one batch's waves. Every write carries its token, and Redis checks it."""

import json
import secrets
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json, to_json

from ...agent.models.dialect import Form
from ...agent.models.failures import Failure
from ...agent.models.meter import tokens_to_price
from ...agent.models.model import Model
from ...agent.models.prices import Overcharge
from ...agent.state import AgentState
from ...agent.steps import Reply, Step, load_step
from ...core.roles import ROLES
from .. import packing
from ..connection.health import on_disk
from ..connection.link import Link
from ..connection.scripts import Value
from ..ids import batch_key, id_in
from ..money import nanos
from ..parking.outages import model_key
from ..questions import Question
from ..records import Worker
from .wave import Look, Pace, WaveRecord

LEASE_S = 6.0

_FIELDS = [field.alias or name for name, field in Look.model_fields.items()][4:]

Fate = Literal["again", "failed", "ordinary"]
"""Of a call with no reply: the next wave, that with one try fewer left, or an ordinary call."""


Stage = Literal["sending", "answering"]


class Fenced(Exception):
    """Another worker tends the batch now."""


class Parked(NamedTuple):
    line_id: str
    """The run's id, and the index of the step that it waits for."""
    question: Question
    steps: list[Step]
    run_id: str
    """Of the run that has the line now, which may be in a later batch than the line's id says."""

    def state(self, system: str) -> AgentState:
        return self.question.state(system, self.steps)


class Answered(NamedTuple):
    line_id: str
    reply: Reply
    state: AgentState
    """With the reply in it."""
    worst_cost_usd: float
    overcharge: Overcharge | None = None
    """If no ordinary call has shown how the model is billed."""


class Tending:
    def __init__(self, link: Link, batch_id: str, token: str) -> None:
        self.batch_id, self._link, self._token = batch_id, link, token

    async def look(self) -> Look:
        now_ms, agent, queues, waves, values = await self._do(
            "look", fields=_FIELDS, roles=len(ROLES)
        )
        fields = {name: v.decode() for name, v in zip(_FIELDS, values, strict=True) if v}
        records = sorted(map(WaveRecord.model_validate_json, waves), key=lambda wave: wave.number)
        own = {"now": now_ms / 1000, "agent": agent, "queues": queues, "waves": records}
        return Look.model_validate(fields | own)

    async def pace(self, look: Look) -> Pace:
        """What the gate knows. It is kept with the batch, as the gate forgets after an hour."""
        gate = from_json(look.shape)[2] if look.shape else ""
        gate += ":flex" * (look.tier == "flex")
        known = await self._link.call("HMGET", f"askq:gate:{gate}", "usual_ms", "rpm", "tpm")
        if not known[0]:
            return Pace(*from_json(look.pace))
        pace = Pace(*(float(each or 0) for each in known))
        await self.note(pace=to_json(pace))
        return pace

    async def renew(self) -> None:
        await self._do("renew", ms=int(LEASE_S * 1000))

    async def leave(self, for_s: float) -> None:
        await self._do("leave", ms=int(for_s * 1000))

    async def note(self, **fields: str | bytes | float) -> None:
        """Set fields of the batch, if it still exists."""
        await self._do("note", fields=fields)

    async def pause(self, reason: str, message: str) -> None:
        await self._do("pause", reason=reason, message=message)

    async def hold_up(
        self, model: Model, stage: Stage, reason: str, message: str, after_ms: int | None
    ) -> None:
        """Only that model's waves wait. `after_ms` is for a fallback, if its runs have one."""
        said = {"reason": reason, "message": f"{model.name}. {message}", "after_ms": after_ms}
        await self._do("hold_up", model=model_key(model.gate), stage=stage, **said)

    async def passed(self, model: Model, stage: Stage) -> None:
        """An outage that showed at that stage, or before it, is over."""
        await self._do("passed", model=model_key(model.gate), stage=stage)

    async def is_held_up(self, model: Model, lane: int) -> bool:
        return bool(await self._do("is_held_up", model=model_key(model.gate), lane=lane))

    async def pause_at_cap(self, worst_cost_usd: float) -> None:
        """Unless a call under way may yet leave room for this one."""
        await self._do("pause_at_cap", worst_cost=nanos(worst_cost_usd))

    async def hurry(self, why: str) -> None:
        """From now on, the batch is at the standard tier."""
        await self._do("hurry", why=why)

    async def wake(self, lane: int, most: int) -> None:
        """Let so many of a lane's waiting runs make their next call in the ordinary way."""
        while most > 0 and (woken := await self._do("wake", lane=lane, most=most)):
            most -= woken

    async def change_form(self, wave: WaveRecord, form: Form) -> None:
        await self._do("change_form", lane=wave.lane, old=to_json(wave.form), new=to_json(form))

    async def save(self, wave: WaveRecord) -> None:
        await self._do("save", wave=wave.tag, record=wave.model_dump_json())

    async def commit(self, wave: WaveRecord, version: int) -> bool:
        """Save it to disk, unless the batch has been stopped or changed."""
        named = {"wave": wave.tag, "record": wave.model_dump_json(), "number": wave.number}
        if not await self._do("commit", version=version, **named):
            return False
        await on_disk(self._link)
        return True

    async def is_the_originals(self, wave: WaveRecord) -> bool:
        """It was sent before this home was copied from another, which may still wait for it."""
        copied_at = await self._link.call("HGET", "askq:home", "copied_at")
        return wave.sent_at.timestamp() * 1000 < int(copied_at or 0)

    async def is_on_disk(self, wave: WaveRecord) -> bool:
        """Waits for that. False if Redis has meanwhile restarted without it."""
        await on_disk(self._link)
        stages = {each.tag: each.stage for each in (await self.look()).waves}
        return stages.get(wave.tag) == wave.stage

    async def forget(self, wave: WaveRecord) -> None:
        await self._do("forget", wave=wave.tag)

    async def waiting(self, lane: int, passed_over: int) -> list[Parked]:
        """Some runs of a lane that are in no wave, those first that have come furthest."""
        return [*map(_parked, await self._do("waiting", lane=lane, offset=passed_over))]

    async def add(self, wave: WaveRecord, lines: Iterable[tuple[str, float]]) -> set[str]:
        """Takes line ids and their worst costs. Returns those that the cap has room for."""
        pairs = [(id, nanos(worst_usd)) for id, worst_usd in lines]
        return {id.decode() for id in await self._do("add", wave=wave.tag, lines=pairs)}

    async def unrecorded(self, wave: WaveRecord, line_ids: Sequence[str]) -> list[Parked]:
        return [*map(_parked, await self._do("unrecorded", wave=wave.tag, lines=line_ids))]

    async def answer(self, wave: WaveRecord, answers: Iterable[Answered]) -> None:
        await self._do("answer", wave=wave.tag, replies=[*map(_figures, answers)])

    async def fail(self, wave: WaveRecord, line_id: str, fate: Fate, failure: Failure) -> None:
        """Where no ordinary call can follow, the run ends with the failure in its place."""
        reason = failure.reason if failure.action == "end" else "provider_error"
        kept = json.dumps([reason, failure.message]) if wave.form.only_in_waves else None
        await self._do(
            "fail", wave=wave.tag, line=line_id, fate=fate, is_billed=failure.billed, failure=kept
        )

    async def release(self, wave: WaveRecord, *, is_billed: bool = False) -> None:
        """All the lines that are left go in a later wave."""
        while await self._do("release", wave=wave.tag, is_billed=is_billed):
            pass

    async def _do(self, action: str, **arguments: Value) -> Any:
        key = batch_key(self.batch_id)
        found = await self._link.script(f"tend.{action}", batch=key, token=self._token, **arguments)
        if found == b"fenced":
            raise Fenced
        return found


async def take_due(link: Link, worker: Worker, most: int) -> list[Tending]:
    """The batches of this worker's agents that are due to be looked at."""
    token = f"t{secrets.token_hex(8)}"
    keys = await link.script(
        "tiers.take_tending",
        token=token,
        lease_ms=int(LEASE_S * 1000),
        most=most,
        owner=worker.owner or "",
        agents={agent.name: True for agent in worker.agents},
    )
    return [Tending(link, id_in(key), token) for key in keys]


def _parked(found: list[Any]) -> Parked:
    line_id, question, log, run_id = found
    steps = [*map(load_step, packing.lines_in(log))]
    return Parked(line_id.decode(), Question.loads(question), steps, run_id.decode())


def _figures(answered: Answered) -> Value:
    line_id, reply, state, worst_cost_usd, bill = answered
    return {
        "line": line_id,
        "step": packing.pack_step(reply),
        "cost": None if reply.cost_usd is None else nanos(reply.cost_usd),
        "worst_cost": nanos(worst_cost_usd),
        "bill": bill and [round(bill.markup, 6), nanos(bill.fee_usd), round(bill.doubt, 2)],
        "tokens": reply.tokens,
        "tokens_to_price": tokens_to_price(reply),
        "iterations": state.iterations,
        "saved": [*map(nanos, state.saved_usd)],
    }
