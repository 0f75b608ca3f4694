import pytest

from tests.api.serving import serve
from tests.stack import Askq, RedisServer, until


@pytest.fixture(scope="package")
def _service(tmp_path_factory, _model_server):
    folder = tmp_path_factory.mktemp("service")
    with (
        RedisServer(folder / "redis") as redis,
        Askq(folder, warm=True, **_model_server.env, ASKQ_REDIS=redis.url) as askq,
    ):
        worker = askq.start("worker")
        with serve(askq, "--max-body-mb", 8, "--flower-url", "http://0.0.0.0:5555") as service:
            until(lambda: "Ready for" in worker.output)
            service.redis = redis
            yield service
            assert "Traceback" not in service.command.output + worker.output


@pytest.fixture
def service(_service, model):
    """A service with one worker and no batch. Tests share it, so none may break its parts."""
    yield _service
    while batches := _service.get("/api/batches")["items"]:
        for batch in batches:
            _service.call("DELETE", f"/api/batches/{batch['id']}", 204)
    for each in _service.get("/api/documents")["items"]:
        _service.call("DELETE", f"/api/documents/{each['id']}", 204)
    for gate in _service.redis.client.keys("askq:gate:*"):
        _service.redis.client.delete(gate)
