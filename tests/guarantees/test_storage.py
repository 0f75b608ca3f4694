"""What is stored stays, and a Redis that could lose it is pointed out."""

from tests.stack import until


def test_full_redis_refuses_submissions_and_lets_running_work_finish(crew, model, redis):
    crew.worker()
    model.configure(hold=True)
    batch = crew.submit(50)
    until(lambda: model.stats().in_flight)
    redis.client.config_set("maxmemory", redis.client.info()["used_memory"] - 100_000)
    assert "memory" in crew.askq("submit", crew.askq.questions(5), code=2).stderr
    model.configure(hold=False)
    crew.check_answered(batch)
    assert (model.stats().calls, len(crew.askq.json("status")["items"])) == (150, 1)


def test_redis_that_evicts_or_does_not_persist_is_warned_of(fleet, redis):
    assert "Redis" not in fleet("submit", fleet.questions(1)).stderr
    redis.client.config_set("maxmemory-policy", "allkeys-lru", "appendonly", "no")
    warned = fleet("submit", "q.csv").stderr
    assert "Set maxmemory-policy noeviction" in warned
    assert "Set appendonly yes" in warned


def test_results_stay_unless_keep_days_is_set(crew, redis):
    crew.worker()
    kept = crew.submit(2)
    brief = crew.askq("submit", crew.askq.questions(2), "--keep-days", 1e-6).stdout.strip()
    until(lambda: not redis.client.keys(f"*{brief.removeprefix('batch_')}*"))
    crew.check_answered(kept)
    assert {redis.client.ttl(key) for key in redis.client.keys("askq:[br]*_*")} == {-1}
