"""`askq worker`."""

from ...local.log_format import start_logging
from ...local.preflight import check_worker
from ...local.supervisor import stop_on_signals
from ...local.worker_processes import run_workers
from ...workers.config import WorkerConfig
from .. import option_values
from ..notifying import notifying, webhook
from ..options import Notify, Place, Work
from ..session import session
from ..terminal import tell


def fleet_config(
    work: Work, place: Place, model: str | None, keep_days: float | None
) -> WorkerConfig:
    base = WorkerConfig(model=model, keep_days=keep_days, home=place.home)
    return check_worker(base.model_copy(update=option_values.worker_options(work)), tell)


async def worker(
    work: Work,
    notify: Notify,
    place: Place,
    model: str | None,
    keep_days: float | None,
    log_json: bool,
) -> None:
    hook = webhook(notify)
    config = fleet_config(work, place, model, keep_days)
    start_logging("supervisor", log_json)
    async with session(place, is_daemon=True) as here, notifying(here, hook, None):
        with stop_on_signals() as stop:
            await run_workers(here, config, stop, log_json)
