"""A Redis of the home's own: shared by the commands that use it, and gone with the last of them."""

import asyncio
import fcntl
import hashlib
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from ..actions.errors import Refusal
from .locks import try_lock

MAX_SOCKET_PATH = 100


def find_server() -> str:
    for path in filter(None, map(shutil.which, ("redis-server", "valkey-server"))):
        said = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
        if (version := re.search(r"v=(\d+)", said)) and int(version[1]) >= 7:
            return path
    try:
        from falkordb_bin import get_redis_server  # pyright: ignore[reportMissingTypeStubs]
    except ImportError:
        raise Refusal(
            "askq needs redis-server or valkey-server, version 7 or later, and has found neither."
            " Install one, or give the address of a running Redis with --redis."
        ) from None
    return str(get_redis_server())


def make_home(home: Path) -> Path:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home.resolve()


@asynccontextmanager
async def embedded_redis(home: Path) -> AsyncGenerator[str]:
    """Yields its address. If it dies meanwhile, it is started again."""
    folder = make_home(home) / "redis"
    folder.mkdir(mode=0o700, exist_ok=True)
    redis = _Redis(folder)
    with (folder / "users.lock").open("a") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        await redis.start()
        watching = asyncio.create_task(redis.watch())
        try:
            yield f"unix://{quote(str(redis.socket))}"
        finally:
            watching.cancel()
            is_last = try_lock(users)
    deadline = time.monotonic() + 5
    while is_last and redis.answers() and time.monotonic() < deadline:
        await asyncio.sleep(0.005)


class _Redis:
    def __init__(self, folder: Path) -> None:
        self._folder, self.socket = folder, _socket_for(folder)
        self._keeper: subprocess.Popen[bytes] | None = None

    async def start(self) -> None:
        while not self.answers():
            if self._keeper and self._keeper.poll() is not None:
                said = (self._folder / "redis.log").read_text(errors="replace").splitlines()[-3:]
                raise Refusal("\n".join([f"The Redis in {self._folder} did not start:", *said]))
            self._start_keeper_if_none()
            await asyncio.sleep(0.005)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(0.5)
            with suppress(OSError):
                self._start_keeper_if_none()

    def answers(self) -> bool:
        """False while it loads its data."""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(2)
            connection.connect(str(self.socket))
            connection.sendall(b"PING\r\n")
            return connection.recv(16).startswith((b"+PONG", b"-MISCONF"))
        return False

    def _start_keeper_if_none(self) -> None:
        if self._keeper and self._keeper.poll() is None:
            return
        with (self._folder / "keeper.lock").open("a") as lock:
            if not try_lock(lock):
                return
            arguments = [find_server(), str(self.socket), str(lock.fileno())]
            with (self._folder / "redis.log").open("w") as log:
                self._keeper = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}.redis_keeper", *arguments],
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )


def _socket_for(folder: Path) -> Path:
    if len(bytes(path := folder / "socket")) <= MAX_SOCKET_PATH:
        return path
    private = Path(f"/tmp/askq-{os.getuid()}")
    private.mkdir(mode=0o700, exist_ok=True)
    if (found := private.lstat()).st_uid != os.getuid() or found.st_mode & 0o077:
        raise Refusal(f"{private} is not yours alone. Remove it, or use a shorter ASKQ_HOME.")
    return private / hashlib.sha256(bytes(folder)).hexdigest()[:16]
