"""One Redis connection for any number of coroutines.

Commands that are asked for while others are on their way go out together, in order. If the
connection breaks, those without a reply are sent again, so each must be safe to repeat.
"""

import asyncio
import logging
import math
import re
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import hiredis
from redis import exceptions
from redis.asyncio.connection import AbstractConnection, ConnectionPool
from redis.exceptions import AuthenticationError, OutOfMemoryError

from ...core.words import LOCAL, only, the
from ..errors import Full, StoreError, Unavailable, Unwritable
from .scripts import Value, invocation, scripts

FORMAT = 3
RECONNECT_S = 0.2

Argument = str | bytes | int | float
Command = tuple[Argument, ...]

pack: Callable[[Command], bytes] = cast(Any, hiredis).pack_command

log = logging.getLogger("askq")

BROKEN = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.InvalidResponse, OSError)
# Redis is restarting, failing over, or short of disk or replicas: worth waiting for, like a break.
_PASSING = ("NOSCRIPT", "BUSY", "MISCONF", "READONLY", "MASTERDOWN", "NOREPLICAS", "TRYAGAIN")

BUSY_PER_S, WINDOW_S, GATHER_S = 1000, 0.25, 0.02

_OUTSIDE_SCRIPTS = ("PING", "SUBSCRIBE")
_WAY_OUT = "Allow askq's user all keys, channels and commands but @admin, or use another Redis."


def connection_to(url: str) -> AbstractConnection:
    try:
        pool: Any = ConnectionPool.from_url(  # pyright: ignore[reportUnknownMemberType]
            url, protocol=2, socket_timeout=None, socket_connect_timeout=2, driver_info=None
        )
        return pool.make_connection()
    except (ValueError, TypeError):
        # The address may hold a password, so it is not repeated.
        raise StoreError(
            "The Redis address must look like redis://[:PASSWORD@]HOST:PORT/DB, or begin with"
            " rediss:// or unix://."
        ) from None


class Gathering:
    """A busy worker's commands wait a moment for each other.

    Runs then move in groups, with fewer system calls and writes to Redis's file, and with the same
    code run many times in a row. That saves about a tenth of the CPU.
    """

    def __init__(self) -> None:
        self.sent, self._since, self._is_busy = 0, 0.0, False

    async def wait(self) -> None:
        now = asyncio.get_running_loop().time()
        if (lasted_s := now - self._since) >= WINDOW_S:
            self._is_busy, self._since, self.sent = self.sent > BUSY_PER_S * lasted_s, now, 0
        if self._is_busy:
            await asyncio.sleep(GATHER_S)


class Link:
    def __init__(
        self, url: str, *, patience_s: float, reply_s: float = 10, quiet: bool = False
    ) -> None:
        """While Redis is away, commands wait for `patience_s` and then raise Unavailable."""
        self.url, self.patience_s, self._reply_s, self._quiet = url, patience_s, reply_s, quiet
        self.disk_patience_s = math.inf
        """If it is less, how long a write waits while Redis cannot write to its disk."""
        self._connection = connection_to(url)
        self._waiting: deque[tuple[bytes, asyncio.Future[Any]]] = deque()
        self._sender: asyncio.Task[None] | None = None
        self._sources: dict[str, str] = {}
        """Of the scripts used so far, by digest. Compiling all would take Redis 50 ms."""
        self.gathering: Gathering | None = None

    def call(self, *command: Argument) -> asyncio.Future[Any]:
        """The command is sent even if its caller is cancelled."""
        if command[0] == "EVALSHA" and (digest := str(command[1])) not in self._sources:
            self._sources[digest] = dict(scripts().values())[digest]
            self.call("SCRIPT", "LOAD", self._sources[digest]).cancel()
        reply: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._waiting.append((pack(command), reply))
        if not self._sender or self._sender.done():
            self._sender = asyncio.create_task(self._send_all())
        return reply

    def script(self, name: str, /, **arguments: Value) -> asyncio.Future[Any]:
        return self.call(*invocation(name, arguments))

    async def close(self) -> None:
        if self._sender:
            self._sender.cancel()
            await asyncio.wait([self._sender])
        await self._connection.disconnect(nowait=True)

    async def _send_all(self) -> None:
        away_since: float | None = None
        clock = asyncio.get_running_loop().time
        while self._waiting:
            if self.gathering:
                await self.gathering.wait()
            was_connected = self._connection.is_connected
            try:
                if not was_connected:
                    async with asyncio.timeout(self._reply_s):
                        await self._connect()
                await self._exchange()
                away_since = None
            except (StoreError, *BROKEN) as error:
                await self._connection.disconnect(nowait=True)
                if isinstance(error, StoreError):
                    return self._refuse_all(error)
                if was_connected and isinstance(error, exceptions.ConnectionError):
                    continue  # An idle connection may have been closed long ago.
                cause = str(error) or "It does not answer."
                if away_since is None:
                    away_since = clock()
                    self._on_away(cause)
                waited_s, is_full = clock() - away_since, cause.startswith("MISCONF")
                if is_full and waited_s >= min(self.patience_s, self.disk_patience_s):
                    said = f"Redis refuses every change until its disk has room ({cause})."
                    self._answer(Unwritable(said))  # The reads behind this write can still pass.
                elif waited_s >= self.patience_s:
                    return self._refuse_all(Unavailable(f"Cannot reach Redis. {cause}"))
                else:
                    await asyncio.sleep(RECONNECT_S)
        return None

    def _on_away(self, cause: str) -> None:
        if self.patience_s and not self._quiet:
            log.warning("Redis is away, and is waited for: %s", cause)

    async def _connect(self) -> None:
        digest, hello = scripts()["hello"]
        try:
            await self._connection.connect()
            *_, (stored, forbidden) = await self._ask(
                *(("SCRIPT", "LOAD", source) for source in (hello, *self._sources.values())),
                ("EVALSHA", digest, 0, *_needed_commands()),
            )
            _check_commands(forbidden)
            if stored is None:
                (stored,) = await self._ask(("SET", "askq:format", FORMAT, "NX", "GET"))
        except (exceptions.AuthenticationError, exceptions.ResponseError) as error:
            raise explained(error) from None
        if stored is not None and not (stored.isdigit() and int(stored) <= FORMAT):
            raise StoreError(
                f"This Redis holds askq's data in format {stored.decode(errors='replace')}, which"
                f" is newer than this askq's format {FORMAT}. Upgrade askq. Nothing was changed."
            )

    async def _ask(self, *commands: Command) -> list[Any]:
        await self._connection.send_packed_command(b"".join(map(pack, commands)))
        return [await self._read() for _ in commands]

    async def _exchange(self) -> None:
        count = len(self._waiting)
        if self.gathering:
            self.gathering.sent += count
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(self._reply_s) as deadline:
            await self._connection.send_packed_command(b"".join(c for c, _ in self._waiting))
            for number in range(1, count + 1):
                try:
                    self._answer(await self._read())
                except exceptions.OutOfMemoryError:
                    self._answer(Full("Redis is out of memory. Delete a batch, or give it more."))
                except exceptions.ResponseError as error:
                    self._answer(StoreError(f"Redis refused a command: {error}"))
                if number % 256 == 0:
                    deadline.reschedule(loop.time() + self._reply_s)

    async def _read(self) -> Any:
        connection: Any = self._connection
        try:
            return await connection.read_response()
        except exceptions.ResponseError as error:
            if error.status_code in _PASSING:
                raise OSError(str(error)) from None
            raise

    def _answer(self, outcome: object) -> None:
        _, reply = self._waiting.popleft()
        if reply.cancelled():
            return
        if isinstance(outcome, StoreError):
            reply.set_exception(outcome)
        else:
            reply.set_result(outcome)

    def _refuse_all(self, error: StoreError) -> None:
        while self._waiting:
            self._answer(error)


def pairs(flat: list[bytes]) -> dict[str, bytes]:
    """A hash, as Redis sends it."""
    return {name.decode(): value for name, value in zip(flat[::2], flat[1::2], strict=True)}


@cache
def _needed_commands() -> list[str]:
    sources = "".join(source for _, source in scripts().values())
    return sorted({*re.findall(r"call\('([A-Z]+)'", sources), *_OUTSIDE_SCRIPTS})


def _check_commands(forbidden: list[bytes]) -> None:
    if forbidden:
        names = b", ".join(forbidden[:5]).decode() + ", and more" * (len(forbidden) > 5)
        raise StoreError(f"This Redis forbids {names}, which askq needs. {_WAY_OUT}")


def is_forbidden(error: Exception) -> bool:
    return bool(re.search("no permissions|unknown (sub)?command|can't access", str(error), re.I))


def explained(error: Exception) -> StoreError:
    """Why a Redis cannot serve askq, found on connecting and so before anything is paid for."""
    said = " ".join(str(error).partition(", with args")[0].split())[:200].rstrip(".")
    if isinstance(error, AuthenticationError):
        return StoreError("Redis refused the password. Check the Redis address.")
    if "cluster" in said.lower():
        use = only(LOCAL, f"Give {the.redis} the address of", "Use")
        return StoreError(
            "This Redis is a cluster, and askq needs all its keys on one server."
            f" {use} a Redis with cluster mode off."
        )
    if is_forbidden(error):
        return StoreError(f"This Redis forbids what askq needs ({said}). {_WAY_OUT}")
    if isinstance(error, OutOfMemoryError):
        return StoreError("Redis is out of memory. Give it more, or use another Redis.")
    return StoreError(f"askq needs Redis 7 or later, with scripts. This one says: {said}.")
