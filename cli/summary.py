"""How a batch stands, in words, and what to type next."""

import math

from ..agent.transcript import dollars
from ..local.session import Session
from ..store.records import Batch, Run
from .progress import progress_line, spend
from .terminal import clip, count

_PAUSES = {
    "user": "",
    "spend_cap": "It has reached its cap.",
    "quota": "The account is out of credit.",
    "auth": "The provider does not accept the key.",
    "bad_request": "No run can work with these settings.",
    "unreachable": "The model server has never answered.",
}
_LIMITS = {
    "timeout": "timeout",
    "max_iterations": "max_iterations",
    "token_budget": "token_budget",
    "truncated": "max_output_tokens",
}


async def summary(here: Session, batch: Batch) -> str:
    counts = ", ".join(f"{number:,} {status}" for status, number in batch.counts.items() if number)
    state = batch.status + (f" ({batch.reason})" if batch.reason else "")
    lines = [f"{batch.id} {state}: {counts}. {count(batch.tokens, 'token')}, {spend(batch)}."]
    if batch.status == "running":
        lines += [progress_line(batch), batch.message, await unserved(here, batch)]
    if batch.lost_usd:
        lines.append(
            f"Of that, {dollars(batch.lost_usd)} is the worst case of calls that were lost."
        )
    if batch.graded:
        share = batch.correct / batch.graded
        lines.append(
            f"Accuracy: {share:.1%}, {batch.correct:,} correct of {batch.graded:,} scored."
        )
    for reason, number in sorted(batch.reasons.items(), key=lambda pair: -pair[1]):
        for run in (await here.store.runs.page(batch.id, limit=1, reasons=[reason])).items:
            lines.append(f"  {number:,} {reason}, such as {run.id}: {clip(run.error or '', 200)}")
            if reason != "empty_question":
                lines.append(f"    {here.command(_retry(batch, run))}")
    if batch.counts["cancelled"]:
        again = here.command(f"retry {batch.id} --reason cancelled")
        lines.append(f"To answer the cancelled rows: {again}")
    if batch.status == "paused":
        lines.append(" ".join(filter(None, [_PAUSES.get(batch.reason or ""), batch.message])))
        lines.append(f"To go on: {here.command(f'resume {batch.id}{_higher_cap(batch)}')}")
    return "\n".join(filter(None, lines))


async def unserved(here: Session, batch: Batch) -> str | None:
    if await here.store.workers_for(batch):
        return None
    if (await here.store.batches.details(batch.id)).owner:
        return f"No worker is answering it. To go on: {here.command(f'resume {batch.id}')}"
    return (
        f"No worker serves the agent {batch.agent!r}, so the batch waits."
        f" Start one: {here.command('worker')}"
    )


def _retry(batch: Batch, run: Run) -> str:
    """Where a limit stopped the run, with a higher one."""
    words = f"retry {batch.id} --reason {run.reason}"
    if not (name := _LIMITS.get(run.reason or "")):
        return words
    used = {"timeout": run.seconds, "max_iterations": run.iterations}.get(name, run.tokens)
    limit = batch.settings.get(name, 0)
    higher = max(4 * limit, 16_384) if run.reason == "truncated" else 3 * max(limit, used)
    return f"{words} --{name.replace('_', '-')} {math.ceil(higher)}"


def _higher_cap(batch: Batch) -> str:
    """About what the whole batch would cost, at the rate so far."""
    if batch.reason != "spend_cap":
        return ""
    projected = (batch.cost_usd or 0) * batch.total / batch.done if batch.done else 0
    return f" --max-cost {max(projected * 1.2, (batch.max_cost or 0) * 2) + 0.05:.2f}"
