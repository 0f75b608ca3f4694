import asyncio
import sys
import threading
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel

from askq.agent import Agent, Tool, ToolError, get_current_date, tool
from askq.agent.tools import threads
from askq.agent.tools.signatures import MAX_RESULT_CHARS
from tests.agent.support import results, steps_of, until
from tests.model_server import call, calls


class Place(BaseModel):
    city: str


@tool
def weather(place: Place, days: int = 1, unit: Literal["C", "F"] = "C") -> dict:
    """Forecast the weather.

    Args:
        days: How far ahead.
    """
    return {"city": place.city, "days": days, "on": date(2026, 1, 2)}


async def outcome(fn, **options):
    """What the model reads after calling `fn`, in a run that must go on to succeed."""
    made = fn if isinstance(fn, Tool) else tool(fn)
    state = await Agent(tools=[made], **options).arun(f"Call {made.name} {{}}")
    assert state.status == "succeeded"
    return results(state)[0]


def test_tool_made_by_hand_has_a_schema_and_executes():
    parameters = {"type": "object", "properties": {"a": {"type": "number"}}}
    double = Tool("double", "Doubles.", parameters, lambda a: a * 2)
    function = {"name": "double", "description": "Doubles.", "parameters": parameters}
    assert double.to_openai_schema() == {"type": "function", "function": function}
    assert double.execute('{"a": 4}') == "8"
    assert all(double.execute(bad).startswith("Error: ") for bad in ("{", "[4]", "", '{"b": 1}'))


def test_schema_comes_from_the_signature_and_the_docstring():
    assert weather.description == "Forecast the weather."
    assert weather.parameters["required"] == ["place"]
    properties = weather.parameters["properties"]
    assert properties["days"] == {"type": "integer", "default": 1, "description": "How far ahead."}
    assert properties["unit"]["enum"] == ["C", "F"]


def test_arguments_are_converted_and_results_become_json():
    said = weather.execute('{"place": {"city": "Zürich"}, "days": "3"}')
    assert said == '{"city":"Zürich","days":3,"on":"2026-01-02"}'
    assert weather(Place(city="Oslo"))["city"] == "Oslo"


def test_bad_arguments_are_each_named():
    said = weather.execute('{"days": "many", "colour": 1}')
    assert all(part in said for part in ("Error: invalid", "place: ", "days: ", "colour: "))


def test_parameters_may_have_names_that_pydantic_keeps_for_itself():
    @tool
    async def join(json: str, schema: str, model_config: str, _hidden="!"):
        return json + schema + model_config + _hidden

    assert join.execute('{"json": "a", "schema": "b", "model_config": 3}') == "ab3!"


def test_parameters_without_a_name_are_ignored():
    @tool
    def find(order: int, *args, full: bool = False, **kwargs):
        return [order, args, kwargs]

    assert list(find.parameters["properties"]) == ["order", "full"]
    assert find.execute('{"order": 1}') == "[1,[],{}]"


def test_current_date_is_today():
    before, said, after = date.today(), get_current_date.execute(""), date.today()
    assert before <= date.fromisoformat(said[:10]) <= after


async def test_unknown_tool_lists_the_real_ones():
    state = await Agent(tools=[weather]).arun("Call wether {}")
    assert state.answer == "Error: unknown tool wether. The tools are: weather."


@pytest.mark.parametrize(
    "kind", [KeyError, TimeoutError, SystemExit, StopIteration, asyncio.CancelledError]
)
async def test_whatever_a_tool_raises_becomes_its_result(kind):
    def plain():
        raise kind("boom")

    async def awaited():
        raise kind("boom")

    for fn in (plain, awaited):
        assert (await outcome(fn)).startswith(f"Error: {fn.__name__} raised ")


async def test_tool_error_is_passed_on_word_for_word():
    def find():
        raise ToolError("no such order.")

    assert await outcome(find) == "Error: no such order."


async def test_failed_task_group_is_a_tool_error():
    async def fail():
        raise KeyError("inner")

    async def fan_out():
        async with asyncio.TaskGroup() as group:
            group.create_task(fail())

    assert await outcome(fan_out) == "Error: fan_out raised KeyError: 'inner'"


@pytest.mark.parametrize("on_cancel", [sys.exit, lambda: 1 / 0, lambda: "swallowed"])
async def test_tool_can_hide_neither_its_deadline_nor_a_cancellation(on_cancel):
    started = asyncio.Event()

    async def stubborn():
        try:
            started.set()
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return on_cancel()

    run = asyncio.create_task(outcome(stubborn))
    await started.wait()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert await outcome(stubborn, tool_timeout_s=0.02) == "Error: stubborn timed out after 0.02 s."


async def test_hung_thread_is_abandoned_at_its_deadline_and_counted():
    release, before = threading.Event(), set(threads.abandoned)

    @tool(timeout_s=0.2)
    def stuck():
        release.wait()

    assert await outcome(stuck) == stuck.execute("") == "Error: stuck timed out after 0.2 s."
    assert threads.abandoned - before
    release.set()
    await until(lambda: threads.abandoned <= before)


async def test_plain_generator_runs_off_the_event_loop():
    def names():
        yield threading.current_thread().name

    assert await outcome(names) == '["askq-tool"]'


async def test_calls_of_one_reply_run_together_and_keep_their_order(model):
    threads_met, tasks_met = threading.Barrier(2, timeout=30), asyncio.Barrier(2)

    def plain(n: int):
        threads_met.wait()
        return n

    async def awaited(n: int):
        await tasks_met.wait()
        return n

    names = ["plain", "awaited", "plain", "awaited"]
    model.script("Q", calls(*(call(name, {"n": n}) for n, name in enumerate(names))), "Done.")
    assert results(await Agent(tools=[plain, awaited]).arun("Q")) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("fails", [False, True])
async def test_huge_result_is_cut_before_it_is_stored(fails):
    def dump():
        if fails:
            raise ValueError("x" * 10**7)
        return "\udc80" + "x" * 10**7

    (result,) = steps_of(await Agent(tools=[dump]).arun("Call dump {}"), "tool")
    assert len(result.content) < MAX_RESULT_CHARS + 100
    assert "[truncated: 9,98" in result.content
