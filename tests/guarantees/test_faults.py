"""Whatever breaks, each run ends once, and only calls in flight at a hard kill are made again."""

import os
import signal
import time
from collections import Counter
from pathlib import Path

from askq.core.timing import TIMING
from tests.model_server import say
from tests.stack import until

RUNS = 6


def held_at_second_call(crew, model, **settings):
    model.configure(hold=True, hold_from_turn=1)
    batch = crew.submit(RUNS, **settings)
    until(lambda: model.stats().calls == 2 * RUNS)
    return batch


def doomed_worker(crew):
    crew.askq.timing(lease_s=2)
    command = crew.worker()
    crew.askq.timing()
    return command


def calls_by_turn(model):
    return [count / RUNS for _, count in sorted(Counter(c.turn for c in model.ledger()).items())]


def test_killed_workers_runs_go_on_elsewhere_from_their_last_step(crew, model):
    doomed = doomed_worker(crew)
    batch = held_at_second_call(crew, model, max_cost=10)
    crew.worker()
    doomed.kill()
    until(lambda: not model.stats().in_flight)
    model.configure(hold=False)
    assert crew.check_answered(batch).lost_usd > 0
    assert calls_by_turn(model) == [1, 2, 1]
    assert crew.interruptions(batch) == ["worker_lost"] * RUNS
    assert crew.totals().recoveries == RUNS


def test_worker_that_is_frozen_past_its_lease_writes_nothing_when_it_wakes(crew, model):
    command = doomed_worker(crew)
    batch = held_at_second_call(crew, model)
    other = crew.worker()
    (frozen,) = command.workers()
    frozen.suspend()
    model.configure(hold=False)
    before = crew.check_answered(batch)
    frozen.resume()
    until(lambda: command.output.count("handed back") == RUNS)
    assert crew.batch(batch) == before
    assert calls_by_turn(model) == [1, 2, 1]
    other.signal(signal.SIGTERM)
    other.wait()
    crew.check_answered(crew.submit(1))


def test_run_far_longer_than_a_lease_is_never_restarted(crew, model):
    crew.workers(2)
    model.script("slow", say("Done.", delay_s=2.5 * TIMING.lease_s))
    batch = crew.submit(["slow"])
    assert crew.wait(batch).counts["succeeded"] == 1
    assert (model.stats().calls, crew.interruptions(batch)) == (1, [])


def test_rolling_deploy_repeats_no_call(crew, model):
    old = crew.worker()
    batch = held_at_second_call(crew, model)
    crew.worker()
    old.signal(signal.SIGTERM)
    until(lambda: "Stopping" in old.output)
    model.configure(hold=False)
    assert old.wait() == 0
    crew.check_answered(batch)
    assert calls_by_turn(model) == [1, 1, 1]
    assert crew.interruptions(batch) == ["shutdown"] * RUNS


def test_replies_that_arrive_while_redis_is_away_are_kept(crew, model, redis):
    crew.workers(2)
    batch = held_at_second_call(crew, model)
    redis.kill_with_all_written()
    model.configure(hold=False)
    time.sleep(TIMING.lease_s + 1)  # The outage outlasts every lease.
    assert model.stats().in_flight == 0
    redis.start()
    crew.check_answered(batch)
    assert (calls_by_turn(model), crew.interruptions(batch)) == ([1, 1, 1], [])


def test_runs_whose_endings_redis_has_lost_end_again(crew, model, redis):
    command = crew.worker()
    batch = held_at_second_call(crew, model)
    redis.client.config_set("appendfsync", "always")
    (file,) = Path(redis.client.config_get("dir")["dir"]).rglob("*.incr.aof")
    before_the_power_cut = file.stat().st_size
    model.configure(hold=False)
    until(lambda: command.output.count("succeeded") == RUNS)
    redis.kill()
    os.truncate(file, before_the_power_cut)
    redis.start()
    crew.check_answered(batch)
    assert calls_by_turn(model) == [1, 2, 2]


def test_redis_that_refuses_writes_for_a_while_is_waited_for(crew, model, redis):
    command = crew.worker()
    batch = held_at_second_call(crew, model)
    redis.client.config_set("min-replicas-to-write", 1)
    model.configure(hold=False)
    until(
        lambda: redis.client.info("errorstats").get("errorstat_NOREPLICAS", {}).get("count", 0) > 30
    )
    redis.client.config_set("min-replicas-to-write", 0)
    crew.check_answered(batch)
    crew.check_answered(crew.submit(1))
    assert (calls_by_turn(model), crew.interruptions(batch)) == ([7 / RUNS] * 3, [])
    assert "Traceback" not in command.output


def test_three_redis_restarts_and_dropped_connections_leave_full_concurrency(crew, model, redis):
    crew.workers(2, "--concurrency", 20)
    model.configure(latency_s=0.1)
    batches = []
    for fault in ("restart", "restart", "restart", "drop"):
        batches.append(crew.submit(60))
        until(lambda: crew.batch(batches[-1]).done)
        if fault == "drop":
            for kind in ("normal", "pubsub"):
                redis.client.client_kill_filter(_type=kind, skipme=True)
        else:
            redis.kill_with_all_written()
            redis.start()
    model.configure(hold=True)
    batches.append(crew.submit(40))
    until(lambda: model.stats().in_flight == 40)
    model.configure(hold=False, latency_s=0)
    runs = sum(crew.check_answered(batch).total for batch in batches)
    assert (model.stats().calls, crew.totals().recoveries) == (3 * runs, 0)


def test_messages_that_are_lost_doubled_or_purged_do_no_harm(crew, model, redis):
    crew.askq.timing(delivery_s=0.5)
    crew.worker("--concurrency", 4)
    queue = f"askq:worker:{crew.do(crew.store.fleet.workers())[0].name}:queue"
    batch = crew.submit(100)
    for fault in ("lost", "doubled", "doubled", "purged"):
        message = redis.client.brpop([queue], 10)[1]
        if fault == "doubled":
            redis.client.lpush(queue, message, message)
        elif fault == "purged":
            redis.client.delete(queue)
    crew.check_answered(batch)
    assert model.stats().calls == 300
