"""A run's way through `cheap`: it starts on that model, and its answer waits for the cut."""

import secrets
from collections.abc import Sequence

from ..agent.drafting import compared_in, confidence_of
from ..agent.gate import Suspended
from ..agent.steps import End, Reopened, Reply, Step, seat_in, since_its_start
from ..core.cascade import Draft
from ..core.roles import OWN, Seat
from ..store.cascade import Drafts
from ..store.hold import Claim, Hold
from ..store.money import nanos
from .batch_plans import BatchPlan
from .cells import has_begun, last_of, reopen


class Cascading:
    """It is there without `cheap` too, since a run may come from a batch that had it."""

    def __init__(self, hold: Hold, claim: Claim, own: BatchPlan) -> None:
        self._hold, self._steps, self._own = hold, claim.steps, own.plan
        self._basis, self._can_pay = own.grader.details.bases[claim.place], own.can_pay
        self._draft = self._if_valid(claim.draft)
        self._cheap = Seat("cheap", own.plan.settings.cheap or "")

    async def seated(self, claim: Claim) -> Claim:
        """With the step, if any, that puts the run on the model that it is to go on with."""
        if claim.known and self.takes(claim.known):
            return claim
        seat, last = seat_in(self._steps), last_of(self._steps)
        first = self._cheap if self._can_pay else OWN
        endings = [step for step in since_its_start(self._steps) if isinstance(step, End)]
        has_strayed = seat.role == "cheap" and seat != self._cheap
        if has_strayed or not all(map(self.takes, endings)):
            raise await self._start_again(first)
        if isinstance(last, End) and last.role == "cheap":
            await reopen(self._hold, self._steps, Reopened(to_judge=last.answer))
        elif first != OWN and not has_begun(self._steps):
            await reopen(
                self._hold, self._steps, Reopened(afresh=True, role=first.role, model=first.model)
            )
        return claim._replace(known=None)

    def takes(self, end: End) -> bool:
        """Whether an ending from before, or from an equal question, can be this run's."""
        if end.role == "fallback":
            return not self._basis
        start = since_its_start(self._steps)[:1]
        is_escalated = any(step.kind == "reopened" and step.role == "own" for step in start)
        return end.role != "cheap" or bool(self._if_valid(end.draft) and not is_escalated)

    async def screen(self, end: End, steps: Sequence[Step]) -> None:
        """Before any ending. Raises Suspended if it is a cheap one that no cut has kept."""
        if not self._basis:
            end.draft = None
            return
        end.draft = (self._cheap_draft if end.role == "cheap" else self._checked)(end, steps)
        verdict = end.draft and await Drafts(self._hold).keep_own(end.draft)
        if end.role == "cheap" and verdict != "kept":
            raise self._hold.leave("cut") if verdict == "waits" else await self._start_again(OWN)

    async def _start_again(self, seat: Seat) -> Suspended:
        await Drafts(self._hold).forget_ending()
        return await self._hold.change_model(seat)

    def _cheap_draft(self, end: End, steps: Sequence[Step]) -> Draft:
        if end.draft:
            return end.draft
        before, value, confidence = self._draft, self._value_of(end), 0.0
        if value:
            confidence = confidence_of(end.answer or "", steps, self._own)
        if before and (before.value, before.confidence, before.agrees) == (value, confidence, None):
            return before
        seed = before.seed if before else secrets.randbits(40)
        return Draft(self._basis, seed, value, confidence, *self._usage(steps))

    def _checked(self, end: End, steps: Sequence[Step]) -> Draft | None:
        """The run's draft, with what the strong model has said of it."""
        given = self._if_valid(end.draft)
        if not (draft := self._draft or given) or not (value := self._value_of(end)):
            return draft
        tokens, cost = self._usage(steps)
        if given or not tokens:
            cost = given and given.strong_nanos
        return draft._replace(agrees=value == draft.value, strong_nanos=cost)

    def _value_of(self, end: End) -> str:
        answer = end.status == "succeeded" and end.answer
        return compared_in(answer, self._own.settings.confidence) if answer else ""

    def _usage(self, steps: Sequence[Step]) -> tuple[int, int | None]:
        replies = [step for step in since_its_start(steps) if isinstance(step, Reply)]
        costs = [reply.cost_usd for reply in replies]
        cost = None if None in costs else nanos(sum(filter(None, costs)))
        return sum(reply.tokens for reply in replies), cost

    def _if_valid(self, draft: Draft | None) -> Draft | None:
        return draft if draft and draft.basis == self._basis else None
