import gc

import pytest

from askq.core.timing import TIMING
from askq.store.connection.scripts import scripts
from askq.store.store import Store
from tests.fleet_driver import Crew
from tests.model_server import ModelServer
from tests.stack import Askq, RedisServer

pytest.register_assert_rewrite("tests.invariants")

from tests.invariants import check_store  # noqa: E402


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Or the garbage collector would walk all that the tests import, again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def _model_server():
    with ModelServer(keep_requests=True) as server:
        yield server


@pytest.fixture
def model(_model_server):
    """The model server, as good as new."""
    _model_server.reset()
    return _model_server


@pytest.fixture
def timing(monkeypatch):
    """Sets intervals for this process's Python. For a command and its scripts, see Askq.timing."""
    scripts()  # They are made once, and other tests use them too.

    def set_to(**intervals):
        for name, seconds in intervals.items():
            monkeypatch.setattr(TIMING, name, seconds)

    return set_to


@pytest.fixture
def redis(tmp_path):
    """A Redis of the test's own. Afterwards, what it holds must add up."""
    with RedisServer(tmp_path / "redis") as server:
        yield server
        if server.process.poll() is None:
            check_store(server.client)


@pytest.fixture
async def store(redis):
    async with Store(redis.url, patience_s=30) as store:
        yield store


@pytest.fixture
def askq(tmp_path, model):
    """The commands, with a Redis of their own under the test's folder."""
    with Askq(tmp_path, warm=True, **model.env) as askq:
        yield askq


@pytest.fixture
def fleet(tmp_path, model, redis):
    """The commands, on the `redis` fixture."""
    with Askq(tmp_path, warm=True, **model.env, ASKQ_REDIS=redis.url) as askq:
        yield askq


@pytest.fixture
def crew(fleet, redis):
    with Crew(fleet, redis) as crew:
        yield crew
