import asyncio
from pathlib import Path

import askq.agent
from askq.agent import Agent, Context, tool
from askq.agent.gate import OpenGate
from tests.agent.support import kinds_until_suspended, results, resume, steps_of, through
from tests.model_server import call, calls, error, say


@tool
async def translate(text: str, context: Context) -> str:
    return await context.ask(text)


async def fan_out(context: Context) -> list[str]:
    async with asyncio.TaskGroup() as group:
        asked = [group.create_task(context.ask("Part")) for _ in range(20)]
    return [task.result() for task in asked]


TRANSLATE = 'Call translate {"text": "Hallo"}'


def test_context_is_hidden_from_the_model_however_it_is_annotated():
    def echo(context: "askq.agent.Context"):
        return context.question

    assert tool(echo).parameters["properties"] == {}
    assert Agent(tools=[echo]).run("Call echo {}") == "Call echo {}"


async def test_tools_own_call_is_counted_but_is_no_iteration(model):
    state = await Agent(tools=[translate]).arun(TRANSLATE)
    stats = model.stats()
    assert (state.answer, state.iterations, stats.calls) == ("Answer to: Hallo", 2, 3)
    assert state.total_tokens == stats.input_tokens + stats.output_tokens


async def test_tools_own_failed_call_is_a_tool_error(model):
    model.script("Hallo", error(400, "No."))
    state = await Agent(tools=[translate]).arun(TRANSLATE)
    assert state.answer.startswith("Error: translate's model call failed.")


async def test_tools_own_slow_call_ends_at_the_tools_deadline(model):
    model.script("Hallo", say("Late.", delay_s=60))
    state = await Agent(tools=[translate], tool_timeout_s=0.05).arun(TRANSLATE)
    assert (state.status, steps_of(state, "tool")[0].failed) == ("succeeded", True)


async def test_calls_made_together_use_the_time_of_one(model):
    model.script("Part", say("Yes.", delay_s=0.1))
    state = await Agent(tools=[fan_out]).arun("Call fan_out {}")
    seconds = [reply.seconds for reply in steps_of(state, "reply") if reply.purpose == "tool"]
    assert state.answer.count("Yes.") == 20
    assert max(seconds) <= state.elapsed_s < sum(seconds)


async def test_time_at_the_gate_counts_toward_no_deadline():
    class Slow(OpenGate):
        bids = 0

        async def admit(self, bid):
            self.bids += 1
            await asyncio.sleep(1.1 * (self.bids == 2))
            return await super().admit(bid)

    agent = Agent(tools=[translate], timeout_s=1, tool_timeout_s=0.9)
    assert (await resume(agent, TRANSLATE, gate=Slow())).answer == "Answer to: Hallo"


async def test_suspension_passes_through_a_tool_and_leaves_its_call_open():
    assert await kinds_until_suspended(Agent(tools=[fan_out]), "Call fan_out {}") == ["reply"]


async def test_key_is_the_same_on_every_attempt_and_differs_between_calls(model):
    def key(context: Context):
        return context.key

    model.script("Q", calls(call("key"), call("key")), call("key"), "Done.")
    agent, gate = Agent(tools=[key]), OpenGate()
    first = await resume(agent, "Q", gate=gate)
    again = await resume(agent, "Q", through(first, "reply"), gate)
    assert len(set(results(first))) == 3
    assert results(again) == results(first)[:2]


async def test_sources_are_listed_once_each():
    def read(context: Context):
        context.sources += ["a.md", Path("b.md"), "a.md"]

    state = await Agent(tools=[read]).arun("Call read {}")
    assert state.sources == state.steps[-1].sources == ["a.md", "b.md"]


def test_outside_a_run_there_is_no_model_to_ask():
    assert "only works inside an agent" in translate.execute('{"text": "Hallo"}')
