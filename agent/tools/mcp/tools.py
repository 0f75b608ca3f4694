"""The tools of MCP servers, as tools of ours."""

import asyncio
from collections.abc import Container, Generator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...models.wire import legal_name
from ..tool import Tool, ToolError, ToolFault

if TYPE_CHECKING:
    import mcp_types as types

    from .connection import Connection


@contextmanager
def mcp_tools(config: str | Path) -> Generator[list[Tool]]:
    """Connect to the servers of an `mcpServers` file, and give their tools. Raises ValueError.

    The connections live on a thread of their own, so the tools work from any event loop.
    """
    from .config import read_servers

    servers = read_servers(config)
    from anyio.from_thread import start_blocking_portal

    from .connection import Connection

    connections = [Connection(name, server) for name, server in servers.items()]
    with start_blocking_portal(name="askq-mcp") as portal:
        try:
            try:
                tools = portal.call(_gather_tools, connections)
            except ToolError as error:
                raise ValueError(f"{config}: {error}") from None
            yield tools
        finally:
            portal.call(_close, connections)


async def _gather_tools(connections: list["Connection"]) -> list[Tool]:
    listings = await asyncio.gather(*(connection.tools() for connection in connections))
    tools: dict[str, Tool] = {}
    for connection, listing in zip(connections, listings, strict=True):
        for theirs in listing:
            name = _free_name(f"{connection.name}_{theirs.name}", tools)
            tools[name] = _adapt(name, theirs, connection)
    return list(tools.values())


async def _close(connections: list["Connection"]) -> None:
    await asyncio.gather(*(connection.close() for connection in connections))


def _free_name(wanted: str, taken: Container[str]) -> str:
    name = legal_name(wanted)
    numbered = (f"{name[:58]}_{number}" for number in count(2))
    return name if name not in taken else next(each for each in numbered if each not in taken)


def _adapt(name: str, theirs: "types.Tool", connection: "Connection") -> Tool:
    home = asyncio.get_running_loop()

    async def call(**arguments: Any) -> str:
        if not home.is_running():
            said = f"{name} was called after its `with mcp_tools(…)` block had ended."
            raise ToolFault(said, "mcp_closed")
        sent = asyncio.run_coroutine_threadsafe(connection.call(theirs.name, arguments), home)
        return await asyncio.wrap_future(sent)  # Cancelling this cancels the call at the server.

    hints = theirs.annotations
    repeatable = hints and (hints.read_only_hint or hints.idempotent_hint)
    schema = dict(theirs.input_schema)
    schema.setdefault("properties", {})  # OpenAI refuses an object without them.
    about, scripts = theirs.description or "", connection.scripts
    return Tool(
        name, about, schema, call, once=not repeatable, scripts=scripts, builtin=True, remote=True
    )
