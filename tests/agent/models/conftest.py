import pytest

from askq.agent import Agent, calculate, get_current_date
from askq.agent.models import provider


@pytest.fixture(autouse=True)
def _unknown_provider():
    """What one test's server has taught askq must not reach the next."""
    yield
    provider.known.clear()


@pytest.fixture
def answer(model):
    async def run(*replies, **options):
        model.script("Q", *replies)
        return await Agent(tools=[calculate, get_current_date], **options).arun("Q")

    return run
