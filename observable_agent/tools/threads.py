"""Blocking work, off the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Like asyncio.to_thread, but on a daemon thread of its own: hung work can't fill a pool or hold up the exit."""
    done: Future[T] = Future()

    def run() -> None:
        if not done.set_running_or_notify_cancel():
            return
        try:
            done.set_result(work())
        except StopIteration as error:  # an asyncio future refuses this one, and would never finish
            wrapped = RuntimeError("StopIteration")
            wrapped.__cause__ = error
            done.set_exception(wrapped)
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="tool", daemon=True).start()
    return await asyncio.wrap_future(done)
