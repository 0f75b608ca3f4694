"""The child process that runs isolated tools: load one by name, call it, and wait for the next."""

import asyncio
import importlib
import json
import socket
import sys
from functools import cache
from pathlib import Path
from typing import Any

from .agent import Agent
from .context import Context
from .lifeline import hold_on
from .loading import USER_MODULE, load_file
from .tools import Tool, ToolError, tool


@cache
def _find(module: str | None, file: str | None, function: str | None, name: str) -> Tool:
    if module and file:
        by_path = module == "__main__" or module.startswith(USER_MODULE)
        values = vars(load_file(Path(file)) if by_path else importlib.import_module(module))
        for value in values.values():
            held: Any = value.tools if isinstance(value, Agent) else [value]
            for each in held:
                if isinstance(each, Tool) and each.name == name:
                    return each
        if function in values:
            return tool(name=name)(values[function])
    raise LookupError("it is not defined at the top level of a file")


class _Server:
    def __init__(self, fd: int) -> None:
        connection = socket.socket(fileno=fd)
        connection.set_inheritable(False)
        self._stream = connection.makefile("rwb")

    def _exchange(self, **message: Any) -> dict[str, Any]:
        self._stream.write(json.dumps(message).encode() + b"\n")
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
                wanted = self._exchange(error=f"{wanted['name']} cannot be isolated: {error}")
                continue
            call = self._exchange(loaded=True)
            context = Context(call["key"], call["question"], self._ask)
            try:
                result = await found.call(call["arguments"], context)
            except ToolError as error:
                wanted = self._exchange(error=str(error))
            else:
                wanted = self._exchange(result=result, sources=context.sources)


if __name__ == "__main__":
    hold_on()
    asyncio.run(_Server(int(sys.argv[1])).serve())
