"""The questions that a benchmark asks, and their right answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from tests.model_server import standard_answer, standard_question


class Invalid(Exception):
    """The contender did not do the work, so its figures would mean nothing."""


@dataclass(frozen=True)
class Work:
    """By default, the standard work."""

    count: int = 2000
    concurrency: int = 500
    latency_s: float = 0.5
    loops: int | None = None
    """In place of the standard question, one that takes this many tool calls."""

    def __str__(self) -> str:
        return (
            f"{self.count:,} questions of {self.calls_each} calls of {self.latency_s:g} s,"
            f" {self.concurrency:,} at once"
        )

    @property
    def calls_each(self) -> int:
        return (self.loops or 2) + 1

    def scaled(self, by: float) -> Self:
        count, concurrency = (max(round(n * by), 1) for n in (self.count, self.concurrency))
        return replace(self, count=count, concurrency=concurrency, latency_s=self.latency_s * by)

    def question(self, i: int) -> str:
        return f"Loop {self.loops} times ({i})." if self.loops else standard_question(i)

    def questions(self) -> list[str]:
        return [self.question(i) for i in range(self.count)]

    def check(self, answers: Sequence[str]) -> None:
        if len(answers) != self.count:
            raise Invalid(f"{self.count} questions got {len(answers)} answers.")
        for i, answer in enumerate(answers):
            right = f"Looped {self.loops} times." if self.loops else standard_answer(i)
            if answer != right:
                raise Invalid(f"{self.question(i)!r} got {answer!r}, and not {right!r}.")
