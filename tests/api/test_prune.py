"""Pruning, through the service and its client."""

from askq.api import Client
from tests.model_server import standard_answer, standard_question


def test_a_pruned_run_keeps_its_answer_and_says_what_is_gone(service):
    with Client(service.url, service.token) as client:
        batch = client.wait(client.submit_batch([standard_question(2)]))
        assert client.prune(batch) == 1
        [run] = client.runs(batch)
        assert (run.answer, run.pruned) == (standard_answer(2), True)
        assert [step.kind for step in client.steps(run)] == ["end"]
    assert service.get(f"/api/runs/{run.id}/steps")["pruned"] == 5
