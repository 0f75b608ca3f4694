import pytest

from askq.agent import Agent, calculate
from askq.agent.models import provider
from tests.store.conftest import bench, script_redis  # noqa: F401
from tests.waves.rig import Rig


@pytest.fixture
async def rig(bench, model, timing):  # noqa: F811
    timing(wave_poll_s=0, slowest_wave_poll_s=0, wave_list_lag_s=0.1, wave_setback_s=0.001)
    provider.known.clear()
    agent = Agent(tools=[calculate], base_url=model.url, api_key=model.config.key)
    async with agent.plan().model.provider.connected():
        yield Rig(bench, model, await bench.worker(slots=1000), {"default": agent})
    provider.known.clear()
