"""Reads a streaming reply once for each delta that is logged, and not once for each token.

Waking up costs more than the token does, and the tokens would wait as long for their commit anyway.
"""

import asyncio
import math
import os
import re
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from anyio.abc import ByteStream, SocketAttribute
from anyio.streams.tls import TLSAttribute

READ_SECONDS = 0.06
"""Between reads. It is longer than config.FLUSH_SECONDS, so that tokens don't wait a second time to be logged."""
BACKLOG_BYTES = 16_384
"""After a read of this much, more is probably waiting."""
SECONDS_PER_STREAM, LONGEST_SECONDS = 0.004, 0.18
"""In a crowd each stream is read less often. That delays tokens far less than an event loop with no time to spare."""
BEAT_SECONDS = 0.03
"""Reads fall on a common beat, so that several streams share a wake-up and a commit."""

_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,8})\r\n")
_BETWEEN_CHUNKS = b"\n\r\n"
"""Ends a response's head, and each chunk that ends with a whole line."""

_waiting: set["Paced"] = set()


async def trace(event: str, info: dict[str, Any]) -> None:
    """For httpx2's trace extension, which sees each new connection, whether or not it is to a proxy."""
    # The attribute is httpcore2's own. If a release drops it, replies only cost more to read.
    connection: Any = info.get("return_value")
    if not hasattr(connection, "_stream"):
        return
    if event.endswith("connect_tcp.complete"):
        connection._stream = Joined(Paced(connection._stream))
    elif event.endswith("start_tls.complete"):
        connection._stream = Joined(connection._stream)


class _Wrapper(ByteStream):
    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream

    async def send(self, item: bytes) -> None:
        await self._stream.send(item)

    async def send_eof(self) -> None:
        await self._stream.send_eof()

    async def aclose(self) -> None:
        await self._stream.aclose()

    @property
    def extra_attributes(self) -> Mapping[Any, Callable[[], Any]]:
        return self._stream.extra_attributes


class Paced(_Wrapper):
    """It sits below TLS, which hands over one record at a time and so can't tell whether more has come."""

    def __init__(self, stream: ByteStream) -> None:
        super().__init__(stream)
        self._socket = stream.extra(SocketAttribute.raw_socket)
        self._began, self._due = math.inf, 0.0

    async def receive(self, max_bytes: int = 65536) -> bytes:
        _waiting.add(self)
        try:
            data = (self._due and await self._when_due(max_bytes)) or await self._stream.receive(max_bytes)
        finally:
            _waiting.discard(self)
        now = time.monotonic()
        self._began, self._due = min(self._began, now), 0.0
        # A handshake, an error or a reply that comes all at once is over before the pacing starts.
        if now - self._began > READ_SECONDS and len(data) < BACKLOG_BYTES:
            interval = max(READ_SECONDS, min(SECONDS_PER_STREAM * len(_waiting), LONGEST_SECONDS))
            self._due = round((now + interval) / BEAT_SECONDS) * BEAT_SECONDS
        return data

    async def _when_due(self, max_bytes: int) -> bytes:
        """What has come by then. Through anyio, the loop would first be asked to watch the socket, and then not to."""
        await asyncio.sleep(self._due - time.monotonic())
        with suppress(OSError):
            return os.read(self._socket.fileno(), max_bytes) if os.name == "posix" else b""
        return b""

    async def send(self, item: bytes) -> None:
        self._began, self._due = math.inf, 0.0
        await self._stream.send(item)


class Joined(_Wrapper):
    """Each token is an HTTP chunk, and httpx2 spends more on a chunk than we do on a token. So a read's become one."""

    def __init__(self, stream: ByteStream) -> None:
        super().__init__(stream)
        self._tls = stream.extra(TLSAttribute.ssl_object, None)
        self._between_chunks = False

    async def receive(self, max_bytes: int = 65536) -> bytes:
        records = [await self._stream.receive(max_bytes)]
        with suppress(ssl.SSLError):  # Nothing more has come. If it is a real fault, the next read meets it again.
            while self._tls and (record := self._tls.read(max_bytes)):
                records.append(record)
        data = b"".join(records)
        aligned, self._between_chunks = self._between_chunks, data.endswith(_BETWEEN_CHUNKS)
        return _joined(data) if aligned else data


def _joined(data: bytes) -> bytes:
    """The whole chunks at the start as one, and the rest as it is. No line of an event stream looks like a size."""
    bodies, done = [], 0
    while (line := _CHUNK_SIZE.match(data, done)) and (size := int(line[1], 16)):
        end = line.end() + size
        if not data.startswith(b"\r\n", end):
            break
        bodies.append(data[line.end() : end])
        done = end + 2
    return b"%x\r\n%b\r\n%b" % (sum(map(len, bodies)), b"".join(bodies), data[done:]) if bodies[1:] else data
