import asyncio
import subprocess
import sys

import pytest

from askq.agent import Agent, ConversationalAgent, calculate
from askq.agent.steps import Reply
from tests.agent.support import calling_late, results, resume, steps_of, until
from tests.model_server import call, error, say, standard_answer, standard_question

QUESTION = standard_question(1)


async def hang():
    await asyncio.Event().wait()


async def test_loop_runs_tools_until_a_reply_asks_for_none(model, api):
    state = await Agent("m", "Be brief.", [calculate], api=api).arun(QUESTION)
    assert (state.status, state.answer, state.error) == ("succeeded", standard_answer(1), None)
    assert (state.finished, state.iterations) == (True, 3)
    assert state.total_tokens == sum(e.input_tokens + e.output_tokens for e in model.ledger())
    roles = [message["role"] for message in state.messages]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert set(state.messages[-1]) == {"role", "content"}


async def test_one_agent_answers_many_questions_at_once(model):
    model.configure(hold=True)
    agent = Agent(tools=[calculate])
    runs = asyncio.gather(*(agent.arun(standard_question(i)) for i in range(150)))
    await until(lambda: model.stats().in_flight == 150)
    model.configure(hold=False)
    assert [state.answer for state in await runs] == [standard_answer(i) for i in range(150)]


async def test_run_works_where_a_loop_is_running_as_in_a_notebook():
    assert Agent(tools=[calculate]).run(QUESTION) == standard_answer(1)


def test_run_is_silent_unless_verbose_and_then_prints_no_control_codes(model, capsys):
    model.script("Q", call("calculate", {"expression": "6*7"}), "\x1b[2J42")
    agent = Agent(tools=[calculate])
    agent.run(QUESTION)
    assert capsys.readouterr().out == ""
    agent.run("Q", verbose=True)
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("Iteration 2", "calculate -> 42", r"\x1b[2J42"))


def test_a_calls_arguments_are_shown_as_they_read(model, capsys):
    model.script("Q", call("calculate", r'{"fee": "\u00a35 \\u00a3 \u202e", "v": 1.10}'), "No.")
    Agent(tools=[calculate]).run("Q", verbose=True)
    assert r'calculate({"fee": "£5 \\u00a3 \u202e", "v": 1.10})' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("limit", "reason", "iterations"),
    [({"max_iterations": 2}, "max_iterations", 2), ({"max_tokens_per_run": 1}, "token_budget", 1)],
)
async def test_limit_ends_in_one_counted_summary_without_tools(
    model, api, limit, reason, iterations
):
    state = await Agent(tools=[calculate], api=api, **limit).arun("Loop 9 times")
    assert (state.status, state.iterations) == ("stopped", iterations)
    assert str(state) == f"[{reason}] Summary of: Loop 9 times"
    last = model.requests()[-1]
    assert "tools" not in last
    stats = model.stats()
    assert stats.calls == iterations + 1
    assert state.total_tokens == stats.input_tokens + stats.output_tokens


def test_answer_in_the_last_iteration_succeeds():
    assert Agent(tools=[calculate], max_iterations=3).run(QUESTION) == standard_answer(1)


@pytest.mark.parametrize(
    "summary", [error(400), say(""), say("", refusal="No."), say('<tool_call>{"name": "x"}')]
)
def test_stop_without_a_usable_summary_says_that_there_is_no_partial_result(model, summary):
    model.script("Q", call("calculate", {"expression": "1"}), summary)
    said = Agent(tools=[calculate], max_iterations=1).run("Q")
    assert said.startswith("[max_iterations] There is no partial result.")


def test_summary_keeps_to_a_lower_output_limit_and_drops_tool_parameters(model):
    params = {"tool_choice": "auto", "temperature": 0}
    agent = Agent(tools=[calculate], max_iterations=1, max_output_tokens=50, params=params)
    assert "Summary of" in agent.run(QUESTION)
    assert (model.requests()[-1]["max_tokens"], model.requests()[-1]["temperature"]) == (50, 0)


async def test_timeout_interrupts_a_model_call(model):
    model.configure(hold=True)
    state = await Agent(timeout_s=0.1).arun("Q")
    assert str(state).startswith("[timeout] There is no partial result.")
    assert state.elapsed_s == 0.1


async def test_call_that_used_all_the_time_is_not_tried_again(model):
    model.configure(hold=True)
    assert (await Agent(timeout_s=0.2).arun("Q")).reason == "timeout"
    assert model.stats().calls <= 1


@pytest.mark.parametrize(
    ("schema", "reply", "outcome"),
    [
        (None, say("Late."), "Late."),
        ("n: int", call("final_answer", {"n": 1}), '{"n":1}'),
        (None, call("calculate", {"expression": "1"}), "[timeout]Summaryof:Q"),
    ],
    ids=["answer", "typed answer", "tool call"],
)
async def test_timeout_that_nobody_set_ends_the_run_after_the_call(model, schema, reply, outcome):
    model.script("Q", reply | {"delay_s": 0.2})
    agent = Agent(tools=[calculate], schema=schema)
    nearly_out = [Reply(purpose="probe", elapsed_s=agent.timeout_s - 0.05)]
    state = await resume(agent, "Q", nearly_out)
    assert (str(state).replace(" ", ""), state.iterations) == (outcome, 1)


async def test_timeout_interrupts_a_tool_and_closes_its_call_for_the_summary(api):
    agent = Agent(tools=[hang], api=api)
    state = await resume(agent, "Call hang {}", calling_late("hang", agent))
    assert str(state) == "[timeout] Summary of: Call hang {}"
    assert results(state) == ["Error: stopped before this call finished."]


async def test_cancelled_run_hangs_up(model):
    model.configure(hold=True)
    run = asyncio.create_task(Agent().arun("Q"))
    await until(lambda: model.stats().in_flight)
    run.cancel()
    await until(lambda: not model.stats().in_flight)
    with pytest.raises(asyncio.CancelledError):
        await run


async def test_empty_question_fails_without_a_call(model):
    assert (await Agent().arun(" \n")).reason == "empty_question"
    assert model.ledger() == []


def test_question_that_is_not_unicode_is_still_answered():
    assert Agent().run("caf\udce9") == "Answer to: caf?"


def test_only_what_the_user_set_is_sent(model):
    Agent().run("Q")
    Agent(params={"temperature": 0.2, "reasoning_effort": "none"}).run("Q")
    plain, tuned = model.requests()
    assert set(plain) == {"model", "messages"}
    assert tuned == plain | {"temperature": 0.2, "reasoning_effort": "none"}


async def test_cost_is_of_the_model_that_answered_and_unknown_is_not_zero(model):
    model.script("Routed", say("Yes.", model="gpt-4o"))
    routed = await Agent("router").arun("Routed")
    (reply,) = steps_of(routed, "reply")
    assert reply.model == "gpt-4o"
    assert routed.cost_usd == pytest.approx((reply.input_tokens * 2.5 + 10 * 10) / 1e6)
    assert (await Agent("home-made").arun("Q")).cost_usd is None
    assert (await Agent("home-made", price=(0, 1e6)).arun("Q")).cost_usd == 10


def test_conversation_sends_its_last_20_turns(model, api):
    agent = ConversationalAgent(system_prompt="", api=api)
    for i in range(23):
        assert agent.chat(f"Q{i}") == f"Answer to: Q{i}"
    last = model.requests()[-1]
    turns = [text for i in range(2, 22) for text in (f"Q{i}", f"Answer to: Q{i}")]
    assert [sent["content"] for sent in last.get("messages") or last["input"]] == [*turns, "Q22"]


def test_conversation_forgets_a_turn_that_had_no_answer(model):
    model.script("Bad", error(400))
    agent = ConversationalAgent()
    assert agent.chat("Bad").startswith("[provider_error]")
    assert agent.history == []


def test_importing_the_agent_imports_no_heavy_library(tmp_path):
    code = "import sys, askq.agent; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    heavy = {"openai", "aiohttp", "redis", "celery", "genai_prices", "jsonschema"}
    assert not heavy.intersection(imported.split())
