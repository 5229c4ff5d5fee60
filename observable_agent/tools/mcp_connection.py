"""One connection to an MCP server."""

import asyncio
import logging
import os
import tempfile
from contextlib import AsyncExitStack
from typing import TextIO

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from observable_agent.tools.mcp_config import ServerConfig
from observable_agent.tools.tool import ToolError, brief

_QUIET = logging.NullHandler()
_SHORTEST_SECRET = 8


class Connection:
    """Lives in a task of its own: the client must be left by the task that entered it, and cancels it on failure."""

    def __init__(self, config: ServerConfig) -> None:
        # With no handler at all, Python would print a stack trace for each stray line that a server writes.
        logging.getLogger("mcp").addHandler(_QUIET)
        self._config = config
        self._client: Client | None = None
        self._refusal = ""
        self._failure = "it was closed"
        self._settled, self._closing = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._hold())

    @property
    def closed(self) -> bool:
        return self._closing.is_set()

    async def client(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise ToolError(self._failure)
        return self._client

    def close(self) -> None:
        if not self.closed and not self._settled.is_set():
            self.task.cancel()
        self._closing.set()

    async def _hold(self) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    self._client = await self._opened(stack, log)
                    self._settled.set()
                    await self._closing.wait()
            except Exception as error:
                self._failure = self._cause(error, log)
            finally:
                self._client = None
                self._closing.set()
                self._settled.set()

    async def _opened(self, stack: AsyncExitStack, log: TextIO) -> Client:
        config = self._config
        if config.url:
            timeout = httpx2.Timeout(None, connect=10)
            http = httpx2.AsyncClient(headers=config.headers, timeout=timeout, event_hooks={"response": [self._note]})
            transport = streamable_http_client(config.url, http_client=await stack.enter_async_context(http))
        else:
            # The package adds PATH, HOME and the like to this env, and nothing else of ours: no keys.
            command = StdioServerParameters(command=config.command, args=config.args, env=config.env, cwd=config.cwd)
            transport = stdio_client(command, errlog=log)
        return await stack.enter_async_context(Client(transport))

    async def _note(self, response: httpx2.Response) -> None:
        """The package's own error doesn't tell a wrong key from a wrong path."""
        self._refusal = f"it answered HTTP {response.status_code}" if response.is_error else ""

    def _cause(self, error: BaseException, log: TextIO) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        log.seek(max(os.fstat(log.fileno()).st_size - 2000, 0))
        lines = [line for line in log.read().splitlines() if line.strip()]
        last_words = [line for line in lines if "error" in line.lower()][-1:] or lines[-1:]
        cause = self._refusal or "; ".join([str(error) or type(error).__name__, *last_words])
        for secret in (self._config.url, *self._config.env.values(), *self._config.headers.values()):
            if len(secret) >= _SHORTEST_SECRET:
                cause = cause.replace(secret, "…")
        return brief(cause)
