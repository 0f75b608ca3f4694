"""`run` is a guest in its caller's process, and other calls of it may be there too."""

from textwrap import dedent

import pytest

from tests.model_server import call, say

PRELUDE = """
import os, pathlib, threading
from concurrent.futures import ThreadPoolExecutor
from askq.local import run
def answers(*args, **options):
    return [row["answer"] for row in run(*args, **options)]
"""


@pytest.fixture
def program(askq):
    def run(code):
        done = askq.python(PRELUDE + dedent(code))
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
        return done

    return run


def results_seen(model):
    said = [request["messages"][-1] for request in model.requests()]
    return [message["content"] for message in said if message["role"] == "tool"]


def test_the_process_is_left_as_it_was_found(askq, program):
    askq.warm = False
    askq.env |= {"CELERY_BROKER_URL": "memory://", "CELERY_CONFIG_MODULE": "missing"}
    askq.write(".env", "SHOP_TOKEN=hush")
    askq.write("stock.py", "COUNT = 1")
    askq.write(
        "tools.py",
        "import os, stock\nfrom askq.agent import tool\n"
        "@tool(isolate=True)\ndef count() -> int:\n    return stock.COUNT\n"
        "def leave() -> None:\n    os.chdir('/')",
    )
    askq.questions(["Call count {}", "Call leave {}"])
    program("""
        import csv, logging, resource, signal, socket, sys, psutil
        from celery import result, signals
        from celery.worker import state
        heard = []
        for each in (signals.worker_init, signals.task_received, signals.worker_shutdown):
            each.connect(lambda **what: heard.append(what), weak=False)
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, 900))

        def process():
            return {*map(repr, [
                *os.environ.items(), sys.path, {"stock"} & sys.modules.keys(),
                csv.field_size_limit(),
                (resource.getrlimit(resource.RLIMIT_NOFILE), socket.getdefaulttimeout()),
                [logging.getLogger(name).level for name in ("", "askq.worker", "celery", "mcp")],
                [*map(signal.getsignal, signal.valid_signals())],
                (state.should_stop, result.task_join_will_block(), heard),
                [p for p in psutil.Process().children() if "isolated" in "".join(p.cmdline())],
            ])}

        before = process()
        run("q.csv", tools="tools.py")
        assert not (changed := before ^ process()), changed
    """)
    assert [row["status"] for row in askq.rows()] == ["succeeded"] * 2


def test_each_call_reads_its_files_anew(askq, model, program):
    askq.env["PYTHONDONTWRITEBYTECODE"] = "1"
    program("""
        for word in ("old", "new"):
            pathlib.Path(".env").write_text(f"WORD={word}")
            pathlib.Path("words.py").write_text(f"WORD = {word!r}")
            pathlib.Path("tools.py").write_text(
                "import os, words\\ndef look(): return "
                f"' '.join([{word!r}, words.WORD, os.environ['WORD']])"
            )
            run([f"Call look {{}} {word}"], tools="tools.py")
    """)
    assert results_seen(model) == ["old old old", "new new new"]


@pytest.mark.parametrize("home", [".askq", "other"])
def test_a_call_goes_on_when_another_has_come_and_gone(askq, model, program, home):
    askq.write(".env", "WORD=kept")
    program(f"""
        import asyncio, pytest
        from askq.agent import tool
        entered, gone, loops = threading.Event(), threading.Event(), set()

        def wait() -> str:
            entered.set()
            gone.wait()
            return os.environ["WORD"]

        @tool
        async def loop() -> int:
            loops.add(asyncio.get_running_loop())
            return len(loops)

        with ThreadPoolExecutor() as threads:
            asked = ["Call wait {{}}", "Call loop {{}} first"]
            first = threads.submit(run, asked, tools=[wait, loop], concurrency=1, system="First.")
            entered.wait()
            try:
                run(["Call loop {{}} second"], tools=[loop], home={home!r})
                pathlib.Path(".env").write_text("WORD=changed")
                with pytest.raises(ValueError, match="different .env"):
                    run(["third"])
            finally:
                gone.set()
        assert [row["status"] for row in first.result()] == ["succeeded"] * 2
        assert "WORD" not in os.environ
    """)
    assert results_seen(model) == ["1", "kept", "1"]


def test_calls_with_the_same_columns_take_turns_and_share_their_answers(model, program):
    program("""
        chunks = [["a", "b"], ["b", "c"], ["c", "a"]]
        with ThreadPoolExecutor() as threads:
            found = [*threads.map(answers, chunks)]
        assert found == [[f"Answer to: {each}" for each in chunk] for chunk in chunks], found
    """)
    assert model.stats().calls == 3


def test_a_tool_of_the_command_keeps_its_own_celery_app(askq, model):
    askq.env |= {
        "CELERY_BROKER_URL": "memory://",
        "CELERY_RESULT_BACKEND": "cache+memory://",
        "CELERY_CONFIG_MODULE": "missing",
        "CELERY_LOADER": "missing:Loader",
    }
    askq.write(
        "tools.py",
        "import celery.result\ndef broker() -> str:\n    celery.result.assert_will_not_block()\n"
        "    import os\n    return os.environ['CELERY_BROKER_URL']",
    )
    model.script("q", call("broker", {}), say("Done."))
    askq("run", askq.questions(["q"]), "--tools", "tools.py")
    assert results_seen(model) == ["memory://"]
