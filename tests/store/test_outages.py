"""A model that cannot be called, in a batch that has others: the scripts, on a held clock."""

import pytest

from askq.agent.steps import seat_in
from askq.core.roles import OWN, Seat
from askq.store.parking.outages import WayOut, leave, try_models_again
from tests.store.calls import GATE

PASSING = {"waits_out": {"down": True, "quota": True}, "model": "m"}
FALLBACK = Seat("fallback", "other")
WAY_OUT = WayOut("askq:gate:other", 300_000, FALLBACK, False, "other stood in. ")


async def goes_down(calls, lease):
    for _ in range(4):
        await calls.fails(lease, "retry", "provider_error", **PASSING)
    await calls.fails(lease, "retry", "provider_error", probe=1, **PASSING)


async def runs_out(calls, lease):
    await calls.fails(lease, "pause", "quota", **PASSING)


async def turned_away(calls, leases, way_out=None):
    for lease in leases:
        assert await calls.admit(lease) == "provider"
        await leave(lease, GATE, way_out)


async def refuses_key(calls, model):
    batch, message = f"askq:{calls.batch}", f"{model} says no."
    await calls.bench.script("outages.refused", batch=batch, model=model, message=message)


async def has_gone_silent(lease, patience_ms):
    call = {"model": GATE, "name": "m", "admitted_at": lease.flight[0], "patience_ms": patience_ms}
    return bool(await lease.script("outages.has_gone_silent", **call))


async def swept(calls, after_ms):
    calls.after(after_ms)
    await try_models_again(calls.bench.store.link)
    return calls.bench.marks(calls.batch)


async def seats(calls, leases):
    return [seat_in((await calls.bench.runs.steps(each.run_id)).items) for each in leases]


async def test_runs_wait_in_no_slot_while_one_tries_and_a_reply_wakes_them(bench, calls):
    leases = await calls.start(3)
    await goes_down(calls, leases[0])
    await turned_away(calls, leases)
    batch = await calls.shown()
    assert (batch.status, batch.parked) == ("running", {"provider": 3})
    assert batch.message.endswith("m. Said so.")
    assert await swept(calls, 500) == "ooo"
    assert await swept(calls, 600) == "qoo"

    (scout,) = await bench.start(calls.worker)
    assert await calls.admit(scout) == "probe"
    assert await swept(calls, 600_000) == "roo", "One try at a time, however long it takes."
    await calls.reply(scout, probe=1)
    assert await swept(calls, 1000) == "rqq"
    assert not bench.redis.exists("askq:outages")


async def test_a_row_that_keeps_failing_is_no_outage(bench, calls):
    bad, other = await calls.start(2)
    for _ in range(4):
        await calls.fails(bad, "retry", "provider_error", **PASSING)
    calls.after(1000)
    assert await calls.admit(other) == "probe"
    assert not bench.redis.hexists(f"askq:{calls.batch}", "outages")


@pytest.mark.parametrize(("wait_s", "verdict"), [(60, "wait"), (3600, "provider")])
async def test_only_a_throttling_that_outlasts_its_minute_is_an_outage(calls, wait_s, verdict):
    *refused, other = await calls.start(5)
    calls.after(1)
    await calls.admit(other)
    await calls.reply(other)
    for lease in refused:
        assert await calls.admit(lease) == "go"
    for lease in refused:
        await calls.fail(lease, "wait", "throttled", wait_ms=wait_s * 1000, **PASSING)
    assert await calls.admit(other) == verdict


@pytest.mark.parametrize(
    ("usual_s", "flying", "after_s", "is_silent"),
    [(5, 4, 301, True), (5, 4, 299, False), (5, 3, 301, False), (40, 4, 301, False)],
)
async def test_a_silence_is_of_several_calls_and_far_longer_than_the_usual(
    calls, usual_s, flying, after_s, is_silent
):
    leases = await calls.start(flying)
    await calls.admit(leases[0])
    calls.after(usual_s * 1000)
    await calls.reply(leases[0])
    for lease in leases:
        assert await calls.admit(lease) == "go"
    calls.after(after_s * 1000)
    assert await has_gone_silent(leases[0], 300_000) == is_silent


async def test_a_model_that_has_never_answered_may_only_be_slow(calls):
    for lease in await calls.start(4):
        assert await calls.admit(lease) == "go"
    calls.after(301_000)
    assert not await has_gone_silent(lease, 300_000)


async def test_a_silence_gives_up_its_last_call_too_but_none_that_was_stopped(bench, calls):
    first, stopped, *others, last = leases = await calls.start(4)
    await calls.admit(first)
    await calls.reply(first)
    for lease in leases:
        assert await calls.admit(lease) == "go"
    calls.after(61_000)
    await stopped.release()
    assert not await has_gone_silent(stopped, 60_000)
    for lease in (first, *others, last):
        assert await has_gone_silent(lease, 60_000)
        await calls.fail(lease, "end")
    await bench.batches.pause(calls.batch)
    assert not await has_gone_silent(last, 60_000)


async def test_calls_after_a_silence_get_twice_as_long_since_they_may_only_be_slow(calls):
    async def is_silent_after(ms):
        calls.after(ms)
        return await has_gone_silent(first, 60_000)

    first, *_ = leases = await calls.start(4)
    await calls.admit(first)
    await calls.reply(first)
    for lease in leases:
        assert await calls.admit(lease) == "go"
    assert await is_silent_after(61_000)
    calls.after(11_000)
    assert await calls.admit(first) == "probe"
    await calls.reply(first, probe=1)
    for lease in leases:
        assert await calls.admit(lease) == "go"
    assert [await is_silent_after(ms) for ms in (121_000, 2000)] == [False, True]


@pytest.mark.parametrize(("call_s", "seat"), [(900, FALLBACK), (60, OWN)])
async def test_an_outage_that_timeouts_show_dates_from_the_first_such_call(calls, call_s, seat):
    (lease,) = await calls.start(1)
    calls.after(600_000)
    for probe, seconds in enumerate((call_s, 120)):
        await calls.admit(lease, probe=probe)
        calls.after(seconds * 1000)
        await calls.fail(lease, "retry", "timeout", probe=probe, **PASSING)
    await turned_away(calls, [lease], WAY_OUT)
    assert await seats(calls, [lease]) == [seat]


async def test_what_is_left_of_a_quota_for_a_probe_does_not_end_it(calls):
    scout, other = await calls.start(2)
    await runs_out(calls, scout)
    calls.after(1001)
    await calls.admit(scout, probe=1)
    await calls.reply(scout, probe=1)
    assert await calls.admit(other) == "provider"


async def test_no_credit_pauses_only_when_nothing_else_can_go_on(bench, calls):
    *needy, other = await calls.start(3)
    await runs_out(calls, needy[0])
    await turned_away(calls, needy)
    assert await bench.status(calls.batch) == "running"
    await bench.end(other)
    batch = await calls.shown()
    assert (batch.status, batch.reason, batch.message) == ("paused", "quota", "m. Said so.")
    await bench.batches.resume(calls.batch)
    assert [await calls.admit(each) for each in await bench.start(calls.worker)] == ["go", "go"]


@pytest.mark.parametrize("models", ["xab", "xba"])
async def test_a_pause_names_the_first_outage_that_runs_wait_for(bench, calls, models):
    leases = await calls.start(2)
    for model in models:
        await refuses_key(calls, model)
    for lease, model in zip(leases, models[1:], strict=True):
        await leave(lease, model, None)
    assert (await calls.shown()).message == f"{models[1]} says no."


@pytest.mark.parametrize("fault", [goes_down, runs_out])
async def test_runs_change_model_when_the_time_has_come_and_not_before(bench, calls, fault):
    leases = await calls.start(2)
    await fault(calls, leases[0])
    await turned_away(calls, leases, WAY_OUT)
    assert (await bench.status(calls.batch), await swept(calls, 299_000)) == ("running", "qo")
    (scout,) = await bench.start(calls.worker)
    is_probe = await calls.admit(scout) == "probe"
    how = ("retry",) if is_probe else ("pause", "quota")
    await calls.fail(scout, *how, probe=is_probe, **PASSING)
    await turned_away(calls, [scout], WAY_OUT)
    assert await seats(calls, leases) == [OWN, OWN]

    assert await swept(calls, 1000) == "qq"
    await turned_away(calls, await bench.start(calls.worker), WAY_OUT)
    assert (await seats(calls, leases), bench.marks(calls.batch)) == ([FALLBACK] * 2, "qq")


async def test_an_outage_from_before_the_workers_were_away_sends_no_run_to_the_fallback(calls):
    leases = await calls.start(3)
    await runs_out(calls, leases[0])
    calls.after(3_000_000)
    assert [await calls.admit(each) for each in leases] == ["go"] * 3


@pytest.mark.parametrize("since", ["taken over", "cancelled", "paused", "resumed"])
async def test_a_run_is_not_moved_for_what_no_longer_holds(bench, calls, since):
    lease, _ = await calls.start(2)
    await runs_out(calls, lease)
    match since:
        case "taken over":
            await lease.release()
            await bench.start(calls.worker)
        case "cancelled":
            await bench.batches.cancel(lease.run_id)
        case "paused":
            await bench.batches.pause(calls.batch)
            await refuses_key(calls, WAY_OUT.model)
            assert b"auth" not in bench.redis.hget(f"askq:{calls.batch}", "outages")
        case "resumed":
            await bench.batches.resume(calls.batch)
    before = bench.contents()
    await leave(lease, GATE, WAY_OUT._replace(after_ms=0))
    assert bench.contents() == before


@pytest.mark.parametrize(("after_ms", "marks"), [(0, "or"), (3_000_000, "qr")])
async def test_a_run_goes_to_no_model_that_is_known_to_be_out(bench, calls, after_ms, marks):
    lease, _ = await calls.start(2)
    await runs_out(calls, lease)
    calls.after(after_ms)
    await refuses_key(calls, WAY_OUT.model)
    await leave(lease, WAY_OUT.model, WayOut(GATE, 0, OWN, True, ""))
    assert bench.marks(calls.batch) == marks


async def test_a_run_that_needs_only_its_judge_keeps_its_answer(bench, calls):
    (lease,) = await calls.start(1)
    await runs_out(calls, lease)
    await turned_away(calls, [lease], WAY_OUT._replace(after_ms=0, seat=None))
    assert (bench.marks(calls.batch), (await bench.runs.steps(lease.run_id)).items) == ("q", [])


@pytest.mark.parametrize(("fault", "marks"), [(goes_down, "qs"), (runs_out, "os")])
async def test_runs_that_wait_for_another_model_try_one_that_was_down_at_last(
    bench, calls, fault, marks
):
    waiting, last = await calls.start(2)
    await fault(calls, waiting)
    await refuses_key(calls, WAY_OUT.model)
    await leave(waiting, WAY_OUT.model, None)
    assert await swept(calls, 20_000) == "or"
    await bench.end(last)
    assert await swept(calls, 1000) == marks


async def test_a_wrong_key_sends_no_run_to_the_fallback(bench, calls):
    leases = await calls.start(2)
    await refuses_key(calls, GATE)
    await turned_away(calls, leases, WAY_OUT._replace(after_ms=0))
    assert (await seats(calls, leases), (await calls.shown()).reason) == ([OWN, OWN], "auth")


@pytest.mark.parametrize(("has_answered", "reason"), [(False, "unreachable"), (True, None)])
async def test_an_address_that_has_never_answered_is_no_outage(bench, calls, has_answered, reason):
    (lease,) = await calls.start(1)
    if has_answered:
        await calls.admit(lease)
        await calls.reply(lease)
        bench.redis.hdel(GATE, "reached")  # As when the gate has been idle for an hour.
    for _ in range(4):
        await calls.fails(lease, "retry", "unreachable", **PASSING)
    assert (await calls.shown()).reason == reason
