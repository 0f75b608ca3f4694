"""Staying with a batch, and running its own worker, until it stops and its waves are collected."""

import asyncio
import subprocess
import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress

from ..core.errors import Refusal
from ..core.settings import Settings
from ..jobs.steer import landed
from ..store.errors import Unwritable
from ..store.records import Batch
from ..store.store import Store
from .own_worker import OwnWorker, revived, running
from .session import Session
from .supervisor import Stop

_WAITING = (
    "Warning: Redis cannot write to its disk. The batch waits, with its replies, until you free"
    " some of that disk."
)
_UNRECORDED = (
    "Warning: Redis cannot write to its disk, so the replies to the last calls are lost, and will"
    " be paid for again. Free some of that disk before you go on."
)
_UNPAUSED = (
    "Warning: Redis cannot write to its disk, so the batch is NOT paused, and the fleet goes on"
    " with it once that disk has room. Then stop it with: askq pause {}"
)
_KEEP_AWAKE = (
    ["caffeinate", "-i", "-s"]
    if sys.platform == "darwin"
    else ["systemd-inhibit", "--what=idle:sleep", "--who=askq", "--why=A batch is running"]
)
COLLECTING_S = 20.0


async def stay_with(
    here: Session, batch: Batch, own: OwnWorker | None, stop: Stop, show: Callable[[Batch], None]
) -> Batch:
    """`show` is given the batch twice a second, and at once when a stop has paused it."""
    store = here.store
    try:
        with kept_awake():
            async with running(here, own, stop):
                await _watch(here, batch, stop, show)
                if own and not stop.signals:
                    await _until_collected(store, batch.id, give_up=lambda: stop.signals > 0)
                if stop.signals and await leave_paused(store, batch.id):
                    show(await store.batches.get(batch.id))
                    await landed(store, batch.id, give_up=lambda: stop.signals > 1)
    finally:
        if not await leave_paused(store, batch.id):
            here.tell(_UNRECORDED if own else _UNPAUSED.format(batch.id))
    return await store.batches.get(batch.id)


async def leave_paused(store: Store, batch_id: str) -> bool:
    """A batch that nobody attends must spend nothing. False if Redis can only be read."""
    link = store.link
    link.patience_s = min(link.patience_s, 5)  # We are leaving, whether or not Redis comes back.
    try:
        await store.batches.pause(batch_id)
    except Unwritable:
        link.patience_s = 0
        return False
    return True


async def _watch(here: Session, batch: Batch, stop: Stop, show: Callable[[Batch], None]) -> None:
    was_refusing = False

    async def look() -> Batch:
        nonlocal was_refusing
        if (is_refusing := await here.store.space.refuses_writes()) and not was_refusing:
            here.tell(_WAITING)
        was_refusing = is_refusing
        return await here.store.batches.wait(batch.id, 0.5)

    while not stop.signals and (batch.status == "running" or batch.counts["running"]):
        if batch.status != "running":  # Paused, and the last calls are landing.
            await asyncio.sleep(0.1)
        looking = asyncio.ensure_future(look())
        while not (stop.signals or looking.done()):
            await asyncio.wait([looking], timeout=0.1)
        if not (looking.cancel() or stop.signals):
            show(batch := looking.result())


@contextmanager
def kept_awake() -> Generator[None]:
    """Keeps the machine from falling asleep, where the system has a command for it.

    That lasts as long as its `cat`, whose input closes however this process ends.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            keeper = subprocess.Popen(
                [*_KEEP_AWAKE, "cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # With no terminal, it cannot ask for a password.
            )
            stack.enter_context(keeper)
            stack.callback(keeper.terminate)
        yield


async def collect_waves(here: Session, batch_id: str) -> Batch:
    """Cancels an ended batch's waves, with its own worker if need be. It shows those left."""
    store = here.store
    if not ((batch := await store.batches.get(batch_id)).ended and batch.waves):
        return batch
    here.tell("Cancelling at the provider, and collecting the replies that it has.")
    try:
        async with revived(here, batch, {}, Settings()) as own, running(here, own, Stop()):
            if own or await store.workers_for(batch):
                await _until_collected(store, batch_id)
    except Refusal as refusal:
        here.tell(f"They cannot be collected. {refusal}")
    return await store.batches.get(batch_id)


async def see_off(here: Session, batch_id: str, own: OwnWorker | None) -> None:
    """The waves of a batch whose prompt has been given up, by the worker of the next one."""
    store = here.store
    if not (batch := await store.batches.get(batch_id)).waves:
        return
    here.tell(f"Cancelling the waves of {batch_id}, and keeping the replies that they have.")
    async with running(here, own, Stop()):
        if own or await store.workers_for(batch):
            await _until_gone(store, batch_id)


async def _until_collected(store: Store, batch_id: str, give_up: Callable[[], bool] = bool) -> None:
    """Only those of a batch that has ended."""
    if (await store.batches.get(batch_id)).ended:
        await _until_gone(store, batch_id, give_up)


async def _until_gone(store: Store, batch_id: str, give_up: Callable[[], bool] = bool) -> None:
    clock = asyncio.get_running_loop().time
    deadline = clock() + COLLECTING_S
    while (batch := await store.batches.get(batch_id)).waves and batch.status != "running":
        if clock() > deadline or give_up():
            return
        await asyncio.sleep(0.1)
