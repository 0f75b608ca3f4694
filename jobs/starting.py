"""Letting a batch run, or only a sample of its rows."""

import asyncio
import random
from collections.abc import Sequence
from io import BytesIO
from itertools import pairwise

from pydantic_core import from_json, to_json

from ..store import marks
from ..store.ids import run_id
from ..store.records import Batch, Run
from ..store.store import Store

_SAMPLE = "sample"


async def start(store: Store, batch: Batch, size: int | None) -> list[int]:
    """Let the batch run or, with `size`, only so many rows of it. Returns their runs' numbers."""
    if not size:
        await store.batches.resume(batch.id)
        return []
    numbers = await draw_sample(store, batch, size)
    await store.files.put(batch.id, _SAMPLE, BytesIO(to_json(numbers)))
    await store.batches.sample(batch.id, numbers)
    return numbers


async def draw_sample(store: Store, batch: Batch, size: int) -> list[int]:
    """The runs of one row from each of so many equal stretches of the rows that are not skipped.

    It is drawn by lot, since even steps may always meet the same kind of row. The lots are the
    same each time, so that two tries can be compared.
    """
    width, rows = len(batch.columns) or 1, await marks_by_row(store, batch)
    picked = [at for at, row in enumerate(rows) if row.strip(marks.SKIPPED)]
    edges = sorted({place * len(picked) // size for place in range(size + 1)})
    lot = random.Random(0).random
    drawn = (picked[low + int(lot() * (high - low))] for low, high in pairwise(edges))
    return [at * width + place + 1 for at in drawn for place in range(width)]


async def last_sample(store: Store, batch: Batch) -> list[int]:
    """Its runs' numbers. Format 2 kept only its size, and took even steps."""
    if stored := batch.sample and await store.files.get(batch.id, _SAMPLE):
        return from_json(stored)
    size = min(batch.sample, batch.total)
    return [int((place + 0.5) * batch.total / size) + 1 for place in range(size)]


async def sampled_runs(store: Store, batch: Batch, rows: Sequence[int]) -> list[Run]:
    return await asyncio.gather(*(store.runs.get(run_id(batch.id, row)) for row in rows))


async def marks_by_row(store: Store, batch: Batch) -> list[str]:
    width, letters = len(batch.columns) or 1, await store.cells.marks(batch.id)
    return [letters[start : start + width] for start in range(0, len(letters), width)]
