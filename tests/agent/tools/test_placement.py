"""Where a tool runs: tools that share a sqlite connection, and async tools that block."""

import asyncio
import sqlite3
import sys
import threading
import time
from contextlib import closing
from types import ModuleType

import pytest

from askq.agent import Agent, Context, tool
from askq.agent.tools import threads, tool_loop
from askq.agent.tools.placement import place
from askq.agent.tools.reach import reached_from
from askq.workers.config import WorkerConfig
from askq.workers.served_agents import load_served_agents
from tests.agent.support import kinds_until_suspended, results, until
from tests.agent.tools.test_context import TRANSLATE, fan_out, translate
from tests.model_server import call, calls

OPEN = "db = sqlite3.connect(':memory:')\n"
ECHO = "execute('select ?', [n]).fetchone()[0]\n"
FILES = {
    "top": f"{OPEN}def echo(n): return db.{ECHO}",
    "async": f"{OPEN}async def echo(n): return db.{ECHO}",
    "cursor": f"{OPEN}cursor = db.cursor()\ndef echo(n):\n cursor.execute('select ?', [n])\n"
    " time.sleep(0.01)\n return cursor.fetchone()[0]\n",
    "class": f"class Shop:\n def __init__(self): self.{OPEN}"
    f" def get(self, n): return self.db.{ECHO}shop = Shop()\n"
    "def _get(n): return shop.get(n)\ndef echo(n): return [_get(x) for x in [n]][0]\n",
    "neighbour": f"import askq_test_db\ndef echo(n): return askq_test_db.dbs['a'].{ECHO}",
    "cached": f"@functools.cache\ndef _db():\n {OPEN} return db\n"
    f"def echo(n):\n time.sleep(0.01)\n return _db().{ECHO}",
    "global": f"db = None\ndef echo(n):\n global db\n if not db: {OPEN} time.sleep(0.01)\n"
    f" return db.{ECHO}",
}


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """The default agent, as a worker loads it."""
    monkeypatch.setattr(sys, "path", [*sys.path])

    def serve(code, option="tools"):
        imports = "import asyncio, functools, sqlite3, threading, time\n"
        (tmp_path / "mine.py").write_text(imports + code)
        return load_served_agents(WorkerConfig(**{option: tmp_path / "mine.py"}))["default"]

    return serve


def placed(*functions, **options):
    agent = Agent(tools=[tool(getattr(each, "fn", each)) for each in functions], **options)
    place(agent.tools)
    return agent


async def together(model, agent, *names):
    model.script("Q", calls(*(call(name, {"n": n}) for n, name in enumerate(names))), "Done.")
    return results(await agent.arun("Q"))


@pytest.mark.parametrize("file", FILES)
async def test_tools_file_may_keep_a_connection(model, serve, tmp_path, file):
    neighbour = "from sqlite3 import connect\ndbs = {'a': connect(':memory:')}"
    (tmp_path / "askq_test_db.py").write_text(neighbour)
    assert await together(model, serve(FILES[file]), *["echo"] * 5) == [*"01234"]


async def test_agents_file_may_share_one_between_plain_and_async_tools(model, serve):
    code = f"{FILES['cursor']}async def later(n): return cursor.{ECHO}"
    code += "from askq.agent import Agent\ndefault = Agent(tools=[echo, later])"
    assert await together(model, serve(code, "agents"), *["echo", "later"] * 3) == [*"012345"]


async def test_tools_that_share_no_connection_run_at_once(model, serve):
    code = f"""{OPEN}other = sqlite3.connect(':memory:')
mine = sqlite3.connect(':memory:', check_same_thread=False)
met = threading.Barrier(7, timeout=10)
def first(n): met.wait(); return db.{ECHO}
def second(n): met.wait(); return other.{ECHO}
def unchecked(n): met.wait(); return mine and n
def own(n): met.wait(); {OPEN.strip()}; n = db.{ECHO.strip()}; db.close(); return n
async def later(n): met.wait(); return n
"""
    names = ["first", "second", "unchecked", "unchecked", "own", "own", "later"]
    assert await together(model, serve(code), *names) == [*"0123456"]


def test_search_for_connections_stays_out_of_libraries():
    assert pytest.approx not in reached_from(lambda: pytest.approx(1))


def test_worker_refuses_a_connection_that_it_cannot_share(serve):
    with pytest.raises(ValueError, match=r"echo uses .* check_same_thread=False"):
        serve(FILES["top"].replace("connect", "Connection"))


@pytest.fixture
def shop():
    with closing(sqlite3.connect(":memory:")) as db:

        def plain():
            return db.execute("select 1").fetchone()

        async def later():
            return plain()

        yield Agent(tools=[plain, later])


@pytest.mark.parametrize("question", ["Call plain {}", "Call later {}"])
def test_script_may_use_its_own_connection(shop, question):
    assert shop.run(question) == asyncio.run(shop.arun(question)).answer == "[1]"


async def test_connection_of_another_thread_is_refused_before_any_model_call(shop, model):
    with pytest.raises(ValueError, match=r"plain uses .* check_same_thread=False.*arun"):
        shop.run("Call plain {}")
    assert model.stats().calls == 0


def test_connection_that_was_overlooked_is_named_with_its_cure():
    with closing(sqlite3.connect(":memory:")) as db:
        vars(hidden := ModuleType("hidden"))["db"] = db
        said = tool(name="t")(lambda: vars(hidden)["db"].execute("select 1")).execute("")
    assert "check_same_thread=False" in said


async def test_blocking_tool_leaves_the_callers_loop_free_and_is_named(caplog):
    release = threading.Event()

    async def rude():
        async def inner():
            return release.wait(10)

        return await asyncio.create_task(inner())

    async def polite():
        await until(release.is_set)

    agent = placed(rude, polite)
    runs = asyncio.gather(agent.arun("Call polite {}"), agent.arun("Call rude {}"))
    await until(lambda: agent.tools[0].warning)
    release.set()
    assert (await runs)[1].answer == "true"
    assert caplog.messages == [agent.tools[0].warning]
    assert "rude" in caplog.text and not agent.tools[1].warning


async def test_objects_of_one_loop_are_shared_by_a_workers_tools(model):
    met = asyncio.Barrier(2)

    async def one(n):
        await met.wait()
        return n

    def wrapped(n):
        return one(n)

    assert await together(model, placed(one, wrapped), "one", "wrapped") == ["0", "1"]


async def test_tool_of_an_agent_used_alone_runs_on_the_callers_loop():
    loop = asyncio.get_running_loop()

    async def here():
        return asyncio.get_running_loop() is loop

    assert (await Agent(tools=[here]).arun("Call here {}")).answer == "true"


async def test_tool_on_another_loop_has_its_context():
    async def cite(context: Context):
        context.sources = ["a.md"]

    assert (await placed(translate).arun(TRANSLATE)).answer == "Answer to: Hallo"
    assert (await placed(cite).arun("Call cite {}")).sources == ["a.md"]


async def test_suspension_comes_back_from_another_loop():
    assert await kinds_until_suspended(placed(fan_out), "Call fan_out {}") == ["reply"]


async def test_deadline_cancels_a_tool_on_another_loop():
    cancelled = threading.Event()

    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    assert "timed out" in (await placed(hang, tool_timeout_s=0.2).arun("Call hang {}")).answer
    await until(cancelled.is_set)


async def test_cancelled_run_neither_starts_a_waiting_call_nor_goes_on_asking():
    release, started, asking = threading.Event(), [], asyncio.Event()

    async def ask(_prompt):
        try:
            asking.set()
            await asyncio.Event().wait()
        finally:
            asking.clear()

    async def work(n, context: Context):
        started.append(n)
        await context.ask("Slow") if n == 0 else release.wait(10)

    (made,) = placed(work).tools

    def start(n):
        return asyncio.create_task(made.call(f'{{"n": {n}}}', Context("", "", ask)))

    asker, _, blocker, waiter = start(0), await asking.wait(), start(1), start(2)
    await until(lambda: 1 in started)
    for task in (asker, waiter):
        task.cancel()
        await asyncio.wait([task])
    assert not asking.is_set()
    release.set()
    await asyncio.gather(blocker, start(3))
    assert started == [0, 1, 3]


async def test_tool_may_wait_for_an_agent_that_has_its_neighbour():
    async def inner():
        return "inner"

    async def outer():
        return Agent(tools=[agent.tools[0]]).run("Call inner {}")

    agent = placed(inner, outer, tool_timeout_s=5)
    assert (await agent.arun("Call outer {}")).answer == "inner"


async def test_loop_that_is_held_past_a_deadline_asks_for_a_new_process(monkeypatch):
    monkeypatch.setattr(tool_loop, "WEDGED_S", 0.1)
    monkeypatch.setattr(threads, "wedged", threading.Event())

    async def stuck():
        threads.wedged.wait(10)

    agent = placed(stuck, tool_timeout_s=0.2)
    assert "timed out" in (await agent.arun("Call stuck {}")).answer
    await until(threads.wedged.is_set)


async def test_wait_behind_a_blocking_neighbour_is_not_a_timeout(model):
    async def slow(n):
        time.sleep(0.15)
        await asyncio.sleep(0)
        return n

    agent = placed(slow, tool_timeout_s=0.6)
    assert await together(model, agent, *["slow"] * 8) == [*"01234567"]


async def test_result_does_not_wait_for_the_calls_queued_behind_it():
    queued, release = threading.Event(), threading.Event()

    async def work(n):
        return [queued, queued, release][n].wait(10)

    (made,) = placed(work).tools
    calls = [made.call(f'{{"n": {n}}}', Context("", "", None)) for n in range(3)]
    first, second, last = map(asyncio.create_task, calls)
    await until(lambda: made.warning)
    queued.set()
    await asyncio.gather(first, second)
    release.set()
    assert await last == "true"
