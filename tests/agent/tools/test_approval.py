"""The loop's side of an approval: which calls are asked about, and what a decision covers."""

import pytest

from askq.agent import Agent, AgentState, Tool, calculate, tool
from askq.agent.gate import OpenGate, Suspended
from askq.agent.loop import Loop
from askq.agent.outside import Outside
from askq.agent.steps import Decision, Reopened
from askq.workers.config import WorkerConfig
from askq.workers.served_agents import load_served_agents
from tests.agent.support import results, steps_of, through
from tests.model_server import call, calls, say


class Desk(Outside):
    """Drives one run as workers would, each attempt from the log alone."""

    def __init__(self, *more_tools):
        self.paid, self.asked, self.steps = [], {}, []

        @tool(approve=True)
        def pay(usd: int):
            self.paid.append(usd)
            return 100 // usd

        self.agent = Agent(tools=[pay, calculate, *more_tools])

    async def ask_approval(self, question, calls):
        self.asked = {id: each.arguments.replace(" ", "") for id, each in calls.items()}
        raise Suspended

    async def attempt(self):
        plan, self.asked = self.agent.plan(), {}
        state = AgentState(plan.system, "Q", steps=self.steps)
        async with plan.model.provider.connected():
            try:
                await Loop(plan, state, OpenGate(), self).finish()
            except Suspended:
                assert self.asked
        self.steps = state.steps
        return state

    def decide(self, id, verdict, note=""):
        self.steps.append(Decision(verdict=verdict, call=id, note=note))


def pay(usd):
    return call("pay", {"usd": usd})


async def test_other_calls_land_first_and_each_decision_covers_its_own_call(model):
    model.script("Q", calls(pay(1), call("calculate", {"expression": "2+2"}), pay(2)), say("Ok."))
    desk = Desk()
    assert [step.content for step in steps_of(await desk.attempt(), "tool")] == ["4"]
    assert [*desk.asked.values()] == ['{"usd":1}', '{"usd":2}']
    first, second = desk.asked
    desk.decide(first, "denied", "Too soon.")
    desk.decide(second, "approved")
    state = await desk.attempt()
    assert (state.answer, desk.paid, state.tool_errors) == ("Ok.", [2], 0)
    assert results(state)[0].endswith("not made. Their note: Too soon.")


async def test_the_same_call_later_is_asked_about_again(model):
    model.script("Q", pay(1), pay(1), say("Ok."))
    desk = Desk()
    await desk.attempt()
    desk.decide(first := next(iter(desk.asked)), "approved")
    await desk.attempt()
    assert desk.paid == [1]
    assert len(desk.asked) == 1
    assert first not in desk.asked


@pytest.mark.parametrize("how", ["before_tool_errors", "afresh"])
async def test_a_rewind_or_a_redo_asks_again(model, how):
    model.script("Q", pay(0), say("It failed."), pay(0))
    desk = Desk()
    await desk.attempt()
    desk.decide(*desk.asked, "approved")
    assert (await desk.attempt()).tool_errors == 1
    desk.steps.append(Reopened(**{how: True}))
    await desk.attempt()
    assert (desk.paid, [*desk.asked.values()]) == ([0], ['{"usd":0}'])


async def test_one_yes_is_one_call_even_if_its_worker_dies(model):
    model.script("Q", pay(1), say("Ok."))
    desk = Desk()
    await desk.attempt()
    desk.decide(*desk.asked, "approved")
    desk.steps = through(await desk.attempt(), "tool_started")
    assert "outcome is unknown" in results(await desk.attempt())[0]
    assert desk.paid == [1]


async def test_a_denial_holds_for_a_worker_that_would_not_have_asked(model):
    model.script("Q", pay(1), say("Ok."))
    desk = Desk()
    await desk.attempt()
    desk.decide(*desk.asked, "denied")
    desk.agent.tools[0].approve = False
    assert ((await desk.attempt()).answer, desk.paid) == ("Ok.", [])


@pytest.mark.parametrize("name", ["pay", "by_hand"])
async def test_invalid_arguments_bother_nobody(model, name):
    model.script("Q", call(name, {"usd": "plenty"}), say("Sorry."))
    schema = {"type": "object", "properties": {"usd": {"type": "integer"}}}
    state = await Desk(Tool("by_hand", "", schema, print, approve=True)).attempt()
    assert state.answer == "Sorry."
    assert results(state)[0].startswith(f"Error: invalid arguments for {name}: usd")


def test_an_agent_alone_refuses_the_call():
    desk = Desk()
    assert "nobody to ask" in desk.agent.run('Call pay {"usd": 1}')
    assert desk.paid == []


def test_the_operator_names_tools_that_exist_and_changes_only_the_workers_own():
    tools = load_served_agents(WorkerConfig(approve=["calculate"]))["default"].tools
    assert [each.approve for each in (*tools, calculate)] == [True, False, False]
    with pytest.raises(ValueError, match=r"'calc', but .* are: calculate, get_current_date"):
        load_served_agents(WorkerConfig(approve=["calculate,calc"]))
