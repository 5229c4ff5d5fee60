"""One attempt at one reply: send the request, read the stream within its limits, and explain any failure."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TypeVar

import aiohttp

from observable_agent import __version__
from observable_agent.config import PREFIX, Settings
from observable_agent.errors import UsageError
from observable_agent.log.events import Reply
from observable_agent.models.hosted import connections
from observable_agent.models.hosted.concessions import conceded, concession_for
from observable_agent.models.hosted.destination import Destination, destination
from observable_agent.models.hosted.overflow import cut_prompt_warning
from observable_agent.models.hosted.pacing import Paced
from observable_agent.models.hosted.providers import PROVIDERS, parse_spec
from observable_agent.models.protocol import Delta, ModelError
from observable_agent.wire.encoding import Encoded
from observable_agent.wire.failures import MAX_ERROR_BYTES, Failure, refusal
from observable_agent.wire.fields import with_fields
from observable_agent.wire.formats import FORMATS
from observable_agent.wire.history import Json
from observable_agent.wire.prose import LiveText
from observable_agent.wire.reading import ReplyReader
from observable_agent.wire.request import Request
from observable_agent.wire.settling import settled

T = TypeVar("T")

LINGER_SECONDS = 0.25
"""How long to wait, after the last event, for the end of the body, which lets the connection be used again."""
ERROR_BODY_SECONDS = 5

_HEADERS = {
    "content-type": "application/json",
    "accept": "text/event-stream, application/json",
    "user-agent": f"observable-agent/{__version__}",
}
_LOST = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


class HostedModel:
    def __init__(self, spec: str, settings: Settings) -> None:
        self.spec = spec
        self._provider, self._name = parse_spec(spec)
        self._settings = settings
        self._conceded: list[str] = []

    def check(self) -> None:
        destination(self.spec, self._settings)

    def render(self, request: Request) -> Json:
        body: Json | None = request.rendered.get(self)
        if body is None:
            # Ollama ignores tool_choice, so only leaving the tools out keeps its models from calling them.
            bare = request.final and self._provider is PROVIDERS["ollama"]
            body = FORMATS[self._provider.format].render(self._name, replace(request, tools=()) if bare else request)
            if self._provider is PROVIDERS["openrouter"]:
                body["reasoning"] = {"enabled": True}
                if self._name.startswith("anthropic/"):
                    body["cache_control"] = {"type": "ephemeral"}
            body = request.rendered[self] = with_fields(body, request, self._provider.format)
        return body

    async def stream(self, request: Request) -> AsyncGenerator[Delta | Reply, None]:
        try:
            to = destination(self.spec, self._settings)
        except UsageError as error:
            raise ModelError("bad_request", str(error)) from None
        body, reader, live = self.render(request), ReplyReader(self._provider.format), LiveText()
        timing = _Timing(self._settings)
        try:
            while True:
                response = await self._send(to, body | reader.draft.continuation, reader, timing)
                async with response, aclosing(_deltas(response, reader, live, timing)) as deltas:
                    async for delta in deltas:
                        yield delta
                if not reader.carry_on():
                    break
            reply = settled(reader.finish(), reader.draft, request)
        except Failure as failure:
            raise to.explain(failure) from None
        except _LOST:
            raise to.explain(Failure("stream_error", "the connection was lost")) from None
        notes = [note for note in self._conceded if conceded(body, [note]) != body]
        if warning := cut_prompt_warning(request, reply.usage):
            notes.append(warning)
        yield reply.model_copy(update={"notes": notes, "first_chunk": timing.first_chunk})

    async def _send(
        self, to: Destination, body: Json, reader: ReplyReader, timing: "_Timing"
    ) -> aiohttp.ClientResponse:
        while True:
            body = conceded(body, self._conceded)
            sent = reader.draft.sent = Encoded(body)
            response = await _post(to, sent, timing)
            timing.heard()
            if 200 <= response.status < 300:
                return response
            failure = await _refusal(response, sent, timing)
            if not (note := concession_for(failure, body)):
                raise failure
            self._conceded = list(dict.fromkeys([*self._conceded, note]))


class _Timing:
    """An attempt's pace, and its two limits: on the whole of it, and on silence."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._began = self._heard = time.monotonic()
        self.gather_seconds = settings.gather_seconds
        self.first_chunk: float | None = None

    def heard(self) -> None:
        """Something came that was more than a keep-alive."""
        self._heard = time.monotonic()

    def chunk_came(self) -> None:
        self.first_chunk = self.first_chunk or time.monotonic() - self._began

    async def wait(self, work: Awaitable[T]) -> T:
        """Raises Failure if a limit is reached first."""
        whole, silence = self._settings.model_timeout, self._settings.stall_timeout
        end, stall = self._began + whole, self._heard + silence
        limit = asyncio.timeout(min(end, stall) - time.monotonic())
        try:
            async with limit:
                return await work
        except TimeoutError:
            if not limit.expired():
                raise
        if end <= stall:
            what, setting = f"didn't finish within {whole:g} s", "MODEL_TIMEOUT"
        else:
            what, setting = f"sent nothing for {silence:g} s", "STALL_TIMEOUT"
        raise Failure("unavailable", advice=f"{{who}} {what}: try again, or raise {PREFIX}{setting} if it is slow.")


async def _post(to: Destination, sent: Encoded, timing: _Timing) -> aiohttp.ClientResponse:
    try:
        return await timing.wait(connections.post(to.url, _HEADERS | to.headers, sent))
    except (*_LOST, ValueError) as error:
        # Its own words may hold the address, or a proxy's password.
        number = getattr(error, "errno", None)
        plain = isinstance(number, int) and number > 0 and not isinstance(error, aiohttp.ClientSSLError)
        cause = os.strerror(number) if number and plain else type(error).__name__
        if isinstance(error, aiohttp.ClientError) and not isinstance(error, aiohttp.InvalidURL):
            advice = "{who} can't be reached at {address}: check the address, your network and that it is running."
            raise Failure("unavailable", cause, advice=advice) from None
        advice = "No connection to {address} can be set up: check the base URL and the proxy and SSL variables."
        raise Failure("bad_request", cause, advice=advice) from None


async def _deltas(
    response: aiohttp.ClientResponse, reader: ReplyReader, live: LiveText, timing: _Timing
) -> AsyncGenerator[Delta, None]:
    body = Paced(response, timing.gather_seconds)
    while not reader.done:
        events = reader.events
        deltas = reader.feed(await timing.wait(body.read()))
        if news := reader.events > events:
            timing.chunk_came()
        for delta in deltas:
            for piece in live.feed(delta.text) if delta.channel == "text" else [delta]:
                yield piece
        if news:
            timing.heard()
    with suppress(*_LOST):
        async with asyncio.timeout(LINGER_SECONDS):
            while reader.draft.done and await response.content.readany():
                pass


async def _refusal(response: aiohttp.ClientResponse, sent: Encoded, timing: _Timing) -> Failure:
    """The status decides even if the body never arrives, so that a 429 can't turn into a timeout and be retried."""
    said = bytearray()
    with suppress(Failure, *_LOST):
        async with response, asyncio.timeout(ERROR_BODY_SECONDS):
            while len(said) < MAX_ERROR_BYTES and (data := await timing.wait(response.content.readany())):
                said += data
    return refusal(response.status, bytes(said[:MAX_ERROR_BYTES]), response.headers.get("retry-after"), sent)
