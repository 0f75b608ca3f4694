"""`askq run` on a machine that sleeps, and in a terminal that is closed."""

import fcntl
import os
import pty
import signal
import subprocess
import termios
import time
from contextlib import contextmanager

import psutil

from askq.core.timing import TIMING
from tests.model_server import standard_answer
from tests.stack import ASKQ, is_gone, until

RUNS = 4
ANSWERS = [*map(standard_answer, range(RUNS))]
PRINTING_TOOL = '''
from askq.agent import tool

@tool(isolate=True)
def shout() -> str:
    """Prints."""
    print("To the terminal", flush=True)
    return "printed"
'''


def test_suspended_run_pays_for_no_call_twice_though_one_worker_wakes_late(askq, model):
    model.configure(hold=True, hold_from_turn=1)
    options = ("--processes", 2, "--concurrency", RUNS // 2, "--timeout", 8)
    command = askq.start("run", askq.questions(RUNS), *options)
    until(lambda: model.stats().calls == 2 * RUNS)
    late, tree = command.workers()[0], [psutil.Process(command.process.pid), *command.descendants()]
    try:
        for process in tree:
            process.suspend()
        model.configure(hold=False)
        time.sleep(1.5)
        for process in set(tree) - {late}:
            process.resume()
        time.sleep(2 * TIMING.lease_s + 0.5)  # Past its lease, its watchdog and its runs' time.
    finally:
        late.resume()
    assert command.wait() == 0, command.output
    assert [row["answer"] for row in askq.rows()] == ANSWERS
    assert model.stats().calls == 3 * RUNS


@contextmanager
def in_terminal(askq, *words, hang_up=signal.SIG_DFL):
    """The command, and the function that closes its window."""
    window, terminal = pty.openpty()

    def log_in():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGHUP, hang_up)

    def close_window():
        shown = b""
        while b" done, " not in shown:  # The live bar.
            shown += os.read(window, 4096)
        os.close(window)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    env = askq.env | {"TERM": "xterm"}
    with subprocess.Popen(
        [ASKQ, *words],
        cwd=askq.folder,
        env=env,
        start_new_session=True,
        preexec_fn=log_in,
        **streams,
    ) as process:
        os.close(terminal)
        try:
            yield process, close_window
        finally:
            process.kill()


def test_closing_the_terminal_lets_calls_land_and_writes_the_answers(askq, model):
    model.configure(hold=True, hold_from_turn=2)
    with in_terminal(askq, "run", askq.questions(RUNS), "--concurrency", "2") as (process, close):
        until(lambda: model.stats().calls == 6)
        helpers = psutil.Process(process.pid).children(recursive=True)
        assert {"systemd-inhibit", "caffeinate"} & {each.name() for each in helpers}
        close()
        until(lambda: [batch["status"] for batch in askq.json("status")["items"]] == ["paused"])
        model.configure(hold=False)
        # A shell passes the hang-up on, and the kernel sends another when the shell has gone.
        until(lambda: process.send_signal(signal.SIGHUP) or process.poll() is not None)
    assert process.returncode in (130, -signal.SIGHUP)  # The signal may come as Python exits.
    assert [row["answer"] for row in askq.rows()] == [*ANSWERS[:2], "", ""]
    until(lambda: all(map(is_gone, helpers)))


def test_run_that_ignores_hang_ups_goes_on_without_its_terminal(askq, model):
    model.configure(hold=True)
    words = ("run", askq.questions(["Call shout {}"]), "--tools", askq.write("t.py", PRINTING_TOOL))
    with in_terminal(askq, *words, hang_up=signal.SIG_IGN) as (process, close):
        until(lambda: model.stats().calls)
        close()
        model.configure(hold=False)
        assert process.wait(60) == 0
    assert [row["answer"] for row in askq.rows()] == ["printed"]
