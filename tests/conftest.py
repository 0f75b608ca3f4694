import pytest

from tests.model_server import ModelServer


@pytest.fixture(scope="session")
def _model_server():
    with ModelServer(keep_requests=True) as server:
        yield server


@pytest.fixture
def model(_model_server):
    """The model server, as good as new."""
    _model_server.reset()
    return _model_server
