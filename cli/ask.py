"""`askq ask` and `askq chat`: steps go to standard error, and answers to standard output."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from ..agent.state import Turn
from ..agent.tools.threads import in_thread
from ..agent.transcript import Transcript
from ..local.own_worker import Origin, new_origin
from ..local.session import Session, session
from ..local.supervisor import stop_on_signals
from ..sheets import MAX_QUESTION_BYTES
from ..store.ids import run_id
from ..store.questions import Question
from ..store.records import Batch
from ..store.submitting import Submission
from . import option_values
from .exit_codes import Exit, Refusal
from .follow_batch import exit_code, leave_paused, own_worker, owning
from .options import Limits, Place, Recipe, Work
from .summary import summary, unserved
from .terminal import clip, show, tell


async def converse(
    question: str | None,
    recipe: Recipe,
    limits: Limits,
    work: Work,
    place: Place,
    keep_days: float | None,
) -> Exit:
    """Without a question, a conversation."""
    if question is not None and not question.strip():
        raise Refusal("The question is empty.")
    settings = option_values.settings(limits, recipe)
    origin, _ = new_origin(work, place, recipe.agent, settings)
    owner = origin and origin.worker.owner
    submission = Submission(agent=recipe.agent, settings=settings, owner=owner, keep_days=keep_days)
    async with session(place, starts_work=True) as here, owning(here, owner, 0):
        asker = _Asker(here, origin, submission)
        with stop_on_signals() as stop:
            async with own_worker(here, origin, stop):
                talk = asyncio.create_task(asker.ask(question) if question else asker.chat())
                signal = asyncio.create_task(stop.asked.wait())
                await asyncio.wait([talk, signal], return_when=asyncio.FIRST_COMPLETED)
                signal.cancel()
                if not talk.cancel():
                    return talk.result()
                if asker.batch:
                    await leave_paused(here.store, asker.batch.id)
                    tell(f"To go on: {here.command(f'resume {asker.batch.id}')}")
    return Exit.INTERRUPTED


class _Asker:
    def __init__(self, here: Session, origin: Origin | None, submission: Submission) -> None:
        self._here, self._origin, self._submission = here, origin, submission
        self._history: Sequence[Turn] = ()
        self.batch: Batch | None = None
        """The question that is being answered."""

    async def chat(self) -> Exit:
        if sys.stdin.isatty():
            tell("Ask away. Ctrl-D or `exit` ends the conversation.")
        while (line := await in_thread(_read_line)) and line.strip() not in ("exit", "quit"):
            if line.strip() and await self.ask(line.strip()) == Exit.PAUSED:
                return Exit.PAUSED
        return Exit.OK

    async def ask(self, text: str) -> Exit:
        store, encoded = self._here.store, text.encode(errors="replace")
        if len(encoded) > MAX_QUESTION_BYTES:
            raise Refusal(f"The question is longer than {MAX_QUESTION_BYTES:,} bytes.")
        question = Question(encoded.decode(), history=self._history)
        self.batch = await store.submit([question], replace(self._submission, name=clip(text, 80)))
        if self._origin:
            await store.batches.set_origin(self.batch.id, self._origin.dumps())
        elif warning := await unserved(self._here, self.batch):
            tell(f"Warning: {warning}")
        id = run_id(self.batch.id, 1)
        batch, self.batch = await self._follow(id, self.batch), None
        run = await store.runs.get(id)
        if run.answer:
            show(run.answer if run.status == "succeeded" else f"[{run.reason}] {run.answer}")
        if run.status != "succeeded":
            tell(await summary(self._here, batch))
        if run.ended:
            self._history = await store.runs.history_after(id)
        self._spend(run.cost_usd or 0)
        return exit_code(batch)

    async def _follow(self, id: str, batch: Batch) -> Batch:
        store, trouble = self._here.store, None
        transcript = Transcript(critique="critique" in batch.settings)
        async with aclosing(store.runs.follow(id, idle_s=0.25)) as events:
            async for event in events:
                if isinstance(event, tuple):
                    for line in transcript.lines(event[1]):
                        tell(line)
                    continue
                batch = await store.batches.get(batch.id)
                if batch.status == "paused" and not batch.counts["running"]:
                    break
                if batch.status == "running" and batch.message and not trouble:
                    tell(trouble := batch.message)
        return batch

    def _spend(self, usd: float) -> None:
        """One cap covers the whole conversation."""
        if (cap := (settings := self._submission.settings).max_cost) is not None:
            left = settings.model_copy(update={"max_cost": max(cap - usd, 0)})
            self._submission = replace(self._submission, settings=left)


def _read_line() -> str:
    """Unbuffered: a thread that holds the lock of sys.stdin would crash the interpreter's exit."""
    if sys.stdin.isatty():
        print("> ", end="", file=sys.stderr, flush=True)
    with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
        return lines.readline().decode(errors="replace")
    return ""
