"""How an attempt ended: briefly for the log, and in words for Flower."""

from typing import Literal, NamedTuple

from ..agent.models.provider import redact
from ..agent.steps import End
from ..agent.tools.masking import mask
from ..agent.transcript import printable
from ..core.reasons import REASONS, WAITS
from ..core.words import worded

MAX_ERROR_CHARS = 700

_HANDED_BACK = {
    "shutdown": "Its worker was stopping, and left the run for another.",
    "paused": "Its batch was paused. The run goes on when that is resumed.",
    "waiting": "It had to wait, for the provider, the cap or new settings, and was queued again.",
    "later": "It had to wait, and was queued again behind the batch's other rows.",
    "fenced": "Its worker no longer held the run, as when a lease has lapsed.",
    **{name: f"It was parked, and waits for {wait.awaited}." for name, wait in WAITS.items()},
    None: "Its worker could not read or write the run. The worker's log says why.",
}
_SKIPPED = "Nothing was asked: the message came late, or the run could no longer start."


class Outcome(NamedTuple):
    status: Literal[
        "succeeded", "stopped", "failed", "cancelled", "handed back", "skipped", "left empty"
    ]
    reason: str | None = None
    detail: str | None = None
    cell: str = ""
    """In a grid, its column and that column's model."""

    @staticmethod
    def of(end: End) -> "Outcome":
        if end.status != "succeeded":
            return Outcome(end.status, end.reason, end.error and worded(end.error))
        if end.needs_review:
            return Outcome(end.status, detail=f"Needs review: {', '.join(end.needs_review)}")
        return _SUCCEEDED

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}" if self.reason else self.status

    @property
    def words(self) -> str:
        match self.status:
            case "succeeded" | "cancelled" | "left empty":
                why = self.detail
            case "stopped" | "failed":
                title = REASONS[self.reason].title if self.reason in REASONS else "Unknown"
                error = printable(mask(redact(self.detail or "")))
                cut = "…" * (len(error) > MAX_ERROR_CHARS)
                why = f"{title} ({self.reason}). {error[:MAX_ERROR_CHARS]}{cut}"
            case "handed back":
                why = _HANDED_BACK.get(self.reason, self.reason)
            case "skipped":
                why = _SKIPPED
        status = f"{self.status} ({printable(self.cell)})" if self.cell else self.status
        return f"{status}: {why}" if why else status


_SUCCEEDED = Outcome("succeeded")
