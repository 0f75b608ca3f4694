"""Batches share the fleet evenly, and a person can stop and start them at any size."""

from collections import Counter

from askq.agent.settings import Settings
from tests.model_server import say
from tests.stack import until


def test_batches_share_the_fleet_evenly(crew, model):
    model.configure(latency_s=0.05)
    crew.submit([f"a {i}" for i in range(900)])
    small = crew.submit([f"b {i}" for i in range(90)])
    crew.worker("--concurrency", 10)
    crew.wait(small)
    first = Counter(call.question[0] for call in model.ledger()[:150])
    assert abs(first["a"] - first["b"]) <= 20


def test_lone_question_behind_100_000_takes_the_next_free_slot(crew, model):
    crew.worker("--concurrency", 4)
    model.configure(hold=True)
    big = crew.submit([f"big {i}" for i in range(100_000)])
    until(lambda: model.stats().in_flight == 4)
    lone = crew.submit(["lone"])
    model.configure(hold=False, latency_s=0.2)
    crew.wait(lone)
    assert "lone" in [call.question for call in model.ledger()[4:8]]

    crew.do(crew.store.batches.pause(big))
    paused = crew.wait(big)
    assert paused.done == model.stats().calls - 1
    assert crew.do(crew.store.fleet.workers())[0].running == 0
    assert crew.do(crew.store.batches.cancel(big)) == 100_000 - paused.done
    crew.do(crew.store.batches.delete(big))


def test_cancel_ends_calls_in_flight_and_retry_goes_on_from_the_last_step(crew, model):
    crew.worker()
    model.configure(hold=True, hold_from_turn=2)
    batch = crew.submit(3)
    until(lambda: model.stats().calls == 9)
    assert "Cancelled 1 run." in crew.askq("cancel", crew.runs(batch)[0].id).stdout
    until(lambda: model.stats().in_flight == 2)
    assert "Cancelled 2 runs." in crew.askq("cancel", batch).stdout
    until(lambda: model.stats().in_flight == 0)
    assert crew.batch(batch).status == "cancelled"
    model.configure(hold=False)
    crew.askq("retry", crew.runs(batch)[1].id)
    assert crew.wait(batch).counts["succeeded"] == 1
    crew.askq("retry", batch)
    crew.check_answered(batch)
    assert [call.turn for call in model.ledger()[9:]] == [2, 2, 2]


def test_retry_by_reason_continues_just_those_runs_under_the_new_limit(crew, model):
    crew.worker()
    model.script("cut", say("Half", finish="length"))
    batch = crew.wait(crew.submit(["Loop 4 times", "cut"], max_iterations=2))
    assert batch.reasons == {"max_iterations": 1, "truncated": 1}
    crew.do(crew.store.batches.configure(batch.id, Settings(max_iterations=9)))
    assert crew.do(crew.store.batches.retry(batch.id, ["max_iterations"])) == 1
    assert crew.wait(batch.id).reasons == {"truncated": 1}
    assert crew.runs(batch.id)[0].answer == "Looped 4 times."
    assert [call.turn for call in model.ledger()[4:]] == [2, 3, 4]
