"""Tools in child processes, which can really be killed. The other side is isolated.py."""

import asyncio
import atexit
import inspect
import json
import os
import socket
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from weakref import WeakKeyDictionary

from .context import Context
from .lifeline import Child
from .tools import Tool, ToolError

MAX_PROCESSES = max(4, os.cpu_count() or 1)


class _Process:
    """A child that takes one call at a time, as lines of JSON."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            fd = theirs.fileno()
            self._child = Child(f"{__package__}.isolated", str(fd), pass_fds=[fd])
        self._socket.setblocking(False)

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    async def exchange(self, **message: Any) -> dict[str, Any]:
        loop, received = asyncio.get_running_loop(), bytearray()
        try:
            await loop.sock_sendall(self._socket, json.dumps(message).encode() + b"\n")
            while not received.endswith(b"\n"):
                if not (chunk := await loop.sock_recv(self._socket, 65_536)):
                    raise ConnectionError
                received += chunk
        except ConnectionError:
            self.destroy()
            raise ToolError(
                f"the tool's process died (exit code {self._child.returncode})."
            ) from None
        return json.loads(received)

    def destroy(self) -> None:
        self._child.destroy()
        self._socket.close()


_idle: list[_Process] = []
_places = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()


@atexit.register
def close_idle() -> None:
    while _idle:
        _idle.pop().destroy()


async def call_isolated(
    tool: Tool,
    arguments: str,
    context: Context,
    waiting: Callable[[], AbstractContextManager[None]],
) -> str:
    """`waiting` stops the tool's clock while a process is found and the tool is loaded."""
    places = _places.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MAX_PROCESSES))
    with waiting():
        await places.acquire()
    process = None
    try:
        while not (process := _idle.pop() if _idle else _Process()).alive:
            process.destroy()
        with waiting():
            async with asyncio.timeout(120):
                message = await process.exchange(path=sys.path, name=tool.name, **_origin(tool))
        if "error" not in message:
            message = await process.exchange(
                arguments=arguments, key=context.key, question=context.question
            )
        while "ask" in message:
            message = await process.exchange(reply=await context.ask(message["ask"]))
    except BaseException:
        if process:
            process.destroy()
        raise
    finally:
        places.release()
    _idle.append(process)
    if "error" in message:
        raise ToolError(message["error"])
    context.sources += message["sources"]
    return message["result"]


def _origin(tool: Tool) -> dict[str, str | None]:
    """Code never travels: the child imports the tool's module and finds it there."""
    function = inspect.unwrap(getattr(tool.fn, "func", tool.fn))
    module = sys.modules.get(tool.module or getattr(function, "__module__", ""))
    return {
        "module": getattr(module, "__name__", None),
        "file": getattr(module, "__file__", None),
        "function": getattr(function, "__name__", None),
    }
