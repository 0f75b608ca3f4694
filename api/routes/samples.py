"""What can be known before a batch is paid for: its file's columns, its price, and a sample."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request

from ...jobs import estimate, starting, steer, terms
from ...jobs.forecast import Forecast, Pricing
from ...jobs.uploads import apart, outline_at
from ...sheets.found import Outline
from ...store.errors import Conflict
from ...store.records import Page
from ..bodies import Sampling, Upload
from ..body_reading import read_json, upload
from ..openapi import takes
from ..service import Here, ServedBatch

router = APIRouter(prefix="/api", tags=["samples"])


@router.post("/outline", openapi_extra=takes(None, form=Upload))
async def outline_file(request: Request) -> Page[Outline]:
    """A file's sheets and columns. Of the form, only `file` and `encoding` count."""
    async with upload(request) as (given, sent):
        found = await apart(sent.name, outline_at, sent.file, sent.name, given.encoding)
    return Page[Outline](items=found, next=None)


@router.get("/price")
async def get_price(
    here: Here, agent: str = "default", model: Annotated[str, Query(max_length=500)] = ""
) -> Pricing:
    """Whether the agent's worker knows what a model costs. A cap needs that, or else a `price`."""
    return await asyncio.to_thread(terms.pricing, (await here.agents()).get(agent), model)


@router.post("/batches/{id}/sample", openapi_extra=takes(Sampling, required=False))
async def sample_batch(here: Here, id: str, request: Request) -> ServedBatch:
    """Like `resume`, but only the sample goes on, and the other rows stay held back."""
    batch, given = await here.store.batches.get(id), await read_json(request, Sampling)
    if not (size := given.sample or batch.sample):
        raise Conflict(f"No sample of {id} has been tried. Give its size as `sample`.")
    await steer.change(here.store, id, await here.changes(id, given))
    if not given.sample:
        await here.store.cells.refresh(id)
    await starting.start(here.store, batch, size)
    return await here.steered(id, "Sampled")


@router.get("/batches/{id}/forecast")
async def get_forecast(here: Here, id: str) -> Forecast:
    """What all rows would cost and take. It is a 409 until a sample has ended."""
    return await estimate.forecast_from_sample(here.store, await here.store.batches.get(id))
