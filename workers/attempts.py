"""One attempt at a run: claim it, go on from its log, and end it or hand it back."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import Literal, NamedTuple

from ..agent.documents.own import with_documents
from ..agent.gate import Gate, Suspended
from ..agent.journal import Journal
from ..agent.loop import Loop
from ..agent.models.provider import redact
from ..agent.state import AgentState
from ..agent.steps import End, Reopened, seat_in
from ..agent.tools.masking import mask
from ..agent.transcript import printable
from ..core.reasons import REASONS, WAITS
from ..core.roles import OWN, Seat
from ..core.words import worded
from ..store.errors import NotFound, StoreError
from ..store.gate.fleet_gate import FleetGate
from ..store.hold import Claim, Hold
from ..store.membership import Membership
from ..store.parking.duplicates import borrowed_ending
from ..store.parking.outside import FleetOutside
from ..store.questions import Question
from .batch_plans import BatchPlan, BatchPlans, with_choices
from .cascade import Cascading
from .cells import with_question
from .cut import take_cut
from .grading import Grading, has_answer
from .traces import tracing_if_asked

log = logging.getLogger("askq.worker")

MAX_ERROR_CHARS = 700

_HANDED_BACK = {
    "shutdown": "Its worker was stopping, and left the run for another.",
    "paused": "Its batch was paused. The run goes on when that is resumed.",
    "waiting": "It had to wait, for the provider, the cap or new settings, and was queued again.",
    "later": "It had to wait, and was queued again behind the batch's other rows.",
    "new_model": "It was queued again, to start afresh on another model.",
    "fenced": "Its worker no longer held the run, as when a lease has lapsed.",
    **{name: f"It was parked, and waits for {wait.awaited}." for name, wait in WAITS.items()},
    None: "Its worker could not read or write the run. The worker's log says why.",
}
_SKIPPED = "Nothing was asked: the message came late, or the run could no longer start."


class Outcome(NamedTuple):
    """How an attempt ended: briefly for the log, and in words for Flower."""

    status: Literal[
        "succeeded", "stopped", "failed", "cancelled", "handed back", "skipped", "left empty"
    ]
    reason: str | None = None
    detail: str | None = None
    cell: str = ""
    """In a grid, its column and that column's model."""

    @staticmethod
    def of(end: End, cell: str = "") -> "Outcome":
        if end.status != "succeeded":
            return Outcome(end.status, end.reason, end.error and worded(end.error), cell)
        doubts = ", ".join(end.needs_review)
        return Outcome(end.status, None, f"Needs review: {doubts}" if doubts else None, cell)

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}" if self.reason else self.status

    @property
    def words(self) -> str:
        match self.status:
            case "succeeded" | "cancelled" | "left empty":
                why = self.detail
            case "stopped" | "failed":
                title = REASONS[self.reason].title if self.reason in REASONS else "Unknown"
                error = printable(mask(redact(self.detail or "")))
                cut = "…" * (len(error) > MAX_ERROR_CHARS)
                why = f"{title} ({self.reason}). {error[:MAX_ERROR_CHARS]}{cut}"
            case "handed back":
                why = _HANDED_BACK.get(self.reason, self.reason)
            case "skipped":
                why = _SKIPPED
        status = f"{self.status} ({printable(self.cell)})" if self.cell else self.status
        return f"{status}: {why}" if why else status


class Attempts:
    def __init__(
        self, member: Membership, plans: BatchPlans, on_change: Callable[[], None]
    ) -> None:
        self._member, self._plans, self._on_change = member, plans, on_change
        self.working: dict[Hold, asyncio.Task[object]] = {}
        self.unreleased: set[Hold] = set()
        self._closed = False
        self._tracing = tracing_if_asked()

    async def attempt(self, run_id: str) -> Outcome:
        if self._closed:
            return Outcome("skipped")
        hold = self._member.hold(run_id)
        self.unreleased.add(hold)
        try:
            claim = await hold.claim(self._member.worker.name)
            self._on_change()
            outcome = await self._with_claim(hold, claim) if claim else Outcome("skipped")
        finally:
            self.unreleased.remove(hold)
            self._on_change()
        level = logging.WARNING if outcome.status == "failed" else logging.INFO
        log.log(level, "%s", outcome, extra={"run": run_id, "batch": hold.batch_id})
        return outcome

    def abort(self, holds: Iterable[Hold], cause: str) -> None:
        """Without waiting for the calls in flight."""
        for hold in holds:
            if task := self.working.pop(hold, None):
                hold.halt = cause
                task.cancel()

    async def drain(self, grace_s: float) -> None:
        """Take no more, let the calls in flight land, and hand every run back."""
        self._closed = True
        for hold in self.working:
            hold.leave("shutdown")
        for line in self._plans.lines.values():
            line.wake(len(line))
        clock = asyncio.get_running_loop().time
        deadline = clock() + grace_s
        while self.unreleased:
            if clock() >= deadline:
                self.abort(list(self.working), "shutdown")
            await asyncio.sleep(0.01)
        if self._tracing:
            await asyncio.to_thread(self._tracing.close)

    async def _with_claim(self, hold: Hold, claim: Claim) -> Outcome:
        task = asyncio.current_task()
        assert task
        self.working[hold] = task
        if self._closed:
            hold.leave("shutdown")
        try:
            return await self._go_on(hold, claim)
        except Suspended as left:
            hold.leave(str(left))
        except asyncio.CancelledError:
            pass
        except NotFound:  # Its batch has been deleted since the claim.
            hold.leave("fenced")
        except Exception:
            log.exception("The store failed", extra={"run": hold.run_id, "batch": hold.batch_id})
            await asyncio.sleep(1)  # Or the run would come straight back, and fail again.
        finally:
            self.working.pop(hold, None)
        return Outcome("cancelled") if await hold.release() else Outcome("handed back", hold.halt)

    async def _go_on(self, hold: Hold, claim: Claim) -> Outcome:
        """Finds what the run is to be asked, and on which model. Raises Suspended."""
        using = partial(self._plans.using, hold.batch_id, claim.settings_version, claim.place)
        async with using(OWN) as own:
            if claim.is_cutter:
                raise await take_cut(hold, own.grader.details, own.plan.settings)
            if not (asked := await _if_to_be_asked(hold, claim, own)):
                await hold.script("attempt.skip")
                await hold.release()  # In case it was cancelled meanwhile.
                return Outcome("left empty", None, "Its condition is false.", own.cell)
            asked = await Cascading(hold, asked, own).seated(asked)
            seat = await _seat_for(hold, asked, own)
            async with nullcontext(own) if seat == OWN else using(seat) as seated:
                return Outcome.of(await self._answer(hold, asked, own, seated), seated.cell)

    async def _answer(self, hold: Hold, claim: Claim, own: BatchPlan, seated: BatchPlan) -> End:
        """`own` is for the column's own model, and `seated` for the one that the run is on."""
        state = claim.question.state(seated.plan.system, claim.steps)
        cascading = Cascading(hold, claim, own)
        grading = Grading(hold, claim, own.cover, own.grader)

        async def grade(gate: Gate, end: End) -> bool | None:
            await cascading.screen(end, state.steps)
            return await grading.grade(gate, end)

        gate = FleetGate(
            self._member,
            hold,
            seated.line,
            claim.settings_version,
            capped=seated.capped,
            is_new_run=all(step.kind in ("reopened", "interruption") for step in claim.steps),
            grade=grade,
            waits_out=own.cover.waits_out,
            patience_s=partial(own.cover.patience_s, state),
        )
        end = grading.ending or claim.known
        if not end and seated.plan.settings.dedupe:
            end = await _twins_ending(hold, claim, cascading)
        if end:
            await gate.record(end)
            return end
        async with own.cover.covering(hold, state):
            return await self._ask(gate, claim.question, state, seated)

    async def _ask(
        self, gate: FleetGate, question: Question, state: AgentState, seated: BatchPlan
    ) -> End:
        hold, plan = gate.hold, with_choices(seated.plan, question.choices)
        plan = with_documents(plan, state, self._plans.shelf)
        outside = FleetOutside(hold, plan, gate.settings_version, state.seat.role)
        if self._tracing:
            await self._tracing.follow(hold, seated.plan, state, seated.column)
        try:
            await Loop(plan, state, gate, outside).finish()
        except Exception as error:
            if isinstance(error, StoreError) and not isinstance(error, NotFound):
                raise  # Nor would the log take an ending.
            crash = End(status="failed", reason="crashed", error=redact(ascii(error))[:1000])
            await Journal(seated.plan, state, gate, outside).record(crash)
            # Only now, since a run whose files were deleted with its batch is fenced instead.
            log.exception("The run crashed", extra={"run": hold.run_id, "batch": hold.batch_id})
        keep = plan.settings.keep_logs == "all"
        may_be_requeued = question.parts or state.seat.role == "cheap"  # No script can unbundle.
        if state.status == "succeeded" and not (keep and may_be_requeued):
            await hold.put_away(state.steps, keep=keep)
        assert state.round.end
        return state.round.end


async def _if_to_be_asked(hold: Hold, claim: Claim, own: BatchPlan) -> Claim | None:
    if claim.question.is_skipped:
        return None
    if not claim.question.parts:
        return claim
    return await with_question(hold, claim, own.grader.details.columns)


async def _seat_for(hold: Hold, claim: Claim, own: BatchPlan) -> Seat:
    """A fallback may have been taken out of the settings since a run went to it."""
    seat = seat_in(claim.steps)
    if seat.role != "fallback" or seat.model == own.plan.settings.fallback:
        return seat
    if claim.known or has_answer(claim.steps):
        return OWN
    if claim.question.state("", claim.steps).has_acted:
        return seat
    raise await hold.change_model(OWN)


async def _twins_ending(hold: Hold, claim: Claim, cascading: Cascading) -> End | None:
    """That of an equal row, if it can be this run's. The log is then ready for it."""
    end = await borrowed_ending(hold, claim.steps)
    if not (end and cascading.takes(end)):
        return None
    if claim.steps and isinstance(claim.steps[-1], End):
        await hold.append(Reopened())
    return end
