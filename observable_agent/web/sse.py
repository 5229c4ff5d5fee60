"""Server-sent events."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.responses import StreamingResponse

from observable_agent.errors import AgentError
from observable_agent.service import Service
from observable_agent.store import RunRow

logger = logging.getLogger(__name__)

KEEP_ALIVE_SECONDS = 15
RECHECK_SECONDS = 1


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, content: AsyncGenerator[str, None], status_code: int = 200) -> None:
        super().__init__(_kept_alive(content), status_code, {"Cache-Control": "no-store", "X-Accel-Buffering": "no"})


async def _kept_alive(frames: AsyncGenerator[str, None]) -> AsyncGenerator[str, None]:
    """Proxies close a silent connection. The queue is short, so a slow reader holds little memory."""
    queue: asyncio.Queue[str | None] = asyncio.Queue(64)

    async def fill() -> None:
        try:
            async with aclosing(frames):
                async for frame in frames:
                    await queue.put(frame)
        except AgentError:
            pass  # the status is sent already; the client reconnects and gets the reason
        except Exception:
            logger.exception("An event stream failed")
        await queue.put(None)

    async def tick() -> None:
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await queue.put(":\n\n")

    tasks = [asyncio.create_task(fill()), asyncio.create_task(tick())]
    try:
        while (frame := await queue.get()) is not None:
            yield frame
    finally:
        for task in tasks:
            task.cancel()


async def while_shared(service: Service, row: RunRow, frames: AsyncGenerator[str, None]) -> AsyncGenerator[str, None]:
    """For a reader who came by a share link: revoking it also ends a stream that is open."""
    checked = time.monotonic()
    async with aclosing(frames):
        async for frame in frames:
            if time.monotonic() - checked > RECHECK_SECONDS:
                if (await asyncio.to_thread(service.store.row, row.id)).share != row.share:
                    return
                checked = time.monotonic()
            yield frame
