"""One pool of connections for each event loop, shared by every run on it."""

import asyncio
import functools
import ssl
from collections.abc import AsyncGenerator

import httpx2

CONNECT_SECONDS = 15
IDLE_SECONDS = 30

_pools: dict[asyncio.AbstractEventLoop, tuple[httpx2.AsyncClient, AsyncGenerator[None, None]]] = {}


async def pool() -> httpx2.AsyncClient:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        client = httpx2.AsyncClient(
            verify=_tls(),
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100, keepalive_expiry=IDLE_SECONDS),
            # A proxy named in the environment couldn't reach a server on this machine.
            mounts=dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]")),
        )
        closer = _close_with(loop, client)
        _pools[loop] = client, closer
        await anext(closer)
    return _pools[loop][0]


async def _close_with(loop: asyncio.AbstractEventLoop, client: httpx2.AsyncClient) -> AsyncGenerator[None, None]:
    """A loop closes its unfinished async generators as it shuts down, which is the only hook that asyncio offers."""
    try:
        yield
    finally:
        del _pools[loop]
        await client.aclose()


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
