"""The fleet's gate, as one run meets it. The shared part is in admit.lua and fail.lua."""

import asyncio
import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from ...agent.gate import Bid, Receipt, Ticket
from ...agent.providers.failures import Failure
from ...agent.steps import End, Reply, Step
from .. import marks
from ..lease import Lease
from ..membership import Membership
from ..money import nanos
from .waiting_runs import WaitingRuns

PATIENCE_S = 10
"""A run that has waited this long gives its slot back."""
TRIES = 5
LONGEST_RETRY_AFTER_S = 3600


@dataclass
class FleetGate:
    member: Membership
    lease: Lease
    line: WaitingRuns
    settings_version: int
    capped: bool
    is_new_run: bool
    grade: Callable[[End], bool | None]

    key: str = field(init=False)
    _tickets: "itertools.count[int]" = field(default_factory=itertools.count)
    _admitted_at: dict[int, int] = field(default_factory=dict[int, int])
    _failures = 0
    _suspect: Failure | None = None
    """A failure that is this run's own if a probe gets through."""
    _probed = False

    def __post_init__(self) -> None:
        self.key = self.lease.run_id

    def check(self) -> None:
        if self.lease.halt:
            raise self.lease.leave(self.lease.halt)

    async def admit(self, bid: Bid) -> Ticket:
        if self._suspect and self._probed:
            raise self._give_up(self._suspect)
        ticket = Ticket(next(self._tickets), bid, probe=bool(self._suspect))

        async def knock() -> float:
            nonlocal ticket
            self.check()
            verdict, number = await self.lease.script(
                "admit",
                *_names(ticket),
                self.settings_version,
                bid.tokens,
                self._worst_cost(bid),
                int(self.is_new_run),
                *self.member.limits,
            )
            if verdict == b"wait":
                return number / 1000
            if verdict not in (b"go", b"probe"):
                raise self.lease.leave(verdict.decode())
            if verdict == b"probe":
                ticket = ticket._replace(probe=True)
            self._admitted_at[ticket.id] = number
            return 0

        self.check()
        if await self.line.get_through(knock, is_new_run=self.is_new_run, patience_s=PATIENCE_S):
            return ticket
        raise self.lease.leave("waiting")

    async def should_retry(self, ticket: Ticket, failure: Failure) -> bool:
        # A trivial question with the same settings was refused, so every run would be.
        action = "pause" if ticket.probe and failure.action == "doubt" else failure.action
        admitted_at = self._admitted_at.pop(ticket.id)
        await self.lease.script(
            "fail",
            *_names(ticket),
            action,
            failure.reason,
            failure.message.encode(errors="replace"),
            int(failure.billed),
            min(failure.retry_after_s or 0, LONGEST_RETRY_AFTER_S) * 1000,
            admitted_at,
        )
        if action == "pause":
            raise self.lease.leave("paused")
        if action in ("end", "wait"):
            return action == "wait"
        if ticket.probe:  # An outage, which is not held against the run.
            self._failures, self._suspect = 0, None
            return True

        self._failures += 1
        # A refusal will not change, and a call that timed out may have been paid for.
        is_last = action == "doubt" or failure.reason == "timeout" or self._failures >= TRIES
        backoff_s = 0.5 if is_last else failure.retry_after_s or 2**self._failures / 8
        await asyncio.sleep(min(backoff_s, PATIENCE_S) * random.uniform(1, 1.25))
        if is_last:
            if await self.member.answered_since(self.lease.batch_id, admitted_at):
                raise self._give_up(failure)
            self._suspect, self._probed = failure, False
        return True

    async def record(self, step: Step, receipt: Receipt | None = None) -> None:
        if isinstance(step, End):
            return await self.lease.append(step, marks.ending(step.reason, self.grade(step)))
        if not (receipt and isinstance(step, Reply)):
            return await self.lease.append(step)
        ticket = receipt.ticket
        self._probed = ticket.probe
        if not ticket.probe:
            self._failures, self.is_new_run = 0, False
        self.member.count_call(step)
        settled = (
            *_names(ticket),
            step.tokens,
            -1 if step.cost_usd is None else nanos(step.cost_usd),
            self._worst_cost(ticket.bid),
            self._admitted_at.pop(ticket.id),
            ticket.bid.tokens,
            receipt.tokens,
            receipt.rpm,
            receipt.tpm,
        )
        return await self.lease.append(step, settled=settled)

    def _worst_cost(self, bid: Bid) -> int:
        return nanos(bid.worst_cost_usd or 0) if self.capped else 0

    def _give_up(self, failure: Failure) -> Failure:
        self._failures, self._suspect = 0, None
        return failure


def _names(ticket: Ticket) -> tuple[str, str]:
    """The run's field for the ticket's reservation, and the key of its gate."""
    return f"ticket{ticket.id}", f"askq:gate:{ticket.bid.provider}"
