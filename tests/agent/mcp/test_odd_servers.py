"""Results and tool lists that the SDK's own server would not make unasked."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from askq.agent import ToolError
from askq.agent.tools.tool import ToolFault
from tests import model_server
from tests.agent.mcp.test_mcp import call, config, connected, refusal
from tests.stack import until


def server(*words):
    script = str(Path(__file__).with_name("plain_server.py"))
    return {"command": sys.executable, "args": [script, *words]}


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    with connected(tmp_path_factory.mktemp("mcp"), server("honest")) as tools:
        yield tools["t0"]


@pytest.mark.parametrize(
    ("texts", "data", "said"),
    [
        (["Found 1 order."], {"orders": [7]}, 'Found 1 order.\n{"orders":[7]}'),
        (['{"b": 2, "a": 1}'], {"a": 1, "b": 2}, '{"b": 2, "a": 1}'),
        (["Found.", '{"a": 1}'], {"a": 1}, 'Found.\n{"a": 1}'),
        (["5"], {"result": "5"}, "5"),
        (["a", "2"], {"result": ["a", 2]}, "a\n2"),
        (["Done."], {"result": 5}, 'Done.\n{"result":5}'),
        ([], {"result": []}, '{"result":[]}'),
    ],
)
def test_structured_content_is_kept_but_not_doubled(echo, texts, data, said):
    content = [{"type": "text", "text": text} for text in texts]
    assert call(echo, result={"content": content, "structuredContent": data}) == said


@pytest.mark.parametrize(("code", "kind"), [(-32602, ToolError), (-32603, ToolFault)])
async def test_protocol_error_is_a_fault_unless_it_blames_the_arguments(echo, code, kind):
    with pytest.raises(ToolError, match=r"app:\[secret\]@db") as caught:
        await echo(error={"code": code, "message": "postgres://app:hunter2@db"})
    assert type(caught.value) is kind


@pytest.mark.parametrize(
    ("paging", "names"), [("honest", ["t0", "t2"]), ("stuck", ["t0"]), ("circle", ["t0", "t1"])]
)
def test_list_that_goes_round_gives_each_tool_once(tmp_path, paging, names):
    with connected(tmp_path, server(paging)) as tools:
        assert list(tools) == names


def test_list_without_an_end_is_refused(tmp_path):
    assert "list of tools has no end" in refusal(config(tmp_path, s=server("endless")))


def result(text):
    return {"result": {"content": [{"type": "text", "text": text}]}}


def sizes_of_open_files():
    for number in Path("/dev/fd").iterdir():
        with suppress(OSError):
            yield os.fstat(int(number.name)).st_size


def test_a_noisy_server_neither_blocks_nor_fills_a_file(tmp_path):
    with connected(tmp_path, server("honest")) as tools:
        assert call(tools["t0"], noise=1_000_000, **result("Done.")) == "Done."
        assert max(sizes_of_open_files()) < 7_000_000


def asking(askq, model, rows, *arguments, words=()):
    """Each row's model makes these calls, one after the other, and then answers."""
    for row in range(rows):
        model.script(f"Q{row}", *(model_server.call("s_t0", each) for each in arguments), "Done.")
    file = askq.questions([f"Q{row}" for row in range(rows)])
    return "run", file, "--mcp", config(askq.folder, s=server("honest", *words))


@pytest.mark.parametrize("words", [(), ("safe",)], ids=["once", "read-only"])
def test_the_model_sees_bad_input_and_corrects_it(askq, model, words):
    complaints = [{"complaint": 0}, {"complaint": 1}]
    askq(*asking(askq, model, 30, *complaints, result("Found."), words=words))
    assert {(row["answer"], row["tool_errors"]) for row in askq.rows()} == {("Done.", "2")}


def test_an_outage_is_suspected_when_corrected_calls_fail_too(askq, model):
    tries = [{"complaint": 0, "form": form} for form in (1, 2)]
    command = askq.start(*asking(askq, model, 5, *tries, words=["safe"]))
    until(lambda: "Waiting for a tool" in command.output)
    assert model.stats().calls == 10
