"""The feeds of the long, complete runs that were opened last. Writing one takes most of a second."""

from collections.abc import AsyncGenerator, Callable, Hashable
from contextlib import aclosing

from fastapi.concurrency import run_in_threadpool

from observable_agent.web.lens import Lens

MOST_BYTES = 64_000_000
Feed = AsyncGenerator[bytes, None]


class Opened:
    """A feed is filed under its log's checksum and its reader's rights, so it is never stale, or another's to see."""

    def __init__(self) -> None:
        self._feeds: dict[Hashable, list[bytes]] = {}
        """The one that was used last comes last. Only the event loop changes it."""

    def feed(self, lens: Lens, make: Callable[[], Feed]) -> Feed:
        """It blocks."""
        if not (lens.row.complete and (key := lens.key())):
            return make()
        return self._again(key, known) if (known := self._feeds.get(key)) else self._first(key, make(), lens)

    async def _again(self, key: Hashable, frames: list[bytes]) -> Feed:
        self._keep(key, frames)
        for frame in frames:
            yield frame

    async def _first(self, key: Hashable, fresh: Feed, lens: Lens) -> Feed:
        frames = []
        async with aclosing(fresh):
            async for frame in fresh:
                frames.append(frame)
                yield frame
        if await run_in_threadpool(lens.key) == key:  # a watched conversation may have gone on meanwhile
            self._keep(key, frames)

    def _keep(self, key: Hashable, frames: list[bytes]) -> None:
        self._feeds.pop(key, None)
        self._feeds[key] = frames
        while sum(len(frame) for feed in self._feeds.values() for frame in feed) > MOST_BYTES:
            del self._feeds[next(iter(self._feeds))]
