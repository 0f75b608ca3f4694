"""A duplicate never waits for a twin that will not end."""

import pytest

from askq.agent.gate import Suspended
from askq.store.parking.duplicates import borrowed_ending


async def parks(lease):
    with pytest.raises(Suspended):
        await borrowed_ending(lease, [])


async def test_a_duplicate_takes_the_place_of_a_cancelled_twin(bench):
    batch, worker = await bench.submit(["same"] * 3), await bench.worker()
    first, *others = await bench.start(worker)
    assert await borrowed_ending(first, []) is None
    for lease in others:
        await parks(lease)
    assert bench.marks(batch) == "rdd"
    await bench.batches.cancel(first.run_id)
    second, third = await bench.start(worker)
    assert await borrowed_ending(second, []) is None
    await parks(third)
    await bench.end(second)
    [third] = await bench.start(worker)
    assert (await borrowed_ending(third, [])).same_as == second.run_id


async def test_a_batch_does_not_finish_while_duplicates_that_nothing_woke_are_parked(bench):
    batch, worker = await bench.submit(["same"] * 103), await bench.worker(slots=103)
    first, *others = await bench.start(worker)
    for lease in others:
        await parks(lease)
    await bench.end(first)
    while leases := await bench.start(worker):  # As when `dedupe` has been turned off.
        for lease in leases:
            await bench.end(lease)
    assert bench.marks(batch) == "s" * 103


async def test_a_duplicate_stays_parked_while_its_twin_is_held_back(bench):
    batch = await bench.submit(["same"] * 2)
    first, second = await bench.start(await bench.worker())
    await parks(second)
    await first.release()
    await bench.batches.sample(batch, [])
    assert (bench.marks(batch), await bench.status(batch)) == ("hd", "paused")


async def test_a_sampled_duplicate_brings_its_twin_into_the_sample(bench):
    batch, worker = await bench.submit(["same", "other", "same"]), await bench.worker()
    await bench.batches.sample(batch, [3])
    await parks(*await bench.start(worker))
    assert bench.marks(batch) == "qhd"


async def test_a_duplicate_that_is_retried_alone_is_asked_by_itself(bench):
    await bench.submit(["same"] * 2)
    worker = await bench.worker()
    first, second = await bench.start(worker)
    await bench.end(first, "refused")
    end = await borrowed_ending(second, [])
    await bench.end(second, end.reason)
    await bench.batches.retry(second.run_id)
    assert await borrowed_ending(*await bench.start(worker), [end]) is None
