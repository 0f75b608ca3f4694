"""One worker's hold on one run. Every write carries its token, and Redis checks it."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..agent.gate import Suspended
from ..agent.steps import Step, dump_step, load_step
from .connection.link import Argument, Link
from .ids import locate_run
from .questions import Question


class Claim(NamedTuple):
    settings_version: int
    question: Question
    steps: list[Step]


class Lease:
    def __init__(self, link: Link, run_id: str) -> None:
        self.run_id, self.batch_id = run_id, locate_run(run_id)[0]
        self.halt: str | None = None
        """Why the run must start nothing more here, once that is so."""
        self._link, self._token = link, f"t{secrets.token_hex(8)}"
        self._length = 0

    def script(self, name: str, *arguments: Argument) -> asyncio.Future[Any]:
        return self._link.script(name, self.run_id, self._token, *arguments)

    async def claim(self, worker: str) -> Claim | None:
        """None if the run is not this worker's to take: the message was late, or a double."""
        if not (found := await self.script("claim", worker)):
            return None
        version, question, steps = found
        self._length = len(steps)
        return Claim(version, Question.loads(question), [load_step(step) for step in steps])

    async def append(self, step: Step, mark: str = "", settled: Sequence[Argument] = ()) -> None:
        index, self._length = self._length, self._length + 1
        halt: bytes = await self.script(
            "append", index, dump_step(step), step.iteration, step.elapsed_s, mark, *settled
        )
        if halt == b"fenced":
            raise self.leave("fenced")
        self.halt = self.halt or halt.decode() or None

    def leave(self, cause: str) -> Suspended:
        self.halt = self.halt or cause
        return Suspended(self.halt)

    async def release(self) -> bool:
        """Hand the run back. True if it has been cancelled."""
        cause = self.halt if self.halt and self.halt != "fenced" else "waiting"
        return bool(await self.script("release", cause))
