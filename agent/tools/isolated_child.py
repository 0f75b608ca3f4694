"""The child process that runs isolated tools: load one by name, call it, and wait for the next."""

import asyncio
import inspect
import json
import socket
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..agent import Agent
from .context import Context
from .isolation import identity, loading_tool
from .lifeline import hold_on
from .loading import USER_MODULE, load_file
from .masking import mask
from .tool import Tool, ToolError, ToolFault, tool


@cache
def _find(module: str | None, file: str | None, function: str, name: str) -> Tool:
    values = _load(module, file) if module and file else []
    held = [each for v in values for each in (v.tools if isinstance(v, Agent) else [v])]
    tools = [each for each in held if isinstance(each, Tool) and each.name == name]
    found = [each for each in tools if identity(each.fn) == function] or [
        tool(name=name)(each)
        for each in held
        if inspect.isroutine(each) and identity(each) == function
    ]
    if not found:
        raise LookupError("it is not defined at the top level of a file")
    if any(each.fn != found[0].fn for each in found):
        raise LookupError(f"{file} has two tools of that name")
    return found[0]


def _load(module: str, file: str) -> list[Any]:
    by_path = module == "__main__" or module.startswith(USER_MODULE)
    loading_tool.set()
    try:
        return [*vars(load_file(Path(file)) if by_path else import_module(module)).values()]
    finally:
        loading_tool.clear()


class _Server:
    def __init__(self, fd: int) -> None:
        connection = socket.socket(fileno=fd)
        connection.set_inheritable(False)
        self._stream = connection.makefile("rwb")

    def _exchange(self, **message: Any) -> dict[str, Any]:
        self._stream.write(json.dumps(message, default=str).encode() + b"\n")
        self._stream.flush()
        return self._receive()

    def _receive(self) -> dict[str, Any]:
        return json.loads(self._stream.readline() or sys.exit())

    async def _ask(self, prompt: str) -> str:
        return self._exchange(ask=prompt)["reply"]

    async def serve(self) -> None:
        wanted = self._receive()
        while True:
            sys.path[:] = wanted.pop("path")
            try:
                found = _find(**wanted)
            except Exception as error:
                said = f"{wanted['name']} cannot be isolated: {mask(str(error))}"
                wanted = self._exchange(error=said, kind="not_loaded")
                continue
            call = self._exchange(loaded=True)
            context = Context(call["key"], call["question"], self._ask)
            try:
                result = await found.call(call["arguments"], context)
            except ToolFault as fault:
                wanted = self._exchange(error=str(fault), kind=fault.kind)
            except ToolError as error:
                wanted = self._exchange(error=str(error))
            else:
                wanted = self._exchange(result=result, sources=context.sources)


if __name__ == "__main__":
    hold_on()
    asyncio.run(_Server(int(sys.argv[1])).serve())
