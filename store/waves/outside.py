"""The outside world of a run at the batch tier, which parks where others call the model."""

from pydantic_core import to_json

from ...agent.plan import Plan
from ..lease import Lease


class WaveCalls:
    def __init__(self, lease: Lease, version: int, plan: Plan) -> None:
        self._lease, self._version, self._plan = lease, version, plan
        self._is_pilot = False

    async def before_turn(self) -> None:
        """Returns if this call is to be an ordinary one: see lua/park_call.lua."""
        if self._lease.halt:
            raise self._lease.leave(self._lease.halt)
        verdict = await self._lease.script("park_call", self._version)
        if verdict not in (b"pilot", b"ordinary"):
            raise self._lease.leave(verdict.decode())
        self._is_pilot = verdict == b"pilot"

    async def after_turn(self) -> None:
        """The waves are to ask in the form in which the provider took the pilot call."""
        if self._is_pilot:
            form = self._plan.model.form(self._plan.request([]))
            await self._lease.script("piloted", self._version, to_json(form))
