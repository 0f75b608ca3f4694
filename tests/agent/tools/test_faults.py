"""Which failures may be the tool's own, in this process and in a child."""

from contextlib import nullcontext

import pytest

from askq.agent import Context, Tool, ToolError, calculate, tool
from askq.agent.tools import isolation
from askq.agent.tools.tool import ToolFault
from tests.agent.tools import isolated_tools as tools


@pytest.fixture(scope="module", autouse=True)
def _no_child_left():
    yield
    isolation.close_idle()


def isolated(made, arguments, context):
    return isolation.call_isolated(made, arguments, context, nullcontext)


async def failure(call, made, arguments="{}"):
    with pytest.raises(ToolError) as caught:
        await call(made, arguments, Context("", "", None))
    return caught.value


@pytest.mark.parametrize("call", [Tool.call, isolated])
async def test_exception_is_a_fault_but_a_refused_input_is_not(call):
    fault = await failure(call, tools.find, '{"order": 0}')
    assert (type(fault), fault.kind) == (ToolFault, "ConnectionError")
    assert str(fault) == "find raised ConnectionError: db://app:[secret]@db is down"
    for arguments in ('{"order": 1}', '{"order": "one"}'):
        assert type(await failure(call, tools.find, arguments)) is ToolError


async def test_calculators_error_is_no_fault():
    assert type(await failure(Tool.call, calculate, '{"expression": "1/0"}')) is ToolError


async def test_child_that_dies_or_cannot_load_the_tool_is_a_fault(monkeypatch):
    def local(): ...

    assert (await failure(isolated, tool(local))).kind == "not_loaded"
    assert (await failure(isolated, tools.crash)).kind == "process_died"
    monkeypatch.setattr(isolation, "LOAD_TIMEOUT_S", 0)
    assert (await failure(isolated, tools.pid)).kind == "not_loaded"
