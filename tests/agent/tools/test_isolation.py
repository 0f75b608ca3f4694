import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from askq.agent import Agent, tool
from askq.agent.steps import Interruption
from askq.agent.tools import isolation
from askq.agent.tools.loading import load_tools
from tests.agent.support import results, resume, through, until
from tests.agent.tools import isolated_tools as tools
from tests.model_server import call, calls

AGENT = Agent(tools=[tools.pid, tools.plain_pid, tools.crash, tools.freeze, tools.consult])


@pytest.fixture(scope="module", autouse=True)
def _no_child_left():
    yield
    isolation.close_idle()


def running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


def freezing(file):
    return f"Call freeze {json.dumps({'file': str(file)})}"


async def test_calls_share_a_bounded_pool_of_other_processes(model, monkeypatch):
    monkeypatch.setattr(isolation, "MAX_PROCESSES", 1)
    model.script("Q", calls(*[call("pid")] * 5), "Done.")
    (pid,) = set(results(await AGENT.arun("Q")))
    assert int(pid) != os.getpid()


async def test_isolated_tool_has_its_context_and_its_errors():
    state = await AGENT.arun('Call consult {"n": 5}')
    assert (state.answer, state.sources) == ("Answer to: 2", ["a.md"])
    assert "raised ZeroDivisionError" in (await AGENT.arun('Call consult {"n": 0}')).answer
    assert "invalid arguments" in (await AGENT.arun("Call consult {}")).answer


def test_tools_that_share_a_name_are_not_mixed_up():
    assert [agent.run("Call which {}") for agent in (tools.first, tools.second)] == [
        "first",
        "second",
    ]


def test_tool_that_a_child_cannot_find_says_why():
    @tool(isolate=True)
    def plain_pid():
        return "local"

    said = Agent(tools=[plain_pid]).run("Call plain_pid {}")
    assert "cannot be isolated: it is not defined at the top level" in said


@pytest.mark.parametrize(("deaths", "isolated"), [(1, False), (2, True)])
async def test_call_that_two_workers_died_in_is_run_isolated(tmp_path, deaths, isolated):
    (file := tmp_path / "mine.py").write_text("import os\ndef pid(): return os.getpid()")
    agent = Agent(tools=load_tools(file))
    log = through(await agent.arun("Call pid {}"), "reply")
    log += [Interruption(cause="worker_lost", worker="w")] * deaths
    assert (int((await resume(agent, "Call pid {}", log)).answer) != os.getpid()) is isolated


def test_crash_is_a_tool_error():
    assert AGENT.run("Call crash {}") == "Error: the tool's process died (exit code 7)."


async def test_deadline_kills_a_frozen_tool_and_what_it_started(tmp_path):
    state = await Agent(tools=[tools.freeze], tool_timeout_s=1).arun(freezing(tmp_path / "pids"))
    assert state.answer == "Error: freeze timed out after 1 s."
    await until(lambda: not any(map(running, (tmp_path / "pids").read_text().split())))


async def test_frozen_tool_dies_with_a_parent_that_is_killed(tmp_path):
    (file := tmp_path / "pids").touch()
    code = "import sys, tests.agent.tools.isolated_tools as t;"
    code += " t.Agent(tools=[t.freeze]).run(sys.argv[1])"
    root = Path(__file__).parents[3]
    with subprocess.Popen([sys.executable, "-c", code, freezing(file)], cwd=root) as parent:
        try:
            await until(file.read_text)
            pids = file.read_text().split()
            assert all(map(running, pids))
        finally:
            parent.kill()
    await until(lambda: not any(map(running, pids)))


SCRIPT = """\
from askq.agent import Agent, tool

@tool(isolate=True)
def hello():
    return "Hello."

if {guard}:
    print(Agent(tools=[hello], price=(1, 1)).run("Call hello {{}}"))
"""


@pytest.mark.parametrize(
    ("guard", "said"),
    [("__name__ == '__main__'", "Hello."), ("True", 'under if __name__ == "__main__"')],
)
def test_script_is_never_run_again_by_its_tools_process(model, tmp_path, guard, said):
    (script := tmp_path / "script.py").write_text(SCRIPT.format(guard=guard))
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert (said in printed, model.stats().calls) == (True, 2)
