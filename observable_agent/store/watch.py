"""Tells this process when a run moves on, whichever process moved it, and keeps our own runs' leases."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import select, update

from observable_agent.errors import StoreError
from observable_agent.events import Event
from observable_agent.store import rows
from observable_agent.store.database import Database
from observable_agent.store.tables import runs

POLL_SECONDS = 0.1
RECENT_EVENTS = 128
"""A reader that falls further behind than this reads from the database, so it holds up no one."""


class Subscription:
    """News of one run. It may be late or partial: the log is the truth."""

    def __init__(self, driving: bool) -> None:
        self.driving = driving
        self.recent: deque[Event] = deque(maxlen=RECENT_EVENTS)
        self.head = 0
        self.idle = False
        """Nobody is driving the run: it has finished, was interrupted or is gone."""
        self.gone = False
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._changed = asyncio.Event()

    async def changed(self) -> None:
        await self._changed.wait()
        self._changed.clear()

    def wake(self) -> None:
        if threading.get_ident() == self._thread:
            self._changed.set()
            return
        with suppress(RuntimeError):  # its loop has just closed
            self._loop.call_soon_threadsafe(self._changed.set)


class Watch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._subscriptions: dict[str, tuple[Subscription, ...]] = {}
        self._lock = threading.Lock()
        self._polling = False

    @contextmanager
    def subscribe(self, run_id: str, *, driving: bool = False) -> Iterator[Subscription]:
        """While a subscription that is driving lasts, the run's heartbeat is kept fresh."""
        subscription = Subscription(driving)
        with self._lock:
            self._subscriptions[run_id] = (*self._subscriptions.get(run_id, ()), subscription)
            if not self._polling:
                self._polling = True
                threading.Thread(target=self._poll, name="log-watch", daemon=True).start()
        try:
            yield subscription
        finally:
            with self._lock:
                if others := tuple(other for other in self._subscriptions.pop(run_id) if other is not subscription):
                    self._subscriptions[run_id] = others

    def publish(self, event: Event) -> None:
        """Pass on a committed event without waiting for the next poll."""
        for subscription in self._subscriptions.get(event.run_id, ()):
            subscription.recent.append(event)
            subscription.head = max(subscription.head, event.seq)
            subscription.wake()

    def abandon(self, run_id: str) -> None:
        """End the followers of a run that we can't carry on, even if the database can't be told."""
        for subscription in self._subscriptions.get(run_id, ()):
            subscription.idle = True
            subscription.wake()

    def _poll(self) -> None:
        beaten = 0.0
        while True:
            time.sleep(POLL_SECONDS)
            with self._lock:
                watched = dict(self._subscriptions)
                if not watched:
                    self._polling = False
                    return
            with suppress(StoreError):  # the writer reports it; a database that comes back is picked up again
                if time.monotonic() - beaten > rows.HEARTBEAT_SECONDS:
                    self._beat([run_id for run_id, all_ in watched.items() if any(one.driving for one in all_)])
                    beaten = time.monotonic()
                self._look(watched)

    def _beat(self, run_ids: list[str]) -> None:
        if run_ids:
            with self._database.write() as connection:
                connection.execute(update(runs).where(runs.c.id.in_(run_ids)).values(heartbeat=time.time()))

    def _look(self, watched: dict[str, tuple[Subscription, ...]]) -> None:
        query = select(runs.c.id, rows.HEAD, runs.c.driver, runs.c.heartbeat).where(runs.c.id.in_(watched))
        with self._database.read() as connection:
            found = {row.id: row for row in connection.execute(query)}
        for run_id, subscriptions in watched.items():
            row = found.get(run_id)
            head, idle = (row.head, not rows.is_driven(row.driver, row.heartbeat)) if row else (0, True)
            for one in subscriptions:
                if head > one.head or idle or one.idle:
                    one.head, one.idle, one.gone = max(head, one.head), idle, row is None
                    one.wake()
