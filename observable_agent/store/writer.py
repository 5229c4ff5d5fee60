"""Appends. Whatever all runs have waiting goes into one commit, so many runs cost little more than one."""

import asyncio
import sqlite3
import weakref
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from sqlalchemy import ARRAY, Connection, Text, Update, bindparam, func, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.pool import PoolProxiedConnection

from observable_agent.errors import ConflictError
from observable_agent.log.events import Event
from observable_agent.store import notices, rows, tables
from observable_agent.store.database import Database
from observable_agent.store.outage import patiently

_COLUMNS = tables.events.c
_INSERT = insert(tables.events)
_IN_ONE_STATEMENT = 200
"""Events. An old SQLite takes 999 values."""
# PostgreSQL gets each column as an array, so that any number of events is one statement.
_ARRAYS = select(*(func.unnest(bindparam(f"{column.name}s", type_=ARRAY(column.type))) for column in _COLUMNS))
_INSERT_ARRAYS = _INSERT.from_select(list(_COLUMNS), _ARRAYS)
_NOTIFY = select(func.pg_notify(notices.APPENDS, func.unnest(bindparam("notices", type_=ARRAY(Text)))))
_INSERT_AND_NOTIFY = _NOTIFY.add_cte(_INSERT_ARRAYS.cte())


class FencedError(ConflictError):
    """Someone else wrote this seq first: the run was stopped, taken over or deleted."""


@dataclass
class _Append:
    events: Sequence[Event]
    row: dict[str, Any]
    again: bool
    """An earlier try ended with no word of whether it was committed."""
    done: asyncio.Future[None]

    @property
    def run_id(self) -> str:
        return self.events[0].run_id

    def update(self) -> Update:
        return update(tables.runs).where(tables.runs.c.id == self.run_id).values(self.row)


def insert_events(connection: Connection, events: Sequence[Event]) -> None:
    connection.execute(_INSERT, _values(events))


def _values(events: Sequence[Event]) -> list[dict[str, Any]]:
    return [
        {"run_id": e.run_id, "seq": e.seq, "type": rows.column_text(e.type), "data": e.model_dump_json()}
        for e in events
    ]


def _tell(group: list[_Append], error: Exception | None) -> None:
    """Wakes each event loop once, however many of its runs were waiting."""

    def settle(loop: asyncio.AbstractEventLoop) -> None:
        for done in (append.done for append in group if append.done.get_loop() is loop):
            if not done.cancelled():
                done.set_exception(error) if error else done.set_result(None)

    for loop in {append.done.get_loop() for append in group}:
        with suppress(RuntimeError):  # it has closed
            loop.call_soon_threadsafe(settle, loop)


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[_Append] = deque()
        self._connection: PoolProxiedConnection | None = None
        """The thread's own, for SQLite."""
        self._called = False
        """The thread has been asked to drain, and hasn't begun."""
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="log-writer")

    async def append(self, events: Sequence[Event], **row: Any) -> None:
        """Commit these events of one run, all or none, along with any changes to its row."""
        for event in events:
            row |= rows.changes(event)
        tries = count()

        async def attempt() -> None:
            append = _Append(events, row, again=next(tries) > 0, done=asyncio.Future())
            self._waiting.append(append)
            if not self._called:
                self._called = True
                self._thread.submit(self._drain)
            await append.done

        await patiently(attempt)

    def _drain(self) -> None:
        self._called = False
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if group := [append for append in taken if not append.done.cancelled()]:
            self._commit(sorted(group, key=lambda append: append.run_id))  # one order for all, so no deadlocks

    def _commit(self, group: list[_Append]) -> None:
        try:
            try:
                (self._to_sqlite if self._database.is_sqlite else self._to_postgresql)(group)
            except IntegrityError:
                if half := len(group) // 2:  # one stale writer mustn't fail the others
                    self._commit(group[:half])
                    self._commit(group[half:])
                    return
                if not (group[0].again and self._is_stored(group[0].events[0])):
                    raise FencedError("The run was stopped, taken over or deleted meanwhile.") from None
        except Exception as error:
            _tell(group, error)
        else:
            _tell(group, None)

    def _to_sqlite(self, group: list[_Append]) -> None:
        events = [event for append in group for event in append.events]
        if len(events) <= _IN_ONE_STATEMENT and not any(append.row for append in group):
            self._in_one_statement(events)
            return
        with self._database.write() as connection:
            insert_events(connection, events)
            for append in group:
                if append.row:
                    connection.execute(append.update())

    def _in_one_statement(self, events: list[Event]) -> None:
        """As most appends are. That needs no transaction, and half the cost of a commit would be SQLAlchemy's."""
        values = _values(events)
        statement = f"INSERT INTO events ({', '.join(values[0])}) VALUES {', '.join(['(?, ?, ?, ?)'] * len(values))}"
        with self._database.explained():
            if not self._connection:
                self._connection = self._database.engine.raw_connection()
                self._connection.detach()
                weakref.finalize(self, self._connection.close)  # as the database does with those in its pool
            try:
                self._connection.cursor().execute(statement, [value for row in values for value in row.values()])
            except sqlite3.IntegrityError as error:
                raise IntegrityError(statement, None, error) from None

    def _to_postgresql(self, group: list[_Append]) -> None:
        """As one statement, so that a process which freezes halfway holds nothing that its successor needs."""
        values = _values([event for append in group for event in append.events])
        arrays = {f"{column.name}s": [value[column.name] for value in values] for column in _COLUMNS}
        arrays["notices"] = notices.payloads({append.run_id: append.events[-1].seq for append in group})
        statement = _INSERT_AND_NOTIFY
        if updates := [append.update().returning(notices.turn(append.run_id)).cte() for append in group if append.row]:
            statement = statement.add_cte(*updates)
        with self._database.write_once() as connection:
            connection.execute(statement, arrays)

    def _is_stored(self, event: Event) -> bool:
        """An event holds its time to the microsecond, so one that reads the same is our own."""
        query = select(_COLUMNS.data).where(_COLUMNS.run_id == event.run_id, _COLUMNS.seq == event.seq)
        with self._database.read() as connection:
            return bool(connection.scalar(query) == event.model_dump_json())
