"""PostgreSQL's LISTEN and NOTIFY. A notice only says where to look: one that is lost costs time, and nothing else."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, func

from observable_agent.store.database import Database

APPENDS = "observable_agent_appends"
"""Every append. Only processes with a viewer listen, so a worker isn't woken by the other workers' tokens."""
TURNS = "observable_agent_turns"
"""A run has ended, changed hands or been deleted."""
RUNS_IN_A_NOTICE = 200
"""PostgreSQL allows a notice 8,000 bytes."""


def payloads(heads: Mapping[str, int]) -> list[str]:
    pairs = iter(heads.items())
    return [json.dumps(some) for some in iter(lambda: dict(islice(pairs, RUNS_IN_A_NOTICE)), {})]


def turn(run_id: str) -> ColumnElement[Any]:
    return func.pg_notify(TURNS, *payloads({run_id: 0}))


class Listener:
    """Holds a connection of its own, and makes another after that is lost."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Any = None
        self._channels: set[str] = set()

    def listen(self, channels: set[str]) -> bool:
        """Whether any of the channels is new, so that its notices until now were missed."""
        new = channels - self._channels
        with self._closed_on_failure():
            if self._connection is None:
                self._connection = self._database.own_connection()
            for channel in new:
                self._connection.execute(f"LISTEN {channel}")
        self._channels |= new
        return bool(new)

    def wait(self, seconds: float) -> list[tuple[str, dict[str, int]]]:
        """The channel of each notice, and the head of each run that it names. Returns as soon as there is one."""
        found = []
        with self._closed_on_failure():
            for notice in self._connection.notifies(timeout=seconds, stop_after=1):
                with suppress(ValueError, TypeError):  # someone's NOTIFY by hand
                    found.append((notice.channel, dict(json.loads(notice.payload))))
        return found

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection, self._channels = None, set()

    @contextmanager
    def _closed_on_failure(self) -> Iterator[None]:
        try:
            with self._database.explained():
                yield
        except BaseException:
            self.close()
            raise
