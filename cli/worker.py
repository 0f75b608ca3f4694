"""`askq worker`."""

from ..workers.config import WorkerConfig
from . import given
from .crew import run_workers
from .logs import start_logging
from .options import Place, Work
from .preflight import check_worker
from .session import session
from .supervisor import stop_on_signals


def fleet_config(
    work: Work, place: Place, model: str | None, keep_days: float | None
) -> WorkerConfig:
    base = WorkerConfig(model=model, keep_days=keep_days, home=place.home)
    return check_worker(given.worker_config(work, base))


async def worker(
    work: Work, place: Place, model: str | None, keep_days: float | None, log_json: bool
) -> None:
    config = fleet_config(work, place, model, keep_days)
    start_logging("supervisor", log_json)
    async with session(place, is_daemon=True) as here:
        with stop_on_signals() as stop:
            await run_workers(here, config, stop, log_json)
