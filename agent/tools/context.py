"""What a tool may ask of the run that calls it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field


@dataclass
class Context:
    """Given to a tool that has a parameter of this type. The model does not see it."""

    key: str
    """The same on every attempt at this tool call: pass it on as an idempotency key."""
    question: str
    ask: Callable[[str], Awaitable[str]]
    """Send a prompt to the run's model. It is paced, capped, counted, and not paid for twice."""
    sources: list[str] = field(default_factory=list[str])
    """Add where the result came from, and it is listed among the run's sources."""
