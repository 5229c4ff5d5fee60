"""Threads for the store's blocking work.

A loop's default executor won't do: under Agent.stream it is the user's, and their stuck tools can fill it.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar
from weakref import WeakKeyDictionary

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 64
"""Each is started only when the others are busy. Python's own few could all be taken by long runs."""

_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, ThreadPoolExecutor] = WeakKeyDictionary()


async def off_loop(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = ThreadPoolExecutor(THREADS, thread_name_prefix="store")
    return await loop.run_in_executor(_pools[loop], partial(work, *args, **kwargs))
