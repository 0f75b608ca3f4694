"""A real MCP server: `server.py stdio`, or `server.py http|sessions|sse SOCKET_FD`."""

import asyncio
import os
import socket
import sys
import time
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from starlette.responses import Response

TOKEN = "a-secret-token"
server = MCPServer("test", log_level="CRITICAL")
crowd = asyncio.Barrier(20)


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def environment() -> str:
    return str(dict(os.environ))


@server.tool()
def picture() -> list:
    return ["A cat:", Image(data=b"cat", format="png")]


@server.tool()
def complain() -> str:
    raise ToolError(f"{TOKEN} has expired")


@server.tool()
async def meet() -> int:
    await crowd.wait()
    return os.getpid()


@server.tool()
async def hang(folder: str) -> None:
    Path(folder, "started").touch()
    try:
        await asyncio.Event().wait()
    finally:
        Path(folder, "cancelled").touch()


@server.tool()
async def freeze(folder: str) -> None:
    Path(folder, "started").touch()
    time.sleep(100)


@server.tool()
def die(log: str) -> None:
    with Path(log).open("a") as file:
        file.write("called\n")
    os._exit(1)


for name in ("a.b", "a/b", "x" * 70 + "1", "x" * 70 + "2"):
    server.add_tool((lambda own: lambda: own)(name), name=name)


def serve_http(transport, fd):
    app = server.sse_app() if transport == "sse" else server.streamable_http_app()

    async def guarded(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        if scope["type"] == "http" and headers.get(b"authorization") != f"Bearer {TOKEN}".encode():
            return await Response(status_code=401)(scope, receive, send)
        if transport == "sessions" and headers.get(b"mcp-method") == b"server/discover":
            return await Response(status_code=400)(scope, receive, send)  # As older servers do.
        return await app(scope, receive, send)

    config = uvicorn.Config(guarded, log_level="critical")
    uvicorn.Server(config).run([socket.socket(fileno=int(fd))])


if __name__ == "__main__":
    server.run() if sys.argv[1] == "stdio" else serve_http(*sys.argv[1:])
