"""A run's frames as a stream: the timeline as it stands, then what changes, then how it ended."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from pydantic_core import to_json

from observable_agent.errors import StoreError
from observable_agent.log import events as ev
from observable_agent.log.state import fold
from observable_agent.runtime.history.indexing import keep_checks
from observable_agent.runtime.runner import Queued
from observable_agent.runtime.service import Service
from observable_agent.store.kept import is_long
from observable_agent.views.html.templating import printable
from observable_agent.views.html.timeline import Controls, Timeline
from observable_agent.web.api import waiting
from observable_agent.web.lens import Lens
from observable_agent.web.page.frames import Frame, Frames

QUIET_SECONDS = 1
"""After this long with no event, the runner is asked what the run is waiting for."""


def timeline_for(service: Service, lens: Lens, controls: Controls) -> Timeline:
    state = fold(lens.read())
    row = service.store.row(state.id)
    carries = controls == "own" and bool(lens.caller and lens.caller.carries_on(row))
    running = row.status == "running" or row.head > state.seq
    return Timeline(state, controls, running=running, carries=carries, imported=row.imported)


def head_of(seq: int, status: str) -> str:
    """Changes whenever the run does. An interruption writes no event."""
    return f"{seq} {status}"


async def feed(service: Service, timeline: Timeline, lens: Lens, *, once: bool) -> AsyncGenerator[bytes, None]:
    """A stream that ends without {"head"} was cut, and the page opens another. The head of a live run is null."""
    state = timeline.state
    timeline.waiting = await waiting(service, state.id, lens.caller)
    frames, queued = Frames(timeline), isinstance(timeline.waiting, Queued)
    about = {
        "task": printable(state.question[:200]),
        "own": timeline.controls == "own",
        "carries": timeline.carries,
        "watched": bool(state.started.group),  # a fork without the program is ours to stop and carry on
        "outcome": timeline.outcome,
        "queued": queued,
    }
    timeline.hurried = is_long(state)
    yield await asyncio.to_thread(lambda: _encoded([*frames.first(), {"about": about}]))
    if timeline.hurried:
        yield _encoded(await asyncio.to_thread(frames.checks))
    if timeline.unchecked and lens.caller and lens.caller.is_owner:  # nobody else has the log as it is stored
        with suppress(StoreError):
            await asyncio.to_thread(keep_checks, service.store, state)
    if timeline.outcome == "running" and once:
        yield _encoded([{"head": None}])
        return
    if timeline.outcome == "running":
        async with aclosing(_follow(service, frames, lens)) as changes:
            async for change in changes:
                if queued != (queued := isinstance(frames.timeline.waiting, Queued)):
                    change.append({"about": {"queued": queued}})
                yield _encoded(change)
    timeline = frames.timeline
    if timeline.outcome == "running":
        if (await asyncio.to_thread(service.store.row, state.id)).status != "interrupted":
            return
        timeline.running, timeline.waiting = False, await waiting(service, state.id, lens.caller)
        yield _encoded(await asyncio.to_thread(frames.last))
    head = head_of(max(state.seq, lens.row.head), timeline.outcome)
    yield _encoded([{"ended": timeline.outcome, "wait": _wait_left(state.finished), "head": head}])


def _wait_left(ending: ev.RunFinished | None) -> float | None:
    """By our clock, since the reader's may be wrong."""
    if ending is None or ending.retry_after is None:
        return None
    return max(ending.time + ending.retry_after - time.time(), 0)


async def _follow(service: Service, frames: Frames, lens: Lens) -> AsyncGenerator[list[Frame], None]:
    state = frames.timeline.state
    async with aclosing(service.store.follow_with_silences(state.id, state.seq, QUIET_SECONDS)) as events:
        async for event in events:
            if event is None:
                yield frames.waiting(await waiting(service, state.id, lens.caller))
            elif isinstance(event, ev.ModelFinished | ev.RunFinished):  # prices, marks and receipts take a while
                yield await asyncio.to_thread(frames.after, lens.next(event))
            else:
                yield frames.after(lens.next(event))


def _encoded(frames: list[Frame]) -> bytes:
    return b"".join(b"data:%b\n\n" % to_json(frame) for frame in frames)
