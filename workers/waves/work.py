"""What every step of a wave works with."""

from typing import NamedTuple

from ...agent.documents.own import with_documents
from ...agent.models.attachments import Filling
from ...agent.models.batch_api import BatchApi
from ...agent.models.failures import Failure
from ...agent.models.request import Request
from ...agent.plan import Plan
from ...agent.state import AgentState
from ...core.timing import TIMING
from ...core.words import mention
from ...store.waves.tending import Parked, Tending
from ...store.waves.wave import Look
from ..batch_plans import with_choices

LONGEST_SETBACK_S = 900.0


class Work(NamedTuple):
    tending: Tending
    look: Look
    plan: Plan
    filling: Filling

    @property
    def api(self) -> BatchApi:
        return self.plan.model.batch_api

    def request(self, run: Parked, state: AgentState) -> Request:
        """For the run's next turn."""
        plan = with_choices(self.plan, run.question.choices)
        return with_documents(plan, state).request(state.entries)

    async def set_back(self, failure: Failure) -> None:
        """Pause the batch if it needs a person, and otherwise let the next wave wait a while."""
        if failure.action not in ("wait", "retry"):
            reason = failure.reason if failure.reason in ("auth", "quota") else "bad_request"
            standard = mention("tier", "standard")
            advice = f" {standard} goes on without the Batch API, at the full price."
            await self.tending.pause(reason, failure.message + advice * (reason == "bad_request"))
            return
        wait_s = min(TIMING.wave_setback_s * 2 ** min(self.look.setbacks, 20), LONGEST_SETBACK_S)
        await self.tending.note(
            setbacks=self.look.setbacks + 1,
            gather_at=self.look.now + max(wait_s, failure.retry_after_s or 0),
        )
        await self.tell(f"Waiting for the provider. {failure.message}")

    async def tell(self, message: str) -> None:
        await self.tending.note(wave_message=message.encode(errors="replace"))
