"""Reads a streaming reply's socket once for each delta that is logged, and not once for each token.

Waking up costs more than the token does, and the tokens would wait as long for their commit anyway. This sits below
TLS, which hands over one record at a time and so can't tell whether more has come.
"""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from anyio.abc import ByteStream

READ_SECONDS = 0.06
"""Between reads. It is longer than config.FLUSH_SECONDS, so that tokens don't wait a second time to be logged."""
BACKLOG_BYTES = 16_384
"""After a read of this much, more is probably waiting."""
SECONDS_PER_STREAM, LONGEST_SECONDS = 0.0025, 0.15
"""In a crowd each stream is read less often. That delays tokens far less than an event loop with no time to spare."""

_waiting: set["Paced"] = set()


async def trace(event: str, info: dict[str, Any]) -> None:
    """For httpx2's trace extension, which sees each new connection, whether or not it is to a proxy."""
    # The attribute is httpcore2's own. If a release drops it, replies only cost more to read.
    if event.endswith("connect_tcp.complete") and hasattr(connection := info["return_value"], "_stream"):
        connection._stream = Paced(connection._stream)


class Paced(ByteStream):
    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream
        self._began = math.inf
        self._due = 0.0

    async def receive(self, max_bytes: int = 65536) -> bytes:
        _waiting.add(self)
        try:
            if (early := self._due - time.monotonic()) > 0:
                await asyncio.sleep(early)
            data = await self._stream.receive(max_bytes)
        finally:
            _waiting.discard(self)
        now = time.monotonic()
        self._began = min(self._began, now)
        # A handshake, an error or a reply that comes all at once is over before the pacing starts.
        if now - self._began > READ_SECONDS and len(data) < BACKLOG_BYTES:
            self._due = now + max(READ_SECONDS, min(SECONDS_PER_STREAM * len(_waiting), LONGEST_SECONDS))
        return data

    async def send(self, item: bytes) -> None:
        self._began, self._due = math.inf, 0.0
        await self._stream.send(item)

    async def send_eof(self) -> None:
        await self._stream.send_eof()

    async def aclose(self) -> None:
        await self._stream.aclose()

    @property
    def extra_attributes(self) -> Mapping[Any, Callable[[], Any]]:
        return self._stream.extra_attributes
