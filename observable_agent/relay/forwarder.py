"""Passes requests on, and each chunk of the response back as it arrives. It reads nothing, and waits for no log."""

import asyncio
import io
import json
import logging
import secrets
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import aiohttp
from aiohttp import web
from aiohttp.http import HttpProcessingError
from yarl import URL

from observable_agent.log.text import well_formed
from observable_agent.relay import traffic
from observable_agent.relay.background import Background
from observable_agent.relay.entrance import Entrance
from observable_agent.relay.traffic import Canned, Departed, Ended, Head, Inbound, Intercept, Tap
from observable_agent.relay.upstreams import Route, UnsureError, Upstream
from observable_agent.wire.encoding import CHUNK_BYTES
from observable_agent.wire.endpoints import format_at
from observable_agent.wire.proxies import proxy_for

logger = logging.getLogger(__name__)
# aiohttp would print a stack trace, and the bytes, for each request that isn't HTTP.
logger.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

HEADER_BYTES = 256_000
IDLE_SECONDS = 4
"""Under the 5 s after which many servers drop a connection, so that no request is sent into a closing one."""
_THIS_HOP = frozenset(
    "connection keep-alive proxy-authorization proxy-connection te trailer transfer-encoding upgrade".split()  # noqa: SIM905
)
_ADDED_TO_REQUESTS = ("Accept", "Accept-Encoding", "User-Agent", "Content-Type")
_ADDED_TO_RESPONSES = ("Server", "Date", "Content-Type")
_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class _Relayed(web.StreamResponse):
    absent: Iterable[str] = ()
    """Headers that aiohttp adds by itself, and the upstream didn't send."""


def forwarding(entrance: Entrance, tap: Tap, intercept: Intercept | None = None) -> Background:
    async def serve() -> None:
        async with Forwarder(entrance, tap, intercept).serving():
            await asyncio.Future()

    return Background("relay", serve)


class Forwarder:
    def __init__(self, entrance: Entrance, tap: Tap, intercept: Intercept | None = None) -> None:
        self._entrance, self._tap, self._intercept = entrance, tap, intercept

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        app = web.Application()
        app.router.add_route("*", r"/{rest:[\s\S]*}", self._handle)
        app.on_response_prepare.append(_without_additions)
        limits: dict[str, Any] = {"max_line_size": HEADER_BYTES, "max_field_size": HEADER_BYTES}
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=logger,
            handler_cancellation=True,
            auto_decompress=False,
            shutdown_timeout=0.1,
            **limits,
        )
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(),  # the program has its own
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=_ADDED_TO_REQUESTS,
            auto_decompress=False,
            max_line_size=HEADER_BYTES,
            max_field_size=HEADER_BYTES,
        ) as self._session:
            await runner.setup()
            await web.SockSite(runner, self._entrance.listener, backlog=socket.SOMAXCONN).start()
            try:
                yield
            finally:
                await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        _, token, variable, *_ = [*request.raw_path.partition("?")[0].split("/", 3), "", ""]
        route = self._entrance.routes.get(variable)
        if not (secrets.compare_digest(well_formed(token).encode(), self._entrance.token.encode()) and route):
            return _response(_problem(404, "This isn't an address that `observable-agent watch` gave out."))
        rest = request.raw_path.removeprefix(self._entrance.prefix(variable))
        base = route.path.rstrip("/")
        below = rest.startswith(base) and rest[len(base) :][:1] in ("", "/", "?")
        inbound = Inbound(
            variable, request.method, rest[len(base) :] if below else rest, _passed(request.headers.items())
        )
        content: bytes | AsyncIterator[bytes] | None = request.content.iter_any() if request.body_exists else None
        if request.method == "POST" and format_at(inbound.path):
            content = await _whole(request.content)
            inbound = replace(inbound, body=content if isinstance(content, bytes) else None)
        if self._intercept:
            answer = await self._intercept(inbound)
            if isinstance(answer, Canned):
                self._note(
                    inbound, Departed(None), Head(answer.status, answer.content_type), answer.body, Ended("whole")
                )
                return _response(answer)
            inbound, content = answer, content if answer.body is None else answer.body
        try:
            upstream = route.upstream_for(inbound.keys.values(), self._entrance.is_loaded)
        except UnsureError as error:
            self._note(inbound, Ended("refused", str(error)))
            return _response(_problem(400, str(error)))
        return await self._forward(request, inbound, content, route, upstream, url_for(upstream, inbound.target, below))

    async def _forward(
        self,
        request: web.Request,
        inbound: Inbound,
        content: bytes | AsyncIterator[bytes] | None,
        route: Route,
        upstream: Upstream,
        url: URL,
    ) -> web.StreamResponse:
        self._note(inbound, Departed(upstream.address))
        ended, response = Ended("hung_up"), _Relayed()
        headers = onward(inbound, upstream)
        if isinstance(content, bytes) and len(content) > CHUNK_BYTES:
            headers, content = [*headers, ("Content-Length", str(len(content)))], _slices(content)
        try:
            if request.headers.get("upgrade", "").lower() == "websocket":
                return await self._tunnel(request, url, headers)
            async with self._session.request(
                inbound.method,
                url,
                headers=headers,
                data=content,
                allow_redirects=False,
                proxy=self._proxy(url),
                ssl=self._tls if url.scheme == "https" else True,
            ) as reply:
                self._note(
                    inbound, Head(reply.status, *(reply.headers.get(f"content-{x}", "") for x in ("type", "encoding")))
                )
                response.set_status(reply.status, reply.reason)
                response.headers.extend(_passed(reply.headers.items()))
                response.absent = [name for name in _ADDED_TO_RESPONSES if name not in reply.headers]
                if location := reply.headers.get("location"):
                    response.headers["location"] = self._back_through_us(location, url, route)
                await response.prepare(request)
                while chunk := await reply.content.readany():
                    # Noted first: the program may send its next request the moment that it has this.
                    if inbound.body is not None:
                        self._note(inbound, chunk, *[Ended("whole")] * reply.content.at_eof())
                    await response.write(chunk)
                ended = Ended("whole")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if request.transport is None or request.transport.is_closing():
                return response
            cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
            if not response.prepared:
                ended = Ended("broken", f"Can't reach {url.origin()} ({cause}). Check {route.variable} and any proxy.")
                return _response(_problem(502, ended.message))
            ended = Ended("broken", f"{url.origin()} broke off its reply ({cause}).")
            request.transport.close()  # with no last chunk, so that the program too sees a broken reply
        finally:
            self._note(inbound, ended)
        return response

    async def _tunnel(self, request: web.Request, url: URL, headers: list[tuple[str, str]]) -> web.StreamResponse:
        offered = [name.strip() for name in request.headers.get("sec-websocket-protocol", "").split(",") if name]
        try:
            theirs = await self._session.ws_connect(
                url,
                headers=[(name, value) for name, value in headers if not name.lower().startswith("sec-websocket-")],
                protocols=offered,
                proxy=self._proxy(url),
                ssl=self._tls if url.scheme == "https" else True,
                max_msg_size=0,
            )
        except aiohttp.WSServerHandshakeError as error:
            return _response(_problem(error.status, f"{url.origin()} refused the WebSocket."))
        ours = web.WebSocketResponse(protocols=[theirs.protocol] if theirs.protocol else (), max_msg_size=0)
        async with theirs:
            await ours.prepare(request)
            await asyncio.gather(_pump(ours, theirs), _pump(theirs, ours))
        return ours

    def _note(self, inbound: Inbound, *passages: traffic.Passage) -> None:
        now = time.time()
        self._tap.extend((inbound, now, passage) for passage in passages)

    def _back_through_us(self, location: str, url: URL, route: Route) -> str:
        """A client drops its key when it is sent to another origin, which the upstream's own is while we relay."""
        whole, origin = urljoin(str(url), location), str(url.origin())
        if not whole.startswith(f"{origin}/"):
            return location
        return self._entrance.origin + self._entrance.prefix(route.variable) + whole.removeprefix(origin)

    def _proxy(self, url: URL) -> str | None:
        return proxy_for(str(url), self._entrance.settings)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Trusts what the program's own client would have."""
        import certifi

        context = ssl.create_default_context()
        for file in filter(None, [certifi.where(), *map(self._entrance.settings.get, _CERTIFICATES)]):
            with suppress(OSError):
                context.load_verify_locations(file)
        return context


async def _whole(stream: aiohttp.StreamReader) -> bytes | AsyncIterator[bytes]:
    """The body, or past the limit a stream of it."""
    body = io.BytesIO()  # which gives its value without a copy

    async def streamed() -> AsyncIterator[bytes]:
        yield body.getvalue()
        async for chunk in stream.iter_any():
            yield chunk

    while chunk := await stream.readany():
        body.write(chunk)
        if body.tell() > traffic.MAX_BODY_BYTES:
            return streamed()
    return body.getvalue()


async def _slices(body: bytes) -> AsyncIterator[bytes]:
    """Given whole, a body is copied several times on its way to the socket."""
    for at in range(0, len(body), CHUNK_BYTES):
        yield body[at : at + CHUNK_BYTES]


def _passed(headers: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    return tuple((name, value) for name, value in headers if name.lower() not in _THIS_HOP)


def onward(inbound: Inbound, upstream: Upstream) -> list[tuple[str, str]]:
    dropped = {"host", "expect"} | ({"content-length"} if inbound.body is not None else set())
    added = []
    if login := urlsplit(upstream.url).netloc.rpartition("@")[0]:  # as clients do with a password in the address
        dropped.add("authorization")
        added.append(("Authorization", f"Basic {b64encode(unquote(login).encode()).decode()}"))
    return [(name, value) for name, value in inbound.headers if name.lower() not in dropped] + added


def url_for(upstream: Upstream, target: str, below: bool) -> URL:
    """Built from parts, so that nothing in the target can name another host."""
    base, (path, _, query) = URL(upstream.url), target.partition("?")
    return URL.build(
        scheme=base.scheme,
        authority=base.raw_authority.rpartition("@")[2],
        path=(base.raw_path.rstrip("/") if below else "") + path,
        query_string="&".join(filter(None, (base.raw_query_string, query))),
        encoded=True,
    )


_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse


async def _pump(source: _Socket, sink: _Socket) -> None:
    with suppress(ConnectionError):
        async for message in source:
            if message.type == aiohttp.WSMsgType.TEXT:
                await sink.send_str(message.data)
            elif message.type == aiohttp.WSMsgType.BINARY:
                await sink.send_bytes(message.data)
    code = source.close_code
    await sink.close(code=code if code and code not in (1005, 1006) else 1001)  # those two may not be sent


async def _without_additions(request: web.Request, response: web.StreamResponse) -> None:
    for name in response.absent if isinstance(response, _Relayed) else ():
        response.headers.popall(name, None)


def _problem(status: int, message: str) -> Canned:
    error = {"error": {"type": "relay_error", "message": f"observable-agent watch: {message}"}}
    return Canned(status, "application/json", json.dumps(error).encode())


def _response(canned: Canned) -> web.Response:
    return web.Response(status=canned.status, body=canned.body, headers={"Content-Type": canned.content_type})
