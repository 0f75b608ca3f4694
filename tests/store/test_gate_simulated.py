"""What the gate makes of each kind of provider, on the virtual clock of simulation.py."""

from collections import Counter

import pytest

from askq.agent.models.failures import Failure
from tests.invariants import check_store
from tests.store.simulation import Provider, now, simulate, too_many


@pytest.fixture
def answer(script_redis):
    """Returns the batch when it stops, and the time."""

    def answer(provider, questions, slots=50, workers=1, **settings):
        async def scenario(fleet):
            for _ in range(workers):
                fleet.start(provider, slots)
            return await fleet.wait(await fleet.submit(questions, **settings), 3000), now()

        found = simulate(script_redis.client, scenario)
        check_store(script_redis.client)
        return found

    return answer


def repeats(provider):
    calls = Counter(call[:2] for call in provider.calls if call.question != "Say OK.")
    return calls.total() - len(calls)


def test_refusals_at_any_rate_do_not_slow_the_fleet(answer):
    (_, plain_s), (batch, noisy_s) = (answer(Provider(refuse_rate=p), 150) for p in (0, 0.1))
    assert batch.counts["succeeded"] == 150
    assert plain_s / noisy_s > 0.8


def test_refusals_from_a_limit_do(answer):
    answer(provider := Provider(rpm=1200, limit_headers=False, latency_s=0.1), 150)
    assert provider.failed.total() < 0.15 * len(provider.calls)


def test_unstated_limit_of_a_few_calls_a_minute_is_found(answer):
    _, seconds = answer(provider := Provider(bucket_rpm=20), 30, slots=10)
    assert len(provider.calls) / (seconds / 3) > 0.9


def test_server_that_queues_is_kept_busy_with_a_short_queue_and_no_run_times_out(answer):
    batch, seconds = answer(provider := Provider(slots=4, latency_s=1), 50, timeout=8)
    assert (batch.counts["succeeded"], repeats(provider)) == (50, 0)
    assert provider.busy_s / 4 / seconds > 0.9
    waits = [
        start - c.started for c, (start, _) in zip(provider.calls, provider.spans, strict=True)
    ]
    assert max(waits[-50:]) < max(waits) / 2


def test_calls_that_arrive_out_of_order_do_not_put_a_queue_on_the_runs_clocks(answer):
    batch, _ = answer(provider := Provider(slots=1, latency_s=25), 36)
    assert (batch.counts["succeeded"], repeats(provider)) == (36, 0)


def test_nor_do_they_bring_forward_the_deadline_of_a_call_in_the_queue(answer):
    batch, _ = answer(provider := Provider(slots=2, latency_s=5), 100, slots=200, timeout=25)
    assert (batch.counts["succeeded"], repeats(provider)) == (100, 0)


def test_calls_are_not_cut_off_before_the_queue_is_known(answer):
    batch, _ = answer(Provider(slots=1, latency_s=2), 50, slots=100, workers=2, timeout=7)
    assert batch.counts["succeeded"] == 50


def test_but_a_timeout_still_ends_calls_that_have_all_become_longer(answer):
    provider = Provider(latency_s=lambda random: 1 if now() < 1 else random.uniform(25, 35))
    batch, _ = answer(provider, 50, timeout=10)
    assert batch.reasons == {"timeout": 50}


def test_window_does_not_hold_back_a_provider_with_no_limit(answer):
    provider = Provider(latency_s=lambda random: random.uniform(0.3, 20))
    answer(provider, 150)
    assert sum(start < 60 < end for start, end in provider.spans) >= 49


@pytest.mark.parametrize(("silent_s", "settings"), [(10, {"timeout": 8}), (200, {})])
def test_silence_ends_no_run(answer, silent_s, settings):
    batch, _ = answer(Provider(silent=(1.2, 1.2 + silent_s)), 50, **settings)
    assert batch.counts["succeeded"] == 50


def test_model_that_is_slower_than_the_timeout_is_no_outage(answer):
    batch, _ = answer(Provider(latency_s=10), 20, timeout=8)
    assert batch.reasons == {"timeout": 20}


def test_cap_cuts_no_answer_short_and_has_none_paid_for_twice(answer):
    lengths = iter([10] * 100 + [3000])
    provider = Provider(tpm=600_000, output_tokens=lambda *_: next(lengths, 10))
    batch, _ = answer(provider, 50, max_cost=5)
    assert (batch.counts["succeeded"], repeats(provider)) == (50, 0)
    assert batch.cost_usd == pytest.approx(provider.bill_usd)


@pytest.mark.parametrize("cap", [0.02, 0.05, 0.2])
def test_most_of_a_small_cap_is_spent(answer, cap):
    batch, _ = answer(provider := Provider(output_tokens=500), 50, max_cost=cap)
    assert batch.reason == "spend_cap"
    assert 0.7 * cap < provider.bill_usd <= cap


def test_row_that_is_always_refused_goes_last_and_fails_alone(answer):
    provider = Provider(fail=lambda question: question == "Question 0" and too_many())
    batch, seconds = answer(provider, 40, slots=4)
    assert (batch.counts["succeeded"], batch.reasons) == (39, {"provider_error": 1})
    assert [call for call in provider.calls if call.question != "Say OK."][-1].started < 25
    assert seconds < 150


def test_429_for_every_call_fails_no_row(answer):
    provider = Provider(fail=lambda _: now() < 300 and too_many())
    assert answer(provider, 3)[0].counts["succeeded"] == 3


def test_worker_with_a_stale_key_stands_down_and_only_the_last_pauses_the_batch(script_redis):
    stale = Failure("pause", "auth", "Wrong key.")

    async def scenario(fleet):
        good = Provider()
        fleet.start(Provider(fail=lambda _: stale), 5)
        fleet.start(good, 5)
        first = await fleet.wait(await fleet.submit(20))
        problems = [worker.problem for worker in await fleet.workers()]
        good.fail = lambda _: stale
        second = await fleet.wait(await fleet.submit(20))
        good.fail = lambda _: None
        await fleet.batches.resume(second.id)
        return first, problems, second, await fleet.wait(second.id, 300)

    first, problems, second, resumed = simulate(script_redis.client, scenario)
    assert (first.counts["succeeded"], problems) == (20, ["Wrong key.", None])
    assert (second.reason, second.message, resumed.status) == ("auth", "Wrong key.", "finished")
