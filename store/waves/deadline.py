"""When a batch must leave its cheaper tier, to end by its deadline."""

import time

from ...core.deadline import due_at
from ..connection.link import Argument
from .wave import Look, Pace

CALLS_PER_ROW, MARGIN = 3, 2
LANDING_S = 900
"""A cancelled wave can take ten minutes to end, and a flex call fifteen."""


def deadline_fields(text: str | None) -> list[Argument]:
    """Worked out only when the text is new to the batch, so that `8h` does not slide."""
    if text is None:
        return []
    now = time.time()
    return ["deadline", text, "deadline_from", now, "deadline_at", due_at(text, now) or 0]


def is_time_to_hurry(look: Look, pace: Pace, concurrency: int) -> bool:
    rows = look.queued + look.running + look.parked + look.awaiting_inputs
    ended = look.total - look.skipped - rows
    calls_so_far = max(look.wave_calls + 1, CALLS_PER_ROW * ended + look.running)
    calls = rows * CALLS_PER_ROW
    in_a_row = len(look.queues) if look.awaiting_inputs else 1  # Each cell may need the last.
    needs_s = [
        max(calls / concurrency, CALLS_PER_ROW * in_a_row) * pace.call_ms / 1000,
        pace.rpm and 60 * calls / pace.rpm,
        pace.tpm and 60 * calls * look.tokens / calls_so_far / pace.tpm,
    ]
    landing_s = min(LANDING_S, max(look.deadline_at - look.deadline_from, 0) / 4)
    return look.now + landing_s + MARGIN * max(needs_s) >= look.deadline_at
