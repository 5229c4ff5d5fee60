"""One attempt at a step: ask the model, log its reply as it streams, and decide what a failure leads to."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import aclosing
from itertools import groupby
from typing import Protocol

from observable_agent import config
from observable_agent.log import events as ev
from observable_agent.log.state import State
from observable_agent.loop.course import wait_to_retry
from observable_agent.loop.prompt import Requests
from observable_agent.models.protocol import Delta, Model, ModelError, Progress
from observable_agent.wire.request import Request


class Commit(Protocol):
    def __call__(self, *events: ev.Event) -> Awaitable[None]: ...


async def attempt(requests: Requests, model: Model, record: Commit, retry_wait: float, spent: str | None) -> None:
    state = requests.state
    if state.failure and state.failure.wait:
        await asyncio.sleep(state.failure.wait)
    step, request = state.next_step, requests.next(last=spent is not None)
    hashed = requests.digester.of(model.render(request))
    await record(
        ev.ModelStarted(step=step, attempt=state.tries + 1, request_hash=hashed, final=request.final, spent=spent)
    )
    arrived: list[Delta | Progress] = []
    news = asyncio.Event()
    reading = asyncio.create_task(_read(model, request, step, arrived, news))
    reading.add_done_callback(lambda _: news.set())
    try:
        # Reading never waits for the database: whatever arrives during one commit goes into the next.
        due = 0.0
        while await news.wait() and not reading.done():
            if (early := due - time.monotonic()) > 0 and (await asyncio.wait([reading], timeout=early))[0]:
                break
            news.clear()
            due = time.monotonic() + config.FLUSH_SECONDS
            if deltas := _take(arrived, step):
                await record(*deltas)
    finally:
        reading.cancel()
        await asyncio.wait([reading])
    result = reading.result()
    ending = _after_failure(state, result, retry_wait) if isinstance(result, ModelError) else [result]
    await record(*_take(arrived, step), *ending)


async def _read(
    model: Model, request: Request, step: int, arrived: list[Delta | Progress], news: asyncio.Event
) -> ev.ModelFinished | ModelError:
    began, first_token = time.monotonic(), None
    try:
        async with aclosing(model.stream(request)) as stream:
            async for item in stream:
                if isinstance(item, ev.Reply):
                    duration = time.monotonic() - began
                    return ev.ModelFinished(**dict(item), step=step, duration=duration, first_token=first_token)
                arrived.append(item)
                news.set()
                if first_token is None and isinstance(item, Delta):
                    first_token = time.monotonic() - began
    except ModelError as error:
        return error
    return ModelError("stream_error", "The model's stream ended without a reply. Try again.")


def _take(arrived: list[Delta | Progress], step: int) -> list[ev.Event]:
    events: list[ev.Event] = []
    for _, group in groupby(arrived, lambda item: item.channel if isinstance(item, Delta) else None):
        items = list(group)
        if isinstance(last := items[-1], Progress):
            events.append(ev.ModelProgress(step=step, message=last.message))
        elif text := "".join(item.text for item in items if isinstance(item, Delta)):
            events.append(ev.TextDelta(step=step, channel=last.channel, text=text))
    arrived.clear()
    return events


def _after_failure(state: State, error: ModelError, retry_wait: float) -> list[ev.Event]:
    def failed(wait: float | None) -> ev.ModelFailed:
        return ev.ModelFailed(
            step=state.next_step, kind=error.kind, message=str(error), wait=wait, retry_after=error.retry_after
        )

    if error.kind == "context" and (oldest := _oldest_half(state)):
        return [failed(0), ev.ContextShortened(step=state.next_step, calls=oldest, keep=config.SHORTENED_CHARS)]
    return [failed(wait_to_retry(state, retry_wait) if error.retry else None)]


def _oldest_half(state: State) -> list[tuple[int, int]]:
    """The oldest observations that hold half of the text which could still be dropped."""
    spare = {
        (step.number, index): extra
        for step in state.steps
        for index, call in enumerate(step.calls)
        if call.result
        and call.shortened_to is None
        and (extra := len(call.result.text) - config.SHORTENED_CHARS - len(config.SHORTENED)) > 0
    }
    chosen, wanted = [], sum(spare.values()) / 2
    for position, extra in spare.items():
        if wanted > 0:
            chosen.append(position)
            wanted -= extra
    return chosen
