"""A worker seldom collects cycles, so a run must leave none."""

import gc
import weakref

from askq.agent import Agent
from askq.agent.tools.builtin import calculate
from tests.model_server import standard_question


async def test_run_that_has_used_tools_is_freed_at_once(model):
    gc.disable()
    try:
        state = await Agent(tools=[calculate]).arun(standard_question(1))
        assert (state.status, state.iterations) == ("succeeded", 3)
        left = weakref.ref(state)
        del state
        assert left() is None
    finally:
        gc.enable()
