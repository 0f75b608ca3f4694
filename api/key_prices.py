"""A budget is only as hard as the prices that it is counted in, so those are the operator's."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from ..agent.models.prices import unpriced_under_a_budget
from ..core.caller import calling_key
from ..core.columns import settings_of_each
from ..core.errors import Problem, Refusal
from ..core.job import Job
from ..core.setting_list import MODEL_SETTINGS
from ..core.settings import Settings
from ..core.words import the
from ..jobs.terms import pricing
from ..store.records import AgentInfo, Batch
from ..store.store import Store

_NO_PRICE = f"Only the operator can set a price. Leave out {the.price}."


async def check_job(store: Store, job: Job, agent: AgentInfo | None) -> None:
    if any(each.price for each in settings_of_each(job.columns, job.settings)):
        raise Problem(_NO_PRICE, "forbidden")
    if not agent:
        return
    own = Settings(model=agent.model).overlaid(job.settings)
    if not job.columns:
        await _refuse_if_unpriced(store, agent, own.models)
    for column in job.columns:
        settings = own.overlaid(column.settings)
        for name in MODEL_SETTINGS:
            if (model := getattr(settings, name)) in settings.models:
                with job.written.blaming("columns", column.name, name):
                    await _refuse_if_unpriced(store, agent, [model])


async def check_changes(
    store: Store, changed: Mapping[str, Any], batch: Batch, agent: AgentInfo | None
) -> None:
    if "price" in changed:
        raise Problem(_NO_PRICE, "forbidden")
    if "model" in changed and "price" in batch.settings:
        raise Problem(
            f"The operator has given this batch a price, so it keeps its {the.model}."
            " Submit a new batch.",
            "forbidden",
        )
    if agent:
        await _refuse_if_unpriced(store, agent, filter(None, map(changed.get, MODEL_SETTINGS)))


async def _refuse_if_unpriced(store: Store, agent: AgentInfo, models: Iterable[str]) -> None:
    """The worker checks this too, before any call, and then pauses the batch."""
    if (await store.keys.get(calling_key())).budget_usd is not None:
        for model in dict.fromkeys(models):
            if (await asyncio.to_thread(pricing, agent, model)).known is False:
                raise Refusal(unpriced_under_a_budget(model))
