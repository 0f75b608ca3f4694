import pytest

from askq.agent import Agent, calculate
from askq.agent.models import provider
from askq.workers.waves import following, work
from tests.store.conftest import bench, script_redis  # noqa: F401
from tests.waves.rig import Rig


@pytest.fixture
async def rig(bench, model, monkeypatch):  # noqa: F811
    monkeypatch.setattr(following, "QUICKEST_POLL_S", 0)
    monkeypatch.setattr(following, "SLOWEST_POLL_S", 0)
    monkeypatch.setattr(following, "LIST_LAG_S", 0.1)
    monkeypatch.setattr(work, "FIRST_SETBACK_S", 0.001)
    provider.known.clear()
    agent = Agent(tools=[calculate], base_url=model.url, api_key=model.config.key)
    async with agent.plan().model.provider.connected():
        yield Rig(bench, model, await bench.worker(slots=1000), {"default": agent})
    provider.known.clear()
