"""Whatever askq refuses or cannot do, for every surface. words.py shows how to write a message."""

from typing import Literal

from .words import settings_in, worded

Code = Literal[
    "invalid",
    "malformed",
    "too_large",
    "unauthorized",
    "forbidden",
    "above_ceiling",
    "not_found",
    "conflict",
    "full",
    "unavailable",
    "bug",
]


class Problem(Exception):
    """The message says what happened, where, and what to do next.

    A code has a subclass only where something catches it.
    """

    code: Code = "invalid"

    def __init__(self, said: str | Exception, code: Code | None = None) -> None:
        super().__init__(said)
        self.message: str = said.message if isinstance(said, Problem) else str(said)
        """Not yet worded. Build on this, and not on `str(problem)`, to say more."""
        self.code = code or self.code

    def __str__(self) -> str:
        return worded(self.message)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    @property
    def setting(self) -> str | None:
        """The one at fault, or that mends it: the first that the message names."""
        return next(iter(settings_in(self.message)), None)


class Refusal(Problem, ValueError):
    """Bad usage or input."""


class Busy(Refusal):
    def __init__(self, batch_id: str) -> None:
        super().__init__("Another askq command is answering these questions.", "conflict")
        self.batch_id = batch_id


class NotWritten(Refusal):
    """The answers are still in the store."""

    def __init__(self, message: str, batch_id: str) -> None:
        super().__init__(message)
        self.batch_id = batch_id
