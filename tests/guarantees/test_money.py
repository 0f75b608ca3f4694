"""The model server's own count never passes the cap."""

import pytest

from askq.core.settings import Settings
from tests.model_server import raw, say
from tests.stack import until

MONEY = {"price": (1, 100), "max_output_tokens": 20}


def bill(model):
    stats = model.stats()
    return (stats.input_tokens + 100 * stats.output_tokens) / 1e6


def test_cap_is_usable_and_a_higher_one_resumes_with_nothing_repeated(crew, model):
    crew.workers(3, "--concurrency", 50)
    model.configure(latency_s=0.2)
    batch = crew.wait(crew.submit(175, max_cost=0.375, **MONEY))
    assert (batch.status, batch.reason) == ("paused", "spend_cap")
    assert 0.9 * 0.375 <= bill(model) <= 0.375
    assert round(batch.cost_usd, 6) == round(bill(model), 6)
    crew.do(crew.store.batches.configure(batch.id, Settings(max_cost=10)))
    crew.do(crew.store.batches.resume(batch.id))
    crew.check_answered(batch.id)
    assert model.stats().calls == 3 * 175


def test_cap_holds_with_500_calls_in_flight_and_kills_among_them(crew, model):
    workers = crew.workers(3)
    model.configure(output_tokens=20, hold=True, hold_from_turn=1)
    batch = crew.submit(2000, max_cost=5, **MONEY)
    for worker in workers[:2]:
        until(lambda: model.stats().in_flight >= 500)
        lost_before = crew.batch(batch).lost_usd
        worker.workers()[0].kill()
        until(lambda usd=lost_before: crew.batch(batch).lost_usd > usd)
    model.configure(hold=False)
    batch = crew.wait(batch)
    assert batch.reason == "spend_cap"
    assert bill(model) <= batch.cost_usd <= 5


@pytest.mark.parametrize(("cap", "limit"), [(2, 4096), (1, 2500), (0.2, 1024)])
def test_askqs_own_output_limit_is_lower_only_under_a_small_cap(crew, model, cap, limit):
    crew.worker()
    model.configure(output_tokens=1000)
    batch = crew.wait(crew.submit(["Q"], max_cost=cap, price=MONEY["price"]))
    assert [request["max_tokens"] for request in model.requests()] == [limit]
    assert batch.counts["succeeded"] == 1


def test_cap_pauses_when_a_model_with_no_price_answers(crew, model, redis):
    crew.worker("--concurrency", 20)
    model.script("Q", say("A", model="prod-alias"))
    batch = crew.wait(crew.submit(["Q"] * 30, max_cost=5))
    assert (batch.reason, batch.cost_usd) == ("bad_request", None)
    assert "prod-alias" in batch.message
    assert int(redis.client.hget(f"askq:{batch.id}", "cost")) > 0
    crew.do(crew.store.batches.configure(batch.id, Settings(price=(1, 2))))
    crew.do(crew.store.batches.resume(batch.id))
    assert (crew.wait(batch.id).counts["succeeded"], model.stats().calls) == (30, 30)


@pytest.mark.parametrize("cap", [None, 5])
def test_stated_cost_of_a_call_that_went_wrong_is_known_spend(crew, model, cap):
    crew.worker()
    model.script("Q", raw({"error": {"code": 502}, "usage": {"cost": 0.25}}), "A")
    batch = crew.wait(crew.submit(["Q"], max_cost=cap, **MONEY))
    assert (batch.counts["succeeded"], batch.lost_usd) == (1, 0)
    assert 0.25 < batch.cost_usd < 0.26
