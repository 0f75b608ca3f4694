"""Results and tool lists that the SDK's own server would not make unasked."""

import sys
from pathlib import Path

import pytest

from askq.agent import ToolError
from askq.agent.mcp import session
from askq.agent.tools.tool import ToolFault
from tests.agent.mcp.test_mcp import call, config, connected, refusal


def server(paging):
    script = str(Path(__file__).with_name("plain_server.py"))
    return {"command": sys.executable, "args": [script, paging]}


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
def test_list_that_goes_round_gives_each_tool_once(tmp_path, monkeypatch, paging, names):
    monkeypatch.setattr(session, "START_TIMEOUT_S", 10)
    with connected(tmp_path, server(paging)) as tools:
        assert list(tools) == names


def test_list_without_an_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "START_TIMEOUT_S", 10)
    assert "list of tools has no end" in refusal(config(tmp_path, s=server("endless")))
