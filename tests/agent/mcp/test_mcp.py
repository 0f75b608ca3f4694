import asyncio
import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import psutil
import pytest

from askq.agent import mcp_tools
from askq.agent.tools.tool import ToolFault

SERVER = str(Path(__file__).with_name("server.py"))
TOKEN = "a-secret-token"
STDIO = {"command": sys.executable, "args": [SERVER, "stdio"], "env": {"TOKEN": TOKEN}}


def config(folder, **servers):
    path = folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


@contextmanager
def connected(folder, server):
    with mcp_tools(config(folder, s=server)) as tools:
        yield {tool.name.removeprefix("s_"): tool for tool in tools}


def call(tool, **arguments):
    return tool.execute(json.dumps(arguments, default=str))


def refusal(path):
    with pytest.raises(ValueError) as caught, mcp_tools(path):
        pass
    return str(caught.value)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def http_server(kind, listener):
    command = [sys.executable, SERVER, kind, str(listener.fileno())]
    with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
        try:
            url = (
                f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if kind == 'sse' else 'mcp'}"
            )
            headers = {"Authorization": f"Bearer {TOKEN}"}
            yield {"type": "sse" if kind == "sse" else "http", "url": url, "headers": headers}
        finally:
            process.kill()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


@pytest.fixture(scope="module")
def http():
    with socket.create_server(("127.0.0.1", 0)) as listening, http_server("http", listening) as it:
        yield it


@pytest.fixture(scope="module", params=["stdio", "http"])
def tools(request, tmp_path_factory):
    server = STDIO if request.param == "stdio" else request.getfixturevalue("http")
    with connected(tmp_path_factory.mktemp("mcp"), server) as found:
        yield found


def test_a_tool_keeps_its_description_and_schema_and_works_from_any_loop(tools):
    add = tools["add"]
    assert (add.description, add.parameters["required"]) == ("Add two numbers.", ["a", "b"])
    assert [call(add, a=2, b=b) for b in (3, 4)] == ["5", "6"]
    assert call(add, a="two").startswith("Error: ")


def test_only_a_tool_that_is_said_to_be_harmless_is_run_again_after_a_crash(tools):
    assert [name for name, tool in tools.items() if not tool.once] == ["add"]
    assert all(tool.builtin for tool in tools.values())


def test_names_are_made_legal_and_unique_and_reach_their_own_tool(tools):
    mapped = ["a_b", "a_b_2", "x" * 62, "x" * 56 + "_2"]
    assert [call(tools[name]) for name in mapped] == ["a.b", "a/b", "x" * 70 + "1", "x" * 70 + "2"]


def test_what_is_not_text_is_marked_as_left_out(tools):
    assert call(tools["picture"]) == "A cat:\n[image left out: only text can be shown]"


async def test_calls_run_at_once_on_one_shared_server(tools):
    assert len(set(await asyncio.gather(*(tools["meet"]() for _ in range(20))))) == 1


async def test_a_call_that_is_given_up_is_cancelled_at_the_server(tools, tmp_path):
    pid = await tools["pid"]()
    hanging = asyncio.create_task(tools["hang"](folder=str(tmp_path)))
    await asyncio.to_thread(wait_until, (tmp_path / "started").exists)
    hanging.cancel()
    await asyncio.to_thread(wait_until, (tmp_path / "cancelled").exists)
    assert await tools["pid"]() == pid


def test_a_call_has_a_deadline(tools, tmp_path):
    assert "timed out" in call(replace(tools["hang"], timeout_s=0.1), folder=tmp_path)


async def test_an_error_result_may_be_an_outage(tools):
    with pytest.raises(ToolFault) as caught:
        await tools["complain"]()
    assert caught.value.kind == "mcp_error"


def test_a_secret_is_kept_out_of_a_tools_error(tools):
    assert call(tools["complain"]).endswith("[secret] has expired")


def test_a_stdio_server_gets_its_own_variables_and_none_of_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-provider-key")
    monkeypatch.setenv("MINE", "passed-on")
    with connected(tmp_path, STDIO | {"env": {"A": "${MINE}", "B": "${UNSET:-default}"}}) as tools:
        seen, pid = call(tools["environment"]), int(call(tools["pid"]))
    assert "'A': 'passed-on'" in seen and "'B': 'default'" in seen
    assert "sk-the-provider-key" not in seen and "MINE" not in seen
    assert is_gone(pid)
    assert "had ended" in call(tools["pid"])


def test_a_stdio_server_that_dies_is_started_again_and_no_call_is_repeated(tmp_path):
    with connected(tmp_path, STDIO) as tools:
        with pytest.raises(ToolFault, match="outcome of this call is unknown"):
            asyncio.run(tools["die"](log=str(tmp_path / "log")))
        assert call(tools["add"], a=1, b=1) == "2"
    assert (tmp_path / "log").read_text() == "called\n"


@pytest.mark.parametrize("kind", ["sessions", "sse"])
def test_an_http_server_that_is_restarted_is_reconnected(kind, listener, tmp_path):
    with ExitStack() as servers:
        server = servers.enter_context(http_server(kind, listener))
        with connected(tmp_path, server) as tools:
            first = call(tools["pid"])
            servers.close()
            servers.enter_context(http_server(kind, listener))
            wait_until(lambda: call(tools["add"], a=1, b=1) == "2")
            assert call(tools["pid"]) != first


def test_a_frozen_stdio_server_does_not_outlive_a_killed_worker(tmp_path):
    code = (
        "import sys; from askq.agent import mcp_tools\n"
        "with mcp_tools('mcp.json') as tools:\n"
        "    named = {tool.name: tool for tool in tools}\n"
        "    print(named['s_pid'].execute(''), flush=True)\n"
        "    named['s_freeze'].execute(sys.argv[1])"
    )
    config(tmp_path, s=STDIO)
    command = [sys.executable, "-c", code, '{"folder": "."}']
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as worker:
        try:
            pid = int(worker.stdout.readline())
            wait_until((tmp_path / "started").exists)
        finally:
            worker.kill()
    wait_until(lambda: is_gone(pid))


def test_a_server_that_will_not_start_is_named_with_its_last_words_but_no_secret(tmp_path):
    crash = STDIO | {"args": ["-c", "import os; exit('bad token ' + os.environ['TOKEN'])"]}
    message = refusal(config(tmp_path, broken=crash))
    assert "'broken' did not start" in message and "bad token [secret]" in message
    assert "Cannot run no-such-program" in refusal(
        config(tmp_path, s={"command": "no-such-program"})
    )


def test_a_server_that_never_answers_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr("askq.agent.tools.mcp.connection.START_TIMEOUT_S", 0.2)
    silent = {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}
    assert "no answer in 0.2 s" in refusal(config(tmp_path, s=silent))


def test_a_wrong_token_is_reported_as_such(http, tmp_path):
    message = refusal(config(tmp_path, s=http | {"headers": {"Authorization": "Bearer mistaken"}}))
    assert "HTTP 401" in message and "mistaken" not in message


@pytest.mark.parametrize("kind", ["http", "sse"])
def test_headers_follow_no_redirect_to_another_port(kind, model, tmp_path):
    class Moved(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(307)
            self.send_header("Location", model.url)
            self.end_headers()

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Moved) as moved:
        Thread(target=moved.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{moved.server_port}/mcp"
        try:
            said = refusal(config(tmp_path, s={"type": kind, "url": url, "headers": {"X": TOKEN}}))
        finally:
            moved.shutdown()
    assert ("edirect" in said, model.heads()) == (True, [])


def test_an_address_where_nothing_listens_is_refused(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/mcp?key={TOKEN}"
        message = refusal(config(tmp_path, s={"url": url}))
    assert "did not start" in message and "onnect" in message and TOKEN not in message


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({}, 'either a "command" or a "url"'),
        ({"url": "ftp://127.0.0.1"}, "must begin with http"),
        ({"command": "x", "args": "y"}, "mcpServers.s.args"),
        ({"command": "x", "env": {"A": [TOKEN]}}, "mcpServers.s.env.A"),
        ({"command": "${NOT_SET_ANYWHERE}"}, "NOT_SET_ANYWHERE is not set"),
        ({"url": "http://127.0.0.1", "headers": {"A": f"{TOKEN}\n"}}, "line break"),
        ({"command": "x", "disabled": True}, "no server that is enabled"),
    ],
)
def test_a_mistake_in_a_server_is_named(tmp_path, server, message):
    said = refusal(config(tmp_path, s=server))
    assert message in said and TOKEN not in said


def test_a_file_that_is_missing_or_not_json_is_refused(tmp_path):
    path = tmp_path / "mcp.json"
    assert "Cannot read" in refusal(path)
    path.write_text('{"mcpServers":\n{,}}')
    assert "line 2" in refusal(path)


def test_importing_the_agent_loads_no_optional_library_and_a_missing_extra_is_named():
    code = (
        "import sys, askq.agent\n"
        "assert not {'mcp', 'anyio', 'docx', 'pypdfium2', 'selectolax'} & set(sys.modules)\n"
        "sys.modules['mcp'] = None\n"
        "askq.agent.mcp_tools('mcp.json').__enter__()"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.stderr.endswith("pip install '.[mcp]'\n")
