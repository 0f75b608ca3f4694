"""Before a cell that needs others is answered: its question, and whether the job has had that."""

from collections.abc import Sequence
from typing import TypeVar

from ..agent.steps import End, Reopened, Step, dump_step, load_step
from ..core.columns import Column
from ..core.errors import Refusal
from ..store.hold import Claim, Hold
from ..store.packing import unpack

S = TypeVar("S", End, Reopened)


async def with_question(hold: Hold, claim: Claim, columns: Sequence[Column]) -> Claim | None:
    """None if its condition is false. An ending that is known for it is then the claim's."""
    before, steps = claim.question, claim.steps

    try:
        question = before.made_from(columns, claim.place, claim.inputs)
    except Refusal as refusal:
        if steps:
            await reopen(hold, steps, Reopened(afresh=True, inputs_changed=True))
        error = f"{refusal.message} Edit that value, or give its column a type."
        end = End(status="failed", reason="unclear_condition", error=error)
        return claim._replace(known=_next_after(steps, end))
    if not question:
        return None

    own = _answer_in(steps)
    if own and question == before:
        await reopen(hold, steps, Reopened(to_judge=own.answer))
        return claim
    # A cheap answer may have been waiting for the cut, or about to be checked.
    own = _answer_in([s for s in steps if s.kind != "reopened" or not (s.role or s.to_judge)])
    if steps and question != before:  # First, so that no log goes on under another question.
        await reopen(hold, steps, Reopened(afresh=True, inputs_changed=True))
    if has_begun(steps):
        return claim
    known = await hold.script(
        "attempt.ask",
        question=question.dumps(),
        digest=question.digest,
        earlier=own and (before.digest, dump_step(own)),
    )
    ending = _answer_in([load_step(unpack(known))]) if known else None
    if ending:
        _next_after(steps, ending).same_as = ending.same_as or hold.run_id
    return claim._replace(question=question, known=ending)


async def reopen(hold: Hold, steps: list[Step], step: Reopened) -> None:
    await hold.append(_next_after(steps, step))
    steps.append(step)


def _next_after(steps: Sequence[Step], step: S) -> S:
    if steps:
        step.iteration, step.elapsed_s = steps[-1].iteration, steps[-1].elapsed_s
    return step


def last_of(steps: Sequence[Step]) -> Step | None:
    return next((step for step in reversed(steps) if step.kind != "interruption"), None)


def _answer_in(steps: Sequence[Step]) -> End | None:
    """The model's, if that is where the log stands."""
    last = last_of(steps)
    return last if isinstance(last, End) and last.status == "succeeded" and last.answer else None


def has_begun(steps: Sequence[Step]) -> bool:
    """Whether anything has been done, or asked for by a person, since its question was made."""
    last = last_of(steps)
    return last is not None and not (isinstance(last, Reopened) and last.inputs_changed)
