"""A batch's progress: a live bar in a terminal, and a plain line now and then elsewhere."""

import sys
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager

from ..agent.transcript import dollars
from ..store.records import Batch
from .terminal import duration, tell
from .tiers import wave_progress

Update = Callable[[Batch], None]


def progress_line(batch: Batch) -> str:
    unanswered = batch.done - batch.counts["succeeded"]
    parts = [f"{batch.done:,}/{batch.total:,} done", f"{unanswered:,} failed"]
    if waiting := batch.parked.get("approval"):
        parts.append(f"{waiting:,} to approve")
    if wave := wave_progress(batch):
        parts.append(wave)
    elif rate := batch.runs_per_s:
        parts.append(f"{rate:,.1f}/s" if rate >= 1 else f"{rate * 60:.1f}/min")
    parts.append(spend(batch))
    if batch.saved_by_tier_usd > 0:
        parts.append(f"{dollars(batch.saved_by_tier_usd)} saved")
    if batch.seconds_left and not wave:
        parts.append(f"{duration(batch.seconds_left)} left")
    return ", ".join(parts)


def holdup(batch: Batch) -> str:
    until = batch.waiting_until and batch.waiting_until.astimezone()
    return (batch.message or "") + (
        f" The wait ends at {until:%H:%M:%S on %b %d}." if until else ""
    )


def spend(batch: Batch) -> str:
    cap = "" if batch.max_cost is None else f" of {dollars(batch.max_cost)}"
    return dollars(batch.known_usd) + cap


@contextmanager
def progress(batch: Batch) -> Generator[Update]:
    trouble = None
    with (_bar if sys.stderr.isatty() else _lines)(batch) as draw:

        def update(batch: Batch) -> None:
            nonlocal trouble
            if batch.status == "running" and batch.message and not trouble:
                tell(holdup(batch))
            trouble = batch.message
            draw(batch)

        yield update


@contextmanager
def _bar(batch: Batch) -> Generator[Update]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = (SpinnerColumn(), BarColumn(20), TextColumn("{task.description}", markup=False))
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task(progress_line(batch), total=batch.total, completed=batch.done)
        yield lambda now: bar.update(task, description=progress_line(now), completed=now.done)


@contextmanager
def _lines(_batch: Batch) -> Generator[Update]:
    due, gap_s = 0.0, 1.0

    def draw(batch: Batch) -> None:
        nonlocal due, gap_s
        if time.monotonic() >= due:
            gap_s = min(gap_s * 1.3, 60)  # So that a night's log stays short.
            due = time.monotonic() + gap_s
            tell(progress_line(batch))

    yield draw
