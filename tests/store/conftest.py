import pytest

from askq.store.store import Store
from tests.invariants import check_store
from tests.stack import RedisServer
from tests.store.calls import Calls
from tests.store.scripted import Bench


@pytest.fixture(scope="session")
def script_redis(tmp_path_factory):
    settings = {"appendonly": "no", "busy-reply-threshold": 2000}
    with RedisServer(tmp_path_factory.mktemp("scripts"), **settings) as server:
        yield server


@pytest.fixture
async def bench(script_redis):
    script_redis.client.flushall()
    async with Store(script_redis.url) as store:
        yield Bench(store, script_redis.client)
    check_store(script_redis.client)


@pytest.fixture
def calls(bench):
    return Calls(bench)
