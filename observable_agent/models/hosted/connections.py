"""One pool of connections for each event loop, shared by every run on it."""

import asyncio
import functools
import io
import socket
import ssl
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from observable_agent.wire.encoding import CHUNK_BYTES, Encoded
from observable_agent.wire.proxies import proxy_for

CONNECT_SECONDS = 15
IDLE_SECONDS = 30

_pools: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, AsyncGenerator[None, None]]] = {}


async def post(url: str, headers: dict[str, str], body: Encoded | bytes) -> aiohttp.ClientResponse:
    """Redirects aren't followed, since the key would go with them."""
    proxy = proxy_for(url)
    secure = url.startswith("https:") or (proxy or "").startswith("https:")
    session, headers = await _pool(), headers | {"content-length": str(len(body))}
    use: dict[str, bool] = {}
    send = functools.partial(
        session.post, url, headers=headers, proxy=proxy, ssl=_tls() if secure else True, allow_redirects=False
    )
    try:
        return await send(data=_data(body), trace_request_ctx=use)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        if not use:
            raise
    # llama.cpp hangs up just after a stream, without having said that it would.
    return await send(data=_data(body), trace_request_ctx={})


def _data(body: Encoded | bytes) -> io.BytesIO | AsyncGenerator[bytes, None]:
    return _chunks(body) if isinstance(body, Encoded) and len(body) > CHUNK_BYTES else io.BytesIO(bytes(body))


async def _chunks(body: Encoded) -> AsyncGenerator[bytes, None]:
    for chunk in body.chunks():
        yield chunk


async def _note_reuse(session: object, context: SimpleNamespace, details: object) -> None:
    context.trace_request_ctx["reused"] = True


class _Resolver(AbstractResolver):
    """aiohttp's own uses the loop's default executor, which under Agent.stream a user's stuck tools can fill."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(thread_name_prefix="resolver")

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        found = await asyncio.wrap_future(
            self._threads.submit(socket.getaddrinfo, host, port, family, socket.SOCK_STREAM)
        )
        return [
            ResolveResult(
                hostname=host, host=str(at[0]), port=port, family=kind, proto=proto, flags=socket.AI_NUMERICHOST
            )
            for kind, _, proto, _, at in found
        ]

    async def close(self) -> None:
        self._threads.shutdown(wait=False)


async def _pool() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        tracing = aiohttp.TraceConfig()
        tracing.on_connection_reuseconn.append(_note_reuse)
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, resolver=_Resolver()),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            trace_configs=[tracing],
        )
        closer = _close_with(loop, session)
        _pools[loop] = session, closer
        await anext(closer)
    return _pools[loop][0]


async def _close_with(loop: asyncio.AbstractEventLoop, session: aiohttp.ClientSession) -> AsyncGenerator[None, None]:
    """A loop closes its unfinished async generators as it shuts down, which is the only hook that asyncio offers."""
    try:
        yield
    finally:
        del _pools[loop]
        await session.close()


@functools.cache
def _tls() -> ssl.SSLContext:
    """The same trust as the tools have: the system's store, or SSL_CERT_FILE and SSL_CERT_DIR."""
    import httpx2

    return httpx2.create_ssl_context()
