"""Calls to one MCP server, in a session that is started again when it is lost."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Self, TextIO, cast

import anyio
import httpx2
import mcp_types as types
from mcp.client.client import Client
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic_core import from_json, to_json

from ..tool import ToolError, ToolFault
from . import keeper
from .config import Server

RESTART_DELAY_S = 1.0
"""After a failed start, so that a thousand runs do not start a broken server a thousand times."""
START_TIMEOUT_S = 60
"""Long enough for npx or uvx to download a server."""
MAX_PAGES = 500
KEPT_BYTES = 20_000
PIPE_BYTES = 2**20
"""The most that a pipe holds, so that one read empties it."""

# The SDK logs tracebacks that quote what a server wrote, secrets too. Failures reach us anyway.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class Connection:
    """Belongs to one event loop."""

    def __init__(self, name: str, server: Server) -> None:
        self.name, self._server = name, server
        self.scripts = server.scripts
        self._sessions: list[Session] = []

    async def tools(self) -> list[types.Tool]:
        session, _ = await self._connected()
        return session.tools

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """A call that may have reached the tool is never sent again."""
        session, client = await self._connected()
        try:
            try:
                result = await client.call_tool(tool, arguments)
            except SessionNotFoundError:  # It was restarted, and has turned the call away.
                session.close()
                _, client = await self._connected()
                result = await client.call_tool(tool, arguments)
        except ToolError:
            raise
        except ConnectionClosedError:
            said = self._says("was lost, so the outcome of this call is unknown.")
            raise ToolFault(said, "mcp_lost") from None
        except Exception as error:
            said = self._says(f"failed: {describe(error)}")
            if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
                raise ToolError(said) from None
            raise ToolFault(said, "mcp_failed") from None
        if result.is_error:  # Servers report an outage this way, as well as a bad input.
            raise ToolFault(self._server.redact(_as_text(result)), "mcp_error")
        return _as_text(result)

    async def close(self) -> None:
        for session in self._sessions:
            session.close()
        await asyncio.gather(*(session.task for session in self._sessions))

    async def _connected(self) -> "tuple[Session, Client]":
        last = self._sessions[-1] if self._sessions else None
        if not last or last.over:
            last = Session(self._server, RESTART_DELAY_S if last and not last.client else 0)
            self._sessions = [*(old for old in self._sessions if not old.task.done()), last]
        await last.settled.wait()
        if not last.client:
            raise ToolFault(self._says(f"did not start: {last.problem}"), "mcp_not_started")
        return last, last.client

    def _says(self, what: str) -> str:
        return f"MCP server {self.name!r} {self._server.redact(what)}"


def _as_text(result: types.CallToolResult) -> str:
    texts, data = [*map(_block_text, result.content)], result.structured_content
    if data is not None and not (texts and _already_said(data, texts)):
        texts.append(to_json(data).decode())
    return "\n".join(texts)


def _already_said(data: Any, texts: list[str]) -> bool:
    values = [*map(_parsed, texts)]
    # Servers wrap what is no object as {"result": …}, and give a list's items a block each.
    return data in values or any(data == {"result": x} for x in (*texts, *values, texts, values))


def _parsed(text: str) -> object:
    try:
        return from_json(text)
    except ValueError:
        return text


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}]({block.uri})"
        case _:
            return f"[{block.type} left out: only text can be shown]"


class Session:
    """Lives in a task of its own, so that no caller's deadline cuts it short for the others."""

    def __init__(self, server: Server, delay_s: float) -> None:
        self.tools: list[types.Tool] = []
        self.client: Client | None = None
        self.problem = "it was closed"
        self.settled = asyncio.Event()
        """Set once there is a client, or a problem for good."""
        self._server = server
        self._scope = anyio.CancelScope()
        self._ended = asyncio.Event()
        self._http_status = ""
        self.task = asyncio.create_task(self._live(delay_s))

    @property
    def over(self) -> bool:
        return self._ended.is_set() or self._scope.cancel_called

    def close(self) -> None:
        self._scope.cancel()

    async def _live(self, delay_s: float) -> None:
        try:
            with Stderr() as stderr:
                try:
                    await self._serve(delay_s, stderr.file)
                except Exception as error:
                    self.problem = self._http_status or describe(error)
                if not self.client:
                    lines = self._server.redact(stderr.end()).strip().splitlines()
                    self.problem += "".join(f"\n  {line[:500]}" for line in lines[-5:])
        finally:
            self._ended.set()
            self.settled.set()

    async def _serve(self, delay_s: float, log: TextIO) -> None:
        with self._scope:
            await asyncio.sleep(delay_s)
            with anyio.move_on_after(START_TIMEOUT_S) as starting:
                async with Client(self._transport(log), validate_tool_results=False) as client:
                    self.tools = await _list_tools(client)
                    self.client, starting.deadline = client, float("inf")
                    self.settled.set()
                    await self._ended.wait()
                    return
            self.problem = f"no answer in {START_TIMEOUT_S} s"

    @asynccontextmanager
    async def _transport(self, log: TextIO) -> AsyncGenerator[Any]:
        """The SDK tells only a caller that the server has gone, so its messages pass through us."""
        sender, receiver = anyio.create_memory_object_stream[Any]()

        async def relay() -> None:
            with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in read:
                    await sender.send(message)
                self._ended.set()

        with sender, receiver:
            async with AsyncExitStack() as stack:
                read, write = await self._open(stack, log)
                stack.callback(asyncio.create_task(relay()).cancel)
                yield receiver, write

    async def _open(self, stack: AsyncExitStack, log: TextIO) -> tuple[Any, Any]:
        server = self._server
        if server.command:
            # The SDK adds to `env` only HOME, PATH and the like, so no key of ours is passed on.
            args = ["-IS", keeper.__file__, str(os.getpid()), server.command, *server.args]
            process = StdioServerParameters(
                command=sys.executable, args=args, env=server.env, cwd=server.cwd
            )
            return await stack.enter_async_context(stdio_client(process, log))
        if server.type == "sse":
            return await stack.enter_async_context(sse_client(server.url, server.headers))
        http = httpx2.AsyncClient(
            headers=server.headers,
            timeout=httpx2.Timeout(None, connect=10),  # Each call has its own deadline.
            event_hooks={"response": [self._note_status]},
        )
        await stack.enter_async_context(http)
        return await stack.enter_async_context(
            streamable_http_client(server.url, http_client=http, keep_open_on_network_error=True)
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK words a wrong token and a server's crash alike."""
        status = f"HTTP {response.status_code} {response.reason_phrase}"
        self._http_status = status if response.is_error else ""


async def _list_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        new = {tool.name: tool for tool in page.tools if tool.name not in tools}
        tools |= new
        going_round = not new and (page.tools or page.next_cursor == cursor)
        if going_round or not (cursor := page.next_cursor):
            return [*tools.values()]
    raise ValueError(f"its list of tools has no end after {MAX_PAGES} pages")


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = cast(BaseExceptionGroup[BaseException], error).exceptions[0]
    return str(error) or type(error).__name__


class Stderr:
    """A pipe that the running loop keeps empty. Its end is kept, to say why a start failed."""

    def __enter__(self) -> Self:
        self._reading, writing = os.pipe()
        self.file, self._end = os.fdopen(writing, "w"), b""
        os.set_blocking(self._reading, False)
        asyncio.get_running_loop().add_reader(self._reading, self._read)
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.get_running_loop().remove_reader(self._reading)
        os.close(self._reading)
        self.file.close()

    def end(self) -> str:
        self._read()
        return self._end.decode(errors="replace")

    def _read(self) -> None:
        with suppress(BlockingIOError):
            self._end = (self._end + os.read(self._reading, PIPE_BYTES))[-KEPT_BYTES:]
