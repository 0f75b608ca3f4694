"""Staying with a batch in a terminal: its progress, Ctrl-C, and the exit code."""

import signal
import sys
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager

from ..core.words import count
from ..local.own_worker import OwnWorker
from ..local.session import Session
from ..local.stay_with_batch import stay_with
from ..local.supervisor import stop_on_signals
from ..store.records import Batch
from .summary import holdup, progress_line, unserved
from .terminal import Exit, tell

Update = Callable[[Batch], None]


async def follow(here: Session, batch_id: str, own: OwnWorker | None) -> tuple[Batch, Exit]:
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda _number, _frame: None)  # Until OUT is written.
    if (batch := await here.store.batches.get(batch_id)).status != "running":
        return batch, exit_code(batch)
    if not own and (warning := await unserved(here, batch)):
        tell(f"Warning: {warning}")
    with stop_on_signals() as stop, _progress(batch) as update:

        def show(now: Batch) -> None:
            update(now)
            if stop.signals and (running := now.counts["running"]):
                runs = count(running, "run")
                tell(f"Letting the calls of {runs} land. Ctrl-C again stops at once.")

        batch = await stay_with(here, batch, own, stop, show)
    return batch, Exit.INTERRUPTED if stop.signals and not batch.ended else exit_code(batch)


def exit_code(batch: Batch) -> Exit:
    if not batch.ended:
        return Exit.PAUSED
    return Exit.OK if batch.counts["succeeded"] == batch.total else Exit.SOME_FAILED


@contextmanager
def _progress(batch: Batch) -> Generator[Update]:
    """A live bar in a terminal, and a plain line now and then elsewhere."""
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
        task = bar.add_task("")

        def draw(now: Batch) -> None:
            total, done = now.total - now.skipped, now.done - now.skipped
            bar.update(task, description=progress_line(now), total=total, completed=done)

        draw(batch)
        yield draw


@contextmanager
def _lines(_batch: Batch) -> Generator[Update]:
    due, gap_s, last = 0.0, 1.0, ""

    def draw(batch: Batch) -> None:
        nonlocal due, gap_s, last
        if time.monotonic() >= due and (line := progress_line(batch)) != last:
            gap_s = min(gap_s * 1.3, 60)  # So that a night's log stays short.
            due = time.monotonic() + gap_s
            tell(last := line)

    yield draw
