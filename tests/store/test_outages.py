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
    assert bench.marks(calls.batch) == "rqq"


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
    call = {"model": GATE, "name": "m", "admitted_at": leases[0].flight[0], "patience_ms": 300_000}
    assert bool(await leases[0].script("outages.has_gone_silent", **call)) == is_silent


async def test_calls_after_a_silence_get_twice_as_long_since_they_may_only_be_slow(calls):
    async def is_silent_after(ms):
        calls.after(ms)
        call = {"model": GATE, "name": "m", "admitted_at": first.flight[0], "patience_ms": 60_000}
        return bool(await first.script("outages.has_gone_silent", **call))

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


async def test_a_wrong_key_sends_no_run_to_the_fallback(bench, calls):
    leases = await calls.start(2)
    await bench.script("outages.refused", batch=f"askq:{calls.batch}", model=GATE, message="No.")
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
