"""Scoring an answer as its run ends: by the batch's rule, or by asking the judge."""

from collections.abc import Sequence

from ..agent.gate import Gate
from ..agent.journal import Journal
from ..agent.outside import Alone
from ..agent.plan import Plan
from ..agent.providers.failures import Failure
from ..agent.providers.request import Said
from ..agent.scoring.judge import Case, Verdict, read_verdict
from ..agent.state import AgentState
from ..agent.steps import End, Reopened, Reply, Step
from ..store.details import Details
from ..store.ids import batch_key, locate_run
from ..store.lease import Claim, Lease
from ..store.review.scores import Scored

JUDGE_S = 120


class Grading:
    def __init__(self, lease: Lease, claim: Claim, plan: Plan, details: Details) -> None:
        self._lease, self._claim, self._plan, self._details = lease, claim, plan, details
        self._to_judge, self.ending = _sent_to_judge(claim.steps)
        """The ending to give again, if the run has come back only to be judged."""

    async def grade(self, gate: Gate, end: End) -> bool | None:
        """Raises Suspended if the judge cannot be asked now."""
        details, question = self._details, self._claim.question
        answer = end.answer if self._to_judge is None else self._to_judge
        if end.status != "succeeded":
            return None
        if not (details.judge and details.is_scored(question)):
            return details.grade(question, answer)
        case = question.case(details.judge, answer or "")
        verdict = await self._verdict(gate, end, case)
        score = None if verdict.correct is None else float(verdict.correct)
        scored = Scored(locate_run(self._lease.run_id)[1], score, case.key, verdict.reason[:2000])
        await self._lease.link.script("score", batch_key(self._lease.batch_id), *scored.arguments())
        return verdict.correct

    async def _verdict(self, gate: Gate, end: End, case: Case) -> Verdict:
        for paid in (s for s in self._claim.steps if isinstance(s, Reply) and s.key == case.key):
            if (verdict := read_verdict(paid.text)).correct is not None:
                return verdict
        state = AgentState("", case.prompt)
        state.iterations, state.elapsed_s = end.iteration, end.elapsed_s
        said = Said("user", case.prompt, attachments=case.attachments)
        request = self._plan.request_without_tools([said])
        try:
            reply = await Journal(self._plan, state, gate, Alone()).ask(
                request, JUDGE_S, "tool", case.key
            )
        except Failure as failure:
            return Verdict(correct=None, reason=f"The judge could not be asked. {failure.message}")
        return read_verdict(reply.text)


def _sent_to_judge(steps: Sequence[Step]) -> tuple[str | None, End | None]:
    answer = None
    for step in reversed(steps):
        if isinstance(step, End):
            return answer, None if answer is None else step
        if isinstance(step, Reopened):
            if step.to_judge is None:
                break
            answer = step.to_judge
    return None, None
