"""Where runs are kept: SQLite by default, PostgreSQL by URL."""

import threading
from functools import lru_cache

from observable_agent.store.rows import RunRow
from observable_agent.store.store import Store, new_id
from observable_agent.store.writer import FencedError

__all__ = ["FencedError", "RunRow", "Store", "new_id", "open_store"]

_stores = lru_cache(maxsize=4)(Store)
_opening = threading.Lock()


def open_store(url: str) -> Store:
    """One store for each database, shared by every thread and event loop of the process."""
    with _opening:
        return _stores(url)
