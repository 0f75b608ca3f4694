"""Wakes those who wait for a change. However many they are, they share one connection."""

import asyncio
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any

from redis.exceptions import RedisError

from .link import BROKEN, RECONNECT_S, Command, connection_to, pack

PING_S = 5


class Wakeup:
    """It is notified whenever its owner should look again, which may be more often than needed."""

    def __init__(self) -> None:
        self._notified = asyncio.Event()

    def notify(self) -> None:
        self._notified.set()

    async def wait(self, timeout_s: float | None = None) -> bool:
        """False if the time ran out first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._notified.wait()
        notified = self._notified.is_set()
        self._notified.clear()
        return notified


class Notifications:
    def __init__(self, url: str) -> None:
        self._connection: Any = connection_to(url)
        self._wakeups: dict[bytes, set[Wakeup]] = {}
        self._changed: set[bytes] = set()
        self._to_send = Wakeup()
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def on(self, *names: str) -> Generator[Wakeup]:
        """A wakeup for these channels. It goes off once they are subscribed: none is missed."""
        self._task = self._task or asyncio.create_task(self._stay_subscribed())
        wakeup, channels = Wakeup(), [f"askq:{name}".encode() for name in names]
        for channel in channels:
            if channel not in self._wakeups:
                self._wakeups[channel] = set()
                self._changed.add(channel)
            self._wakeups[channel].add(wakeup)
        self._to_send.notify()
        try:
            yield wakeup
        finally:
            for channel in channels:
                self._wakeups[channel].discard(wakeup)
                if not self._wakeups[channel]:
                    del self._wakeups[channel]
                    self._changed.add(channel)
            self._to_send.notify()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self._connection.disconnect(nowait=True)

    async def _stay_subscribed(self) -> None:
        while True:
            try:
                await self._connection.connect()
                self._changed = set(self._wakeups)
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._send())
                    group.create_task(self._receive())
            except* (RedisError, *BROKEN):
                await self._connection.disconnect(nowait=True)
            for channel in self._wakeups:  # So that each waiter learns that Redis is away.
                self._notify(channel)
            await asyncio.sleep(RECONNECT_S)

    async def _send(self) -> None:
        ping_at, clock = 0.0, asyncio.get_running_loop().time
        while self._connection.is_connected:
            commands: list[Command] = [
                ("SUBSCRIBE" if channel in self._wakeups else "UNSUBSCRIBE", channel)
                for channel in self._changed
            ]
            self._changed = set()
            if clock() >= ping_at:
                ping_at = clock() + PING_S
                commands.append(("PING",))
            if commands:
                packed = b"".join(map(pack, commands))
                await self._connection.send_packed_command(packed)
            await self._to_send.wait(PING_S)

    async def _receive(self) -> None:
        while True:
            async with asyncio.timeout(3 * PING_S):
                kind, channel, *_ = await self._connection.read_response()
            if kind in (b"message", b"subscribe"):
                self._notify(channel)

    def _notify(self, channel: bytes) -> None:
        for wakeup in self._wakeups.get(channel, ()):
            wakeup.notify()
