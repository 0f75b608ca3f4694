"""Time in which a process did not run counts against no deadline."""

import asyncio
import os
import signal
import socket
import time
from contextlib import closing

import pytest

from askq.agent.tools.lifeline import Child
from askq.local import awake_loop, stay_with_batch
from askq.local.stay_with_batch import kept_awake
from askq.local.supervisor import Pulse


@pytest.mark.parametrize("new_loop", [awake_loop.AwakeLoop, awake_loop.awake_uvloop])
def test_reply_that_came_meanwhile_is_read_and_the_deadline_still_holds(new_loop, monkeypatch):
    monkeypatch.setattr(awake_loop, "SUSPENDED_S", 0.3)
    ours, theirs = socket.socketpair()
    ours.setblocking(False)
    heard = []

    def be_suspended():
        time.sleep(0.5)
        theirs.send(b"reply")

    async def call():
        loop = asyncio.get_running_loop()
        loop.call_soon(be_suspended)
        async with asyncio.timeout(0.4):
            await asyncio.sleep(0.01)
            heard.append(await loop.sock_recv(ours, 5))
            await asyncio.sleep(30)

    with (
        ours,
        theirs,
        asyncio.Runner(loop_factory=new_loop) as runner,
        pytest.raises(TimeoutError),
    ):
        runner.run(call())
    assert heard == [b"reply"]


async def test_silent_child_is_killed_but_not_while_it_loads_or_is_suspended(timing):
    timing(stuck_s=0.1, beat_s=0.01)
    reading, writing = os.pipe()
    child = Child("base64", stdin=reading)  # It waits for input, and sends no pulse of its own.
    with closing(Pulse()) as its, os.fdopen(reading), os.fdopen(writing, "w"):
        try:
            watching = asyncio.create_task(its.kill_if_stuck(child))
            assert not (await asyncio.wait([watching], timeout=0.3))[0]
            child.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WNOWAIT)
            os.write(its.fd, b".")
            assert not (await asyncio.wait([watching], timeout=0.3))[0]
            child.send_signal(signal.SIGCONT)
            await asyncio.wait_for(watching, 10)
            assert child.wait(10) < 0
        finally:
            child.destroy()


@pytest.mark.parametrize("command", ["false", "no-such-command"])
def test_machine_that_cannot_be_kept_awake_says_nothing(command, monkeypatch, capfd):
    monkeypatch.setattr(stay_with_batch, "_KEEP_AWAKE", [command])
    with kept_awake():
        pass
    assert capfd.readouterr() == ("", "")
