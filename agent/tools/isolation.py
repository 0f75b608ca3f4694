"""Tools in child processes, which can really be killed. The other side is isolated_child.py."""

import asyncio
import atexit
import inspect
import json
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from .context import Context
from .lifeline import Child
from .tool import Tool, ToolError, ToolFault
from .tool_loop import Waiting

MAX_PROCESSES = max(4, os.cpu_count() or 1)
LOAD_TIMEOUT_S = 120

loading_tool = threading.Event()
"""Set in a child process while it imports a tool's file."""


class _Process:
    """A child that takes one call at a time, as lines of JSON."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            fd = theirs.fileno()
            self._child = Child(f"{__package__}.isolated_child", str(fd), pass_fds=[fd])
        self._socket.setblocking(False)

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    async def load(self, tool: Tool) -> dict[str, Any]:
        try:
            async with asyncio.timeout(LOAD_TIMEOUT_S):
                return await self.exchange(path=sys.path, name=tool.name, **_origin(tool))
        except TimeoutError:
            said = f"{tool.name} cannot be isolated: its file did not load in {LOAD_TIMEOUT_S} s"
            raise ToolFault(said, "not_loaded") from None

    async def exchange(self, **message: Any) -> dict[str, Any]:
        loop, received = asyncio.get_running_loop(), bytearray()
        try:
            await loop.sock_sendall(self._socket, json.dumps(message, default=str).encode() + b"\n")
            while not received.endswith(b"\n"):
                if not (chunk := await loop.sock_recv(self._socket, 65_536)):
                    raise ConnectionError
                received += chunk
        except ConnectionError:
            self.destroy()
            raise ToolFault(
                f"the tool's process died (exit code {self._child.returncode}).", "process_died"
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


def _take() -> _Process:
    with suppress(IndexError):  # Other threads take from the list too.
        while not (process := _idle.pop()).alive:
            process.destroy()
        return process
    return _Process()


async def call_isolated(
    tool: Tool,
    arguments: str,
    context: Context,
    waiting: Waiting,
) -> str:
    """`waiting` stops the tool's clock while a process is found and the tool is loaded."""
    places = _places.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MAX_PROCESSES))
    with waiting():
        await places.acquire()
    process = None
    try:
        process = _take()
        with waiting():
            message = await process.load(tool)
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
    if "kind" in message:
        raise ToolFault(message["error"], message["kind"])
    if "error" in message:
        raise ToolError(message["error"])
    context.sources += message["sources"]
    return message["result"]


def _origin(tool: Tool) -> dict[str, str | None]:
    """Code never travels: the child imports the tool's module and finds it there."""
    module = sys.modules.get(tool.module or getattr(_function(tool.fn), "__module__", ""))
    return {
        "module": getattr(module, "__name__", None),
        "file": getattr(module, "__file__", None),
        "function": identity(tool.fn),
    }


def identity(fn: Callable[..., Any]) -> str:
    """Tells apart functions whose tools share a name. It is the same in every process."""
    function = _function(fn)
    file = getattr(sys.modules.get(getattr(function, "__module__", "")), "__file__", None) or ""
    name = getattr(function, "__qualname__", type(function).__qualname__)
    return f"{os.path.realpath(file)} {name} {type(fn).__name__}"


def _function(fn: Callable[..., Any]) -> Callable[..., Any]:
    return inspect.unwrap(getattr(fn, "func", fn))
