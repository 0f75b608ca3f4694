import asyncio

import pytest
from hypothesis import HealthCheck, settings

from askq.agent import AgentState
from askq.agent.gate import OpenGate, Suspended
from askq.agent.loop import Loop
from askq.agent.models.request import Said
from askq.agent.steps import Reply, ToolCall, dump_step, load_step

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


async def resume(agent, question, steps=(), gate=None, settings=None):
    """Carry on as a worker does: from steps that have been stored and read back."""
    plan = agent.plan(settings)
    state = AgentState(plan.system, question, steps=[load_step(dump_step(step)) for step in steps])
    async with plan.model.provider.connected():
        return await Loop(plan, state, gate or OpenGate()).finish()


async def kinds_until_suspended(agent, question):
    """Those of the steps that are taken behind a gate which admits only the first call."""

    class Closing(OpenGate):
        async def admit(self, bid):
            if log:
                raise Suspended
            return await super().admit(bid)

    log = []
    with pytest.raises(Suspended):
        await resume(agent, question, gate=Closing(log.append))
    return [step.kind for step in log]


async def send(plan, **changes):
    """One try at the question "Q", with no gate and no loop."""
    request = plan.request([Said("user", "Q")])._replace(**changes)
    async with plan.model.provider.connected():
        return await plan.model.send(plan.model.encode(request))


def calling_late(name, agent):
    """A log that has a tool still to run, and a twentieth of a second left for it."""
    made = ToolCall(id="a", name=name, arguments="{}")
    return [Reply(calls=[made], elapsed_s=agent.timeout_s - 0.05)]


def steps_of(state, kind):
    return [step for step in state.steps if step.kind == kind]


def results(state):
    return [message["content"] for message in state.messages if message["role"] == "tool"]


def through(state, kind):
    """The log up to its first step of this kind."""
    return state.steps[: [step.kind for step in state.steps].index(kind) + 1]


def completion(message, finish="stop", **body):
    usage = {"prompt_tokens": 5, "completion_tokens": 5}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage, **body}


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)
