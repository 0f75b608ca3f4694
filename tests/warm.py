"""Starts a command, and its first worker, as forks of a process that has done their imports.

Imports would take half of the suite's CPU. These are still processes of their own, which run the
real entry points, and die and take signals as any other. Whatever they start next is not forked.
"""

import atexit
import fcntl
import gc
import json
import multiprocessing
import os
import runpy
import signal
import socket
import subprocess
import sys
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        *("askq.cli.main", "askq.cli.commands.run", "askq.workers.worker"),
        *("askq.agent.models.session", "celery.apps.worker", "kombu.transport.redis"),
        *("aiohttp", "httpcore2", "uvloop", "docstring_parser", "genai_prices.data"),
    ]
)
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")


def can_fork(env):
    """Not if the interpreter itself would start differently."""
    changed = {name for name, _ in env.items() ^ os.environ.items()} - {"PYTHONDONTWRITEBYTECODE"}
    return not any(name.startswith(_READ_AT_START) for name in changed)


class ForkedCommand:
    """As much of Popen as the tests use. `out` and `err` are the paths of files."""

    def __init__(self, words, folder, env, out, err):
        self._process = _SERVER.Process(target=_command, args=(words, folder, env, out, err))
        self._process.start()
        self.pid, self._words = self._process.pid, words

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self._words, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _command(words, folder, env, out, err):
    from askq.cli.main import main

    gc.freeze()
    _become(words, folder, env)
    for stream, path in enumerate((os.devnull, out, err)):
        os.dup2(file := os.open(path, os.O_RDWR | os.O_APPEND), stream)
        os.close(file)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    if words[1:2] != ["serve"]:
        _fork_a_worker()
    try:
        main()
    finally:
        atexit._run_exitfuncs()


def _become(words, folder, env):
    sys.argv = words
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)


def _fork_a_worker():
    """Now, before the command has loaded anything that a worker must load for itself."""
    from askq.local import children

    ours, theirs = socket.socketpair()
    if not (pid := os.fork()):
        ours.close()
        _worker(theirs)
    theirs.close()

    class Waiting(subprocess.Popen):
        def _execute_child(self, args, _executable, _preexec_fn, _close_fds, fds, _cwd, env, *_):
            with ours:
                socket.send_fds(ours, [b"."], fds)
                ours.sendall(json.dumps([args[-2:], str(Path.cwd()), env, fds]).encode())
                ours.shutdown(socket.SHUT_WR)
                ours.recv(1)  # Until it has a session of its own, as Popen waits.
            self.pid, self._child_created = pid, True

    class Forked(children.Child, Waiting):
        pass

    def child(module, role, real=children.Child, **options):
        is_first_worker = role == "worker" and ours.fileno() >= 0
        return (Forked if is_first_worker else real)(module, role, **options)

    children.Child = child


def _worker(orders):
    """Does for itself what Popen would have done for it."""
    with orders, orders.makefile("rb") as rest:
        is_wanted, received, _, _ = socket.recv_fds(orders, 1, 8)
        if not is_wanted:
            os._exit(0)
        words, folder, env, numbers = json.load(rest)
        os.setsid()
    aside = [fcntl.fcntl(each, fcntl.F_DUPFD, 256) for each in received]
    os.closerange(3, 256)
    for each, number in zip(aside, numbers, strict=True):
        os.dup2(each, number)
        os.close(each)
    os.dup2(2, 1)
    _become(words, folder, env)
    del sys.modules[words[0]]
    runpy.run_module(words[0], run_name="__main__")
