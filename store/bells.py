"""Wakes those who wait for a change. However many they are, they share one connection."""

import asyncio
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Any

from redis.exceptions import RedisError

from .link import BROKEN, RECONNECT_S, Command, connection_to, pack

PING_S = 5


class Bell:
    """It rings whenever its owner should look again, which may be more often than needed."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, timeout_s: float | None = None) -> bool:
        """False if the time ran out first."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._rung.wait()
        rung = self._rung.is_set()
        self._rung.clear()
        return rung


class Bells:
    def __init__(self, url: str) -> None:
        self._connection: Any = connection_to(url)
        self._bells: dict[bytes, set[Bell]] = {}
        self._changed: set[bytes] = set()
        self._to_send = Bell()
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def on(self, *names: str) -> Generator[Bell]:
        """A bell for these channels. It rings once they are subscribed, so nothing is missed."""
        self._task = self._task or asyncio.create_task(self._stay_subscribed())
        bell, channels = Bell(), [f"askq:{name}".encode() for name in names]
        for channel in channels:
            if channel not in self._bells:
                self._bells[channel] = set()
                self._changed.add(channel)
            self._bells[channel].add(bell)
        self._to_send.ring()
        try:
            yield bell
        finally:
            for channel in channels:
                self._bells[channel].discard(bell)
                if not self._bells[channel]:
                    del self._bells[channel]
                    self._changed.add(channel)
            self._to_send.ring()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self._connection.disconnect(nowait=True)

    async def _stay_subscribed(self) -> None:
        while True:
            try:
                await self._connection.connect()
                self._changed = set(self._bells)
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._send())
                    group.create_task(self._receive())
            except* (RedisError, *BROKEN):
                await self._connection.disconnect(nowait=True)
            for channel in self._bells:  # So that each waiter learns that Redis is away.
                self._ring(channel)
            await asyncio.sleep(RECONNECT_S)

    async def _send(self) -> None:
        ping_at, clock = 0.0, asyncio.get_running_loop().time
        while self._connection.is_connected:
            commands: list[Command] = [
                ("SUBSCRIBE" if channel in self._bells else "UNSUBSCRIBE", channel)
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
                self._ring(channel)

    def _ring(self, channel: bytes) -> None:
        for bell in self._bells.get(channel, ()):
            bell.ring()
