"""What the scripts promise a person who pauses, samples, cancels or retries."""

from askq.store.ids import run_id


async def test_a_paused_batch_starts_nothing_until_it_is_resumed(bench):
    batch, worker = await bench.submit(1), await bench.worker()
    await bench.batches.pause(batch)
    assert await bench.feed(worker) == []
    await bench.batches.resume(batch)
    assert await bench.feed(worker) == [run_id(batch, 1)]


async def test_a_batch_keeps_the_first_reason_for_its_pause(bench):
    batch, worker = await bench.submit(1), await bench.worker()
    await worker.pause(batch, "spend_cap", "No more.")
    await bench.batches.pause(batch)
    assert (await bench.batches.get(batch)).reason == "spend_cap"


async def test_a_batch_ends_with_its_last_run_even_if_it_is_paused(bench):
    batch = await bench.submit(2)
    first, last = await bench.start(await bench.worker())
    await bench.end(first)
    assert await bench.status(batch) == "running"
    await bench.batches.pause(batch)
    await bench.end(last)
    assert await bench.status(batch) == "finished"


async def test_what_moves_no_row_leaves_an_ended_batch_as_it_is(bench):
    batch = await bench.finished(2)
    bench.redis.hset(f"askq:{batch}", "ended_at", 1000)
    before = await bench.batches.get(batch)
    for action in ("pause", "resume", "cancel", "retry"):
        assert await getattr(bench.batches, action)(batch) in (0, None)
        assert await bench.batches.get(batch) == before, action
    await bench.batches.sample(batch, [1])
    assert await bench.batches.get(batch) == before


async def test_a_row_that_has_succeeded_or_does_not_exist_is_not_moved(bench):
    batch = await bench.finished(1)
    assert await bench.batches.cancel(run_id(batch, 1)) == 0
    assert await bench.batches.retry(run_id(batch, 1)) == 0
    assert await bench.script("steer.cancel", batch=f"askq:{batch}", row=2) == 0
    assert bench.marks(batch) == "s"


async def test_cancelling_a_run_ends_it_alone_and_retrying_it_is_no_ending(bench):
    batch = await bench.submit(2)
    assert await bench.batches.cancel(run_id(batch, 2)) == 1
    assert (bench.marks(batch), await bench.status(batch)) == ("qc", "running")
    assert [run.row for run in (await bench.runs.ended(batch)).items] == [2]
    await bench.batches.retry(run_id(batch, 2))
    assert (await bench.batches.progress(batch))[-1][1] == 1


async def test_a_cancelled_batch_keeps_its_answers_and_a_retry_opens_it(bench):
    batch = await bench.submit(2)
    await bench.end(*await bench.start(await bench.worker(slots=1)))
    assert await bench.batches.cancel(batch) == 1
    assert (bench.marks(batch), await bench.status(batch)) == ("sc", "cancelled")
    assert await bench.batches.retry(batch) == 1
    assert (bench.marks(batch), await bench.status(batch)) == ("sq", "running")


async def test_a_retry_opens_a_finished_batch_but_not_a_paused_one(bench):
    batch, worker = await bench.submit(1), await bench.worker()
    await bench.end(*await bench.start(worker), "refused")
    await bench.batches.retry(batch)
    found = await bench.batches.get(batch)
    assert (found.status, found.ended_at) == ("running", None)

    batch = await bench.submit(2, paused=True)
    await bench.batches.cancel(run_id(batch, 1))
    assert await bench.batches.retry(batch) == 1
    assert await bench.status(batch) == "paused"


async def test_a_sample_pauses_when_it_is_done_and_a_second_asks_nothing_again(bench):
    batch, worker = await bench.submit(3, paused=True), await bench.worker()
    await bench.batches.sample(batch, [2])
    await bench.end(*await bench.start(worker))
    assert (bench.marks(batch), await bench.status(batch)) == ("hsh", "paused")
    await bench.batches.sample(batch, [2, 3])
    assert bench.marks(batch) == "hsq"
    await bench.batches.resume(batch)
    assert bench.marks(batch) == "qsq"


async def test_the_end_of_a_sample_does_not_hide_why_the_batch_had_paused(bench):
    batch, worker = await bench.submit(2, paused=True), await bench.worker()
    await bench.batches.sample(batch, [1])
    [lease] = await bench.start(worker)
    await worker.pause(batch, "spend_cap", "No more.")
    await bench.end(lease)
    assert (await bench.batches.get(batch)).reason == "spend_cap"


async def test_a_pause_does_not_make_a_backlog_look_younger(bench):
    batch = await bench.submit(1)
    bench.redis.zadd("askq:open", {f"askq:{batch}": bench.now_ms() - 60_000})
    await bench.batches.pause(batch)
    await bench.batches.resume(batch)
    assert (await bench.store.fleet.totals()).backlog_age_s >= 60


async def test_the_rate_and_the_careful_start_begin_anew_on_a_resume(bench):
    batch = await bench.submit(2)
    await bench.end(*await bench.start(await bench.worker(slots=1)))
    bench.redis.hset(f"askq:{batch}", "warm", 1)
    assert (await bench.batches.get(batch)).runs_per_s
    await bench.batches.pause(batch)
    await bench.batches.resume(batch)
    assert (await bench.batches.get(batch)).runs_per_s is None
    assert not bench.redis.hexists(f"askq:{batch}", "warm")
