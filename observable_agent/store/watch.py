"""Tells this process when a run moves on, whichever process moved it, and keeps our own runs' leases."""

import asyncio
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Any

from sqlalchemy import bindparam, select, update

from observable_agent.errors import StoreError
from observable_agent.log.events import Event, RunFinished
from observable_agent.store import notices, rows
from observable_agent.store.database import Database
from observable_agent.store.outage import OutageError
from observable_agent.store.tables import runs

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.1
NET_SECONDS = 2
"""PostgreSQL sends notices, so there the poll only has to catch a lost one, or a lease that has run out."""
RECONNECT_SECONDS = 0.5
RUNS_IN_A_QUERY = 1000
RECENT_EVENTS = 128
"""A reader that falls further behind than this reads from the database, so it holds up no one."""
_LOOK = select(runs.c.id, rows.HEAD, runs.c.driver, runs.c.heartbeat).where(runs.c.id.in_(bindparam("ids")))
# A row that someone is changing waits for the next beat, so a beat never waits and can't deadlock.
_FREE = select(runs.c.id).where(runs.c.id.in_(bindparam("ids"))).with_for_update(key_share=True, skip_locked=True)
_BEAT = update(runs).where(runs.c.id.in_(_FREE)).values(heartbeat=bindparam("now"))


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

    async def changed(self, within: float | None = None) -> bool:
        """False if so many seconds pass first."""
        try:
            async with nullcontext() if within is None else asyncio.timeout(within):
                await self._changed.wait()
        except TimeoutError:
            return False
        self._changed.clear()
        return True

    def reached(self, seq: int) -> None:
        self.head = max(self.head, seq)
        self.wake()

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
        self._viewed = False
        self._moved: dict[str, float] = {}
        """When this process last wrote to each run."""
        self.abandoned: set[str] = set()
        """Runs that we have given up, though their rows still say that we drive them."""

    @contextmanager
    def subscribe(self, run_id: str, *, driving: bool = False) -> Iterator[Subscription]:
        """While a subscription that is driving lasts, the run's heartbeat is kept fresh."""
        subscription = Subscription(driving)
        with self._lock:
            self._subscriptions[run_id] = (*self._subscriptions.get(run_id, ()), subscription)
            self._viewed |= not driving
            if not self._polling:
                self._polling = True
                threading.Thread(target=self._poll, name="log-watch", daemon=True).start()
        try:
            yield subscription
        finally:
            with self._lock:
                if others := tuple(other for other in self._subscriptions.pop(run_id) if other is not subscription):
                    self._subscriptions[run_id] = others
                else:
                    self._moved.pop(run_id, None)

    def publish(self, event: Event) -> None:
        """Pass on a committed event without waiting for the next poll."""
        for subscription in self._subscriptions.get(event.run_id, ()):
            if subscription.driving and not isinstance(event, RunFinished):  # its own event, so no news to it
                self._moved[event.run_id] = time.monotonic()
            else:
                subscription.recent.append(event)
                subscription.reached(event.seq)

    def abandon(self, run_id: str) -> None:
        """End the followers of a run that we can't carry on, when the database can't be told."""
        self.abandoned.add(run_id)
        for subscription in self._subscriptions.get(run_id, ()):
            subscription.idle = True
            subscription.wake()

    def driver(self, row: Any) -> str | None:
        given_up = row.id in self.abandoned and row.driver == rows.this_process()
        return None if given_up else row.driver

    def _poll(self) -> None:
        beaten = looked = 0.0
        troubled = False
        with closing(notices.Listener(self._database)) as listener:
            while self._still_wanted():
                try:
                    due = self._wait(listener) or time.monotonic() - looked > NET_SECONDS
                    if time.monotonic() - beaten > rows.HEARTBEAT_SECONDS:
                        self._beat()
                        beaten = time.monotonic()
                    if due:
                        self._look(self._in_doubt())
                        looked = time.monotonic()
                    troubled = False
                except StoreError as error:  # on SQLite the writer reports it, since nobody waits for it to pass
                    if isinstance(error, OutageError) and not troubled:
                        logger.warning("Waiting for the database to come back. %s", error)
                    troubled = True
                    time.sleep(RECONNECT_SECONDS)

    def _still_wanted(self) -> bool:
        with self._lock:
            self._polling = bool(self._subscriptions)
            return self._polling

    def _wait(self, listener: notices.Listener) -> bool:
        """Pass on the notices of the next moment. True if anything may have happened without one."""
        if self._database.is_sqlite:
            time.sleep(POLL_SECONDS)
            return True
        if listener.listen({notices.TURNS, notices.APPENDS} if self._viewed else {notices.TURNS}):
            return True
        for channel, heads in listener.wait(POLL_SECONDS):
            if channel == notices.TURNS:
                self._look(list(heads))
                continue
            for run_id, head in heads.items():
                for one in self._subscriptions.get(run_id, ()):
                    if head > one.head:
                        one.reached(head)
        return False

    def _in_doubt(self) -> list[str]:
        """While our appends to a run succeed, nobody else has written to it, and SQLite's next poll is soon."""
        lately = time.monotonic() - 2 * POLL_SECONDS if self._database.is_sqlite else math.inf
        return [run_id for run_id in list(self._subscriptions) if self._moved.get(run_id, -math.inf) < lately]

    def _beat(self) -> None:
        with self._lock:
            driven = [run_id for run_id, all_ in self._subscriptions.items() if any(one.driving for one in all_)]
        for some in _in_parts(driven):
            with self._database.write_once() as connection:
                connection.execute(_BEAT, {"ids": some, "now": time.time()})

    def _look(self, run_ids: list[str]) -> None:
        # Taken before the query, so that nobody is told what was true before they subscribed.
        watched = {run_id: all_ for run_id in run_ids if (all_ := self._subscriptions.get(run_id))}
        found: dict[str, Any] = {}
        for some in _in_parts(list(watched)):
            with self._database.read() as connection:
                found |= {row.id: row for row in connection.execute(_LOOK, {"ids": some})}
        for run_id, subscriptions in watched.items():
            row = found.get(run_id)
            head, idle = (row.head, not rows.is_driven(self.driver(row), row.heartbeat)) if row else (0, True)
            # The viewers of our own run are about to be handed its events, which is cheaper than reading them.
            ours = not idle and any(one.driving for one in subscriptions)
            for one in subscriptions:
                if (head > one.head and (one.driving or not ours)) or idle or one.idle:
                    one.head, one.idle, one.gone = max(head, one.head), idle, row is None
                    one.wake()


def _in_parts(run_ids: list[str]) -> list[list[str]]:
    return [run_ids[start : start + RUNS_IN_A_QUERY] for start in range(0, len(run_ids), RUNS_IN_A_QUERY)]
