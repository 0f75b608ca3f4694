"""The fleet keeps to the provider's limits, waits out its outages, and stops when it must.

How much of a limit is used is a matter of speed, which benchmarks/guarantees.py measures.
"""

import pytest

from tests.model_server import error, standard_question
from tests.stack import until


@pytest.mark.parametrize(
    ("limit", "options", "headers", "most_refused"),
    [
        ({"rpm": 2400}, ("--rpm", 2400), False, 0.05),
        ({"tpm": 600_000}, ("--tpm", 600_000), False, 0.05),
        ({"rpm": 2400}, (), True, 0.05),
        ({"tpm": 600_000}, (), True, 0.05),
        # Meeting the limit costs up to 70 refusals, once. A fleet that learns nothing has over 200.
        ({"rpm": 2400}, (), False, 0.5),
    ],
    ids=["--rpm", "--tpm", "request headers", "token headers", "429s alone"],
)
def test_limit_holds_across_workers(crew, model, limit, options, headers, most_refused):
    crew.workers(2, *options)
    model.configure(**limit, limit_headers=headers, latency_s=0.05)
    crew.check_answered(crew.submit(80))
    stats = model.stats()
    assert stats.calls == 240
    assert stats.refused <= most_refused * stats.calls


@pytest.mark.parametrize("kind", ["errors", "refused connections"])
def test_outage_fails_no_question_and_uses_none_of_its_time(crew, model, kind):
    crew.askq.timing(long_wait_s=0.5, gate_patience_s=2)
    crew.worker()
    crew.check_answered(crew.submit(1))
    model.configure(fail=error(503)) if kind == "errors" else model.stop_listening()
    batch = crew.submit(20, timeout=1)
    assert "Waiting for the provider" in until(lambda: crew.batch(batch).message)
    until(lambda: "waiting" in crew.askq.started[0].output)
    model.configure(fail=None) if kind == "errors" else model.listen()
    crew.check_answered(batch)


def test_error_that_every_run_meets_pauses_the_batch_and_fails_no_row(crew, model):
    crew.worker()
    for reason, refusal in [
        ("quota", error(429, "Out of credit.", "insufficient_quota")),
        ("auth", error(401, "Wrong key.")),
        ("bad_request", error(404, "No such model.", "model_not_found")),
        ("bad_request", error(400, "Unsupported parameter.")),
    ]:
        model.reset()
        model.configure(fail=refusal)
        batch = crew.wait(crew.submit(50))
        assert (batch.status, batch.reason, batch.counts["queued"]) == ("paused", reason, 50)
        assert batch.message.split(": ")[1].split(".")[0] in refusal["body"]
        model.configure(fail=None)
        crew.do(crew.store.batches.resume(batch.id))
        crew.check_answered(batch.id)


def test_address_that_has_never_answered_pauses_the_batch(crew, model):
    model.stop_listening()
    crew.worker()
    batch = crew.wait(crew.submit(50))
    assert (batch.reason, batch.counts["queued"]) == ("unreachable", 50)


def test_error_that_one_run_meets_fails_that_run_alone(crew, model):
    crew.worker()
    model.script(standard_question(3), error(500, "Only this one."))
    model.script(standard_question(5), error(400, "And this."))
    batch = crew.wait(crew.submit(10))
    assert (batch.counts["succeeded"], batch.reasons) == (8, {"provider_error": 2})
    assert "Only this one." in crew.runs(batch.id)[3].error


def test_worker_with_a_stale_key_stands_down_alone_and_says_why(crew, model):
    model.configure(hold=True)
    crew.worker("--concurrency", 2)
    crew.askq.env["OPENAI_API_KEY"] = "sk-stale-0123456789"
    stale = crew.worker()
    batch = crew.submit(10)
    until(lambda: "stands down. The provider answered 401" in stale.output)
    model.configure(hold=False)
    crew.check_answered(batch)
    problems = [worker.problem for worker in crew.do(crew.store.fleet.workers())]
    (problem,) = filter(None, problems)
    assert ("401" in problem, "sk-stale" in problem, len(problems)) == (True, False, 2)
