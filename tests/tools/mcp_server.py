"""An MCP server that misbehaves on request. Given a port, it speaks streamable HTTP on loopback, else stdio."""

import asyncio
import os
import sys
import threading

from mcp.server.mcpserver import MCPServer

server = MCPServer("troubled")


@server.tool(name="process.id")
def process_id() -> int:
    return os.getpid()


@server.tool()
def rows() -> list[str]:
    return []


@server.tool()
def die() -> None:
    os._exit(1)


@server.tool()
async def dawdle() -> None:
    await asyncio.Event().wait()


@server.tool()
async def freeze() -> None:
    threading.Event().wait()


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        print("A banner, which isn't JSON.", flush=True)
        server.run()
