"""Other tests lean on this server's strictness and its accounts, so those are tested too."""

import asyncio
import subprocess
import sys
from pathlib import Path

import aiohttp
import psutil
import pytest

from tests.model_server import Config, call, drop, error, standard_answer, standard_question
from tests.model_server.limits import Limits

USER = {"role": "user", "content": "Hi"}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "1"}
TOOLS = [{"type": "function", "function": {"name": "calculate"}}]


def calling(id="a", name="f", arguments="{}"):
    function = {"name": name, "arguments": arguments}
    return {
        "role": "assistant",
        "tool_calls": [{"id": id, "type": "function", "function": function}],
    }


async def post(model, *messages, path="/chat/completions", key=Config.key, **body):
    body = {"model": "m", "input" if path == "/responses" else "messages": messages, **body}
    headers = {"Authorization": f"Bearer {key}"}
    async with aiohttp.request("POST", model.url + path, json=body, headers=headers) as response:
        return response.status, await response.json()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


async def test_standard_work_is_three_calls_built_on_the_real_results(model):
    messages = [{"role": "user", "content": [{"type": "text", "text": standard_question(3)}]}]
    for expression, result in [("3 + 17", "20"), ("20 * 3", "60")]:
        _, body = await post(model, *messages, tools=TOOLS)
        messages.append(body["choices"][0]["message"])
        (made,) = messages[-1]["tool_calls"]
        assert expression in made["function"]["arguments"]
        messages.append({"role": "tool", "tool_call_id": made["id"], "content": result})
    _, body = await post(model, *messages, tools=TOOLS, max_tokens=4)
    assert body["choices"][0]["message"]["content"] == standard_answer(3)
    assert [(e.turn, e.output_tokens) for e in model.ledger()] == [(0, 10), (1, 10), (2, 4)]


@pytest.mark.parametrize(
    "history",
    [
        [calling()],
        [calling(), USER],
        [RESULT],
        [calling(id=""), RESULT | {"tool_call_id": ""}],
        [calling(arguments={}), RESULT],
        [calling(arguments='{"a'), RESULT],
        [calling(name="a.b"), RESULT],
        [{"role": "assistant", "content": ""}, USER],
    ],
)
async def test_malformed_history_is_refused(model, history):
    assert (await post(model, USER, calling(), RESULT))[0] == 200
    assert (await post(model, USER, *history))[0] == 400


async def test_reasoning_must_come_back_on_both_apis(model):
    model.script("Hi", call("f", id="a", reasoning="Hm."))
    await post(model, USER, tools=TOOLS)
    assert (await post(model, USER, calling(), RESULT))[0] == 400
    assert (await post(model, USER, calling() | {"reasoning_content": "Hm."}, RESULT))[0] == 200

    _, body = await post(model, USER, path="/responses", tools=[{"name": "f"}])
    thought, made = body["output"]
    result = {"type": "function_call_output", "call_id": "a", "output": "1"}
    assert (await post(model, USER, made, result, path="/responses"))[0] == 400
    assert (await post(model, USER, thought, USER, path="/responses"))[0] == 400
    assert (await post(model, USER, thought, made, result, path="/responses"))[0] == 200


async def test_refusals_are_listed_but_not_billed(model):
    await post(model, USER, key="wrong")
    for config in [{"fail": error(503)}, {"fail": None, "fail_rate": 1}, {"models": ["other"]}]:
        model.configure(**config)
        await post(model, USER)
    assert [entry.status for entry in model.ledger()] == [401, 503, 500, 404]
    assert model.stats()[:2] == (0, 4)
    assert model.stats().input_tokens == 0


async def test_held_call_is_billed_even_if_its_client_leaves(model):
    model.configure(hold=True)
    leaving, staying = (asyncio.create_task(post(model, USER)) for _ in range(2))
    await until(lambda: model.stats().in_flight == 2)
    leaving.cancel()
    await until(lambda: model.stats().in_flight == 1)
    model.configure(hold=False)
    assert (await staying)[0] == 200
    assert model.stats().output_tokens == 20


async def test_outage_refuses_connections_and_keeps_the_ledger(model):
    model.script("Hi", drop(), "Back.")
    with pytest.raises(aiohttp.ClientError):
        await post(model, USER)
    model.stop_listening()
    with pytest.raises(aiohttp.ClientConnectorError):
        await post(model, USER)
    model.listen()
    assert (await post(model, USER))[0] == 200
    assert len(model.ledger()) == 2


def test_limits_hold_in_every_second_and_refusals_count():
    limits, config = Limits(), Config(rpm=180, tpm=6000)

    def passes(tokens, now):
        return not limits.charge(config, tokens, now)[0]

    assert [passes(tokens, 1.5) for tokens in (60, 60, 40, 0)] == [True, False, True, False]
    assert [passes(250, 2.0), passes(90, 3.0), passes(90, 4.0)] == [True, False, False]
    assert [passes(6001, 5.0), passes(90, 6.0)] == [False, True]


async def test_server_dies_with_its_parent():
    code = "import tests.model_server as m; s = m.ModelServer().__enter__(); print(s.pid); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-uc", code], cwd=root, **pipes) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def gone():
        try:
            return server.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(gone)
    assert gone()
