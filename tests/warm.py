"""Starts a command, and the children that it keeps running, as forks of a process that is warm.

Starting Python and askq would take most of the suite's CPU. These are still processes of their own,
which run the real entry points, and die and take signals as any other.
"""

import atexit
import ctypes
import fcntl
import json
import multiprocessing
import os
import runpy
import signal
import socket
import subprocess
import sys
from pathlib import Path

from askq.core.timing import TIMING
from askq.store.connection.scripts import scripts

SPARE = "spare"
"""The name of the process from which a command's children are forked."""

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["tests.preload"])
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
_SET_NAME, _ADOPT_ORPHANS = 15, 36  # For Linux's prctl.


def can_fork(env):
    """Not if the interpreter itself would start differently."""
    changed = {name for name, _ in env.items() ^ os.environ.items()} - {"PYTHONDONTWRITEBYTECODE"}
    return sys.platform == "linux" and not any(name.startswith(_READ_AT_START) for name in changed)


class Forked:
    """As much of Popen as the tests use, for askq or `python FILE`. `streams` are three paths."""

    def __init__(self, words, folder, env, streams):
        self._process = _SERVER.Process(target=_start, args=(words, folder, env, streams))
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


def _start(words, folder, env, streams):
    from askq.cli.main import main

    _become(words, folder, env)
    for stream, path in enumerate(streams):
        os.dup2(file := os.open(path, os.O_RDWR | os.O_APPEND), stream)
        os.close(file)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    try:
        if words[0] == sys.executable:
            runpy.run_path(words[-1], run_name="__main__")
        else:
            _fork_children_too()
            main()
    finally:
        atexit._run_exitfuncs()


def _become(words, folder, env):
    sys.argv = words
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.dont_write_bytecode = "PYTHONDONTWRITEBYTECODE" in env
    if "ASKQ_TIMING" in env:
        TIMING.load()
        scripts.cache_clear()


def _fork_children_too():
    """From a spare that is made now, before the command loads what a child must load for itself."""
    from askq.local import children

    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if not os.fork():
        ours.close()
        _spare(theirs)
    theirs.close()

    class Adopting(subprocess.Popen):
        def _execute_child(self, args, _executable, _preexec_fn, _close_fds, fds, _cwd, env, *_):
            orders = json.dumps([args[-2:], str(Path.cwd()), env, fds])
            _prctl(_ADOPT_ORPHANS, 1)
            socket.send_fds(ours, [orders.encode()], fds)
            self.pid, self._child_created = int(ours.recv(16)), True
            _prctl(_ADOPT_ORPHANS, 0)

    children.Child = type("Child", (children.Child, Adopting), {})


def _spare(command):
    """Forks each child as an orphan, which the command adopts."""
    _prctl(_SET_NAME, SPARE.encode())
    while True:
        orders, received, _, _ = socket.recv_fds(command, 2**20, 8)
        if not orders:
            os._exit(0)
        heard, told = os.pipe()
        if not (parent := os.fork()):
            if os.fork():
                os._exit(0)
            command.close()
            _child(*json.loads(orders), received, told)
        os.waitpid(parent, 0)
        command.send(os.read(heard, 16))
        for each in (heard, told, *received):
            os.close(each)


def _child(words, folder, env, numbers, received, told):
    """Does for itself what Popen would have done for it."""
    module, role = words
    os.setsid()
    name = json.loads(env["ASKQ_CHILD_ORDERS"]).get("name", role)
    _prctl(_SET_NAME, name.partition("@")[0].encode())
    os.write(told, b"%d" % os.getpid())
    aside = [fcntl.fcntl(each, fcntl.F_DUPFD, 256) for each in received]
    os.closerange(3, 256)
    for each, number in zip(aside, numbers, strict=True):
        os.dup2(each, number)
        os.close(each)
    os.dup2(2, 1)
    _become(words, folder, env)
    sys.modules.pop(module, None)
    runpy.run_module(module, run_name="__main__")


def _prctl(option, value):
    assert ctypes.CDLL(None).prctl(option, value) == 0
