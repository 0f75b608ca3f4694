import asyncio

import pytest

from askq.store.connection import link


@pytest.mark.parametrize(("per_s", "waits"), [(900, []), (1100, [link.GATHER_S])])
async def test_only_a_busy_link_waits_and_only_while_it_is_busy(monkeypatch, per_s, waits):
    slept, now, commands = [], 0, link.Gathering()

    async def sleep(seconds):
        slept.append(seconds)

    with monkeypatch.context() as patch:
        patch.setattr(asyncio, "sleep", sleep)
        patch.setattr(asyncio.get_running_loop(), "time", lambda: now)
        for commands.sent in (per_s, 10):
            now += 1
            await commands.wait()
    assert slept == waits
