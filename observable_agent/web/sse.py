"""Server-sent events. FastAPI's writer passes each frame through two more tasks, at about three times the CPU."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import AnyStr

from starlette.responses import StreamingResponse
from starlette.types import Send

from observable_agent.errors import AgentError
from observable_agent.runtime.service import Service
from observable_agent.store import RunRow

logger = logging.getLogger(__name__)

KEEP_ALIVE_SECONDS = 15
RECHECK_SECONDS = 1


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, content: AsyncGenerator[AnyStr, None], status_code: int = 200) -> None:
        self._frames: AsyncGenerator[str | bytes, None] = _until_failure(content)
        super().__init__(self._frames, status_code, {"Cache-Control": "no-store", "X-Accel-Buffering": "no"})

    async def stream_response(self, send: Send) -> None:
        async def keep_alive() -> None:
            """Proxies close a silent connection."""
            while True:
                await asyncio.sleep(KEEP_ALIVE_SECONDS)
                await send({"type": "http.response.body", "body": b":\n\n", "more_body": True})

        ticking = asyncio.create_task(keep_alive())
        try:
            async with aclosing(self._frames):
                await super().stream_response(send)
        finally:
            ticking.cancel()


async def _until_failure(frames: AsyncGenerator[AnyStr, None]) -> AsyncGenerator[AnyStr, None]:
    try:
        async with aclosing(frames):
            async for frame in frames:
                if frame:
                    yield frame
    except AgentError:
        pass  # the status is sent already; the client reconnects and gets the reason
    except Exception:
        logger.exception("An event stream failed")


async def while_shared(
    service: Service, row: RunRow, frames: AsyncGenerator[AnyStr, None]
) -> AsyncGenerator[AnyStr, None]:
    """For a reader who came by a share link: revoking it also ends a stream that is open.

    While the run is quiet, `frames` must give empty ones, which aren't sent.
    """
    checked = time.monotonic()
    async with aclosing(frames):
        async for frame in frames:
            if time.monotonic() - checked > RECHECK_SECONDS:
                if (await asyncio.to_thread(service.store.row, row.id)).share != row.share:
                    return
                checked = time.monotonic()
            yield frame
