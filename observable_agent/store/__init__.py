"""Where runs are kept: SQLite by default, PostgreSQL by URL."""

from functools import lru_cache

from observable_agent.store.rows import RunRow
from observable_agent.store.store import Store, new_id
from observable_agent.store.writer import FencedError

__all__ = ["FencedError", "RunRow", "Store", "new_id", "open_store"]


@lru_cache(maxsize=4)
def open_store(url: str) -> Store:
    """One store for each database, shared by every thread and event loop of the process."""
    return Store(url)
