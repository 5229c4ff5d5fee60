"""Runs in a database: create, append, read, follow, list and delete."""

import hashlib
import secrets
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, Delete, Update, bindparam, delete, insert, select, tuple_, update
from sqlalchemy.exc import IntegrityError

from observable_agent.errors import NotFoundError, StoreError, UsageError
from observable_agent.log import events as ev
from observable_agent.log.state import State, fold
from observable_agent.store import index, kept, notices, rows
from observable_agent.store.database import Database
from observable_agent.store.outage import patiently_in_thread
from observable_agent.store.rows import RunRow
from observable_agent.store.tables import events, runs
from observable_agent.store.watch import Watch
from observable_agent.store.writer import FencedError, Writer, insert_events

FOLLOW_PAGE = 500
_ROW = rows.ROW.where(runs.c.id == bindparam("id"))
_LINES = (
    select(events.c.data)
    .where(events.c.run_id == bindparam("id"), events.c.seq > bindparam("after"))
    .order_by(events.c.seq)
)
_LINES_BUT_DELTAS = _LINES.where(events.c.type != "text_delta")
Gate = Callable[[Connection], None]
"""Runs first in the transaction that starts a run, and may refuse it."""


class DamagedError(StoreError):
    """A run's events can't be read."""


def new_id() -> str:
    return secrets.token_hex(8)


class Store:
    """The plain methods block; async code calls them in a thread, as off_loop does."""

    def __init__(self, url: str) -> None:
        self.database = Database(url)
        self.watch = Watch(self.database)
        self.append = Writer(self.database).append

    def create(self, log: Sequence[ev.Event], gate: Gate | None = None, **row: Any) -> None:
        """Store a new run, with the events that it has so far."""
        self.create_indexed(log, gate, row, None)

    def create_indexed(
        self, log: Sequence[ev.Event], gate: Gate | None, row: dict[str, Any], digest: index.Digest | None
    ) -> None:
        """In one transaction, so that no reader finds the run still to be indexed."""
        state = fold(log)
        values = {
            "id": state.id,
            "created": time.time(),
            "heartbeat": rows.first_heartbeat(row.get("driver")),
            "task": rows.column_text(state.question[: rows.TITLE_CHARS]),
            "search": f"{rows.searchable(state.question)} {rows.searchable(state.answer or '')}",
            "model": rows.column_text(state.model),
            "outcome": state.finished.outcome if state.finished else None,
            "parent": state.started.parent and rows.column_text(state.started.parent),
            "group_id": state.started.group and rows.column_text(state.started.group),
            "caller": state.caller and rows.column_text(state.caller.run),
            "imported": False,
        }
        with self.database.write(exclusive=gate is not None) as connection:
            if gate:
                gate(connection)
            connection.execute(insert(runs), values | row)
            insert_events(connection, log)
            if digest:
                index.add(connection, [digest])

    def reopen(self, log: Sequence[ev.Event], gate: Gate | None = None, **row: Any) -> None:
        """Append a resume or a decision and take the run over, in one transaction."""
        values = {name: value for event in log for name, value in rows.changes(event).items()}
        values |= {"heartbeat": rows.first_heartbeat(row.get("driver"))} | row
        try:
            with self.database.write(exclusive=gate is not None) as connection:
                if gate:
                    gate(connection)
                insert_events(connection, log)
                self._turn(connection, log[0].run_id, update(runs).values(values))
        except IntegrityError:
            raise FencedError("Someone else has just resumed, decided on or deleted the run.") from None
        self.watch.abandoned.discard(log[0].run_id)

    def read(
        self, run_id: str, *, after: int = 0, limit: int | None = None, deltas: bool = True, checks: bool = False
    ) -> list[ev.Event]:
        """With `checks`, those that were kept are recalled too. A long run's always are."""
        query = _LINES if deltas else _LINES_BUT_DELTAS
        with self.database.read() as connection:
            lines = connection.scalars(query.limit(limit) if limit else query, {"id": run_id, "after": after}).all()
            if checks or (not after and sum(map(len, lines)) > kept.LONG_CHARS):
                kept.recall(connection, run_id)
        if not lines and not after:
            raise _no_such_run(run_id)
        try:
            return [ev.parse(line) for line in lines]
        except ValidationError:
            raise DamagedError(f"Run {run_id} is damaged in the database {self.database.name}. Delete it.") from None

    def checksum(self, run_id: str) -> str | None:
        """Of a long run's log. A short one has none."""
        with self.database.read() as connection:
            lines = connection.scalars(_LINES, {"id": run_id, "after": 0}).all()
        if sum(map(len, lines)) <= kept.LONG_CHARS:
            return None
        return hashlib.sha256(b"\n".join(map(str.encode, lines))).hexdigest()

    def state(self, run_id: str, *, deltas: bool = True) -> State:
        return fold(self.read(run_id, deltas=deltas))

    async def follow(self, run_id: str, after: int = 0) -> AsyncGenerator[ev.Event, None]:
        """Every event after this seq, once and in order, until nobody is driving the run."""
        async with aclosing(self.follow_with_silences(run_id, after, None)) as followed:
            async for event in followed:
                assert event
                yield event

    async def follow_with_silences(
        self, run_id: str, after: int, quiet: float | None
    ) -> AsyncGenerator[ev.Event | None, None]:
        """Like follow, with None after each `quiet` seconds that bring no news."""
        with self.watch.subscribe(run_id) as news:
            last: ev.Event | None = None
            row = await patiently_in_thread(partial(self.row, run_id))
            news.head, news.idle = max(news.head, row.head), news.idle or row.status != "running"
            while True:
                idle = news.idle  # read first: the head that came with it is then at least as new
                while news.recent and news.recent[0].seq <= after:
                    news.recent.popleft()
                if news.recent and news.recent[0].seq == after + 1:
                    page = [news.recent.popleft()]
                elif news.head > after and not news.gone:
                    page = await patiently_in_thread(partial(self.read, run_id, after=after, limit=FOLLOW_PAGE))
                elif idle or isinstance(last, ev.RunFinished):
                    return
                else:
                    if not await news.changed(quiet):
                        yield None
                    continue
                if not page:
                    return
                for last in page:
                    after = last.seq
                    yield last

    def find(self, *where: ColumnElement[bool], limit: int = 1, before: RunRow | None = None) -> list[RunRow]:
        """Newest first."""
        query = rows.ROW.where(*where).order_by(runs.c.created.desc(), runs.c.id.desc()).limit(limit)
        if before:
            query = query.where(tuple_(runs.c.created, runs.c.id) < (before.created, before.id))
        with self.database.read() as connection:
            return [self._row(row) for row in connection.execute(query)]

    def row(self, run_id: str) -> RunRow:
        with self.database.read() as connection:
            if found := connection.execute(_ROW, {"id": rows.column_text(run_id)}).first():
                return self._row(found)
        raise _no_such_run(run_id)

    def resolve(self, reference: str) -> RunRow:
        """An id, a unique prefix of one, or `last`."""
        if reference == "last":
            if latest := self._latest():
                return self.row(latest)
            raise NotFoundError("There are no runs yet. Start one with `observable-agent run TASK`.")
        if not (reference.isascii() and reference.isprintable() and reference):
            raise _no_such_run(reference)
        found = self.find(runs.c.id == reference) or self.find(
            runs.c.id.startswith(reference, autoescape=True), limit=2
        )
        if len(found) > 1:
            raise UsageError(f"More than one run begins with {reference!r}. Give more of the id.")
        if not found:
            raise _no_such_run(reference)
        return found[0]

    def update(self, run_id: str, *where: ColumnElement[bool], **values: Any) -> None:
        with self.database.write_once() as connection:
            connection.execute(update(runs).where(runs.c.id == run_id, *where).values(values))

    def release(self, run_id: str) -> None:
        """This process no longer drives the run, so if it isn't finished it shows as interrupted."""
        with self.database.write_once() as connection:
            self._turn(connection, run_id, update(runs).where(runs.c.driver == rows.this_process()).values(driver=None))

    def delete(self, run_id: str) -> None:
        with self.database.write_once() as connection:
            self._turn(connection, run_id, delete(runs))
            index.purge(connection)

    def _latest(self) -> str | None:
        """The run that was last started or imported."""
        times = {runs.c.created: runs.c.arrived.is_(None), runs.c.arrived: runs.c.arrived.is_not(None)}
        with self.database.read() as connection:
            found = [
                connection.execute(select(when, runs.c.id).where(kind).order_by(when.desc()).limit(1)).first()
                for when, kind in times.items()
            ]
        return str(max(dated)[1]) if (dated := [tuple(it) for it in found if it]) else None

    def _row(self, found: Any) -> RunRow:
        return RunRow(**{**found._mapping, "driver": self.watch.driver(found)})

    def _turn(self, connection: Connection, run_id: str, change: Update | Delete) -> None:
        """A change to the run's row that its driver and its viewers should hear of at once."""
        change = change.where(runs.c.id == run_id)
        connection.execute(change if self.database.is_sqlite else change.returning(notices.turn(run_id)))


def _no_such_run(reference: str) -> NotFoundError:
    return NotFoundError(f"There is no run or run file {reference[:200]!r}. `observable-agent list` shows the runs.")
