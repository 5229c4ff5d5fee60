"""Appends. Whatever all runs have waiting goes into one commit, so many runs cost little more than one."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, insert, update
from sqlalchemy.exc import IntegrityError

from observable_agent.errors import ConflictError
from observable_agent.events import Event
from observable_agent.store import rows, tables
from observable_agent.store.database import Database

_INSERT = insert(tables.events)


class FencedError(ConflictError):
    """Someone else wrote this seq first: the run was stopped, taken over or deleted."""


@dataclass
class _Append:
    events: Sequence[Event]
    row: dict[str, Any]
    done: Future[None] = field(default_factory=Future)


def insert_events(connection: Connection, events: Sequence[Event]) -> None:
    values = [
        {"run_id": e.run_id, "seq": e.seq, "type": rows.column_text(e.type), "data": e.model_dump_json()}
        for e in events
    ]
    connection.execute(_INSERT, values)


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[_Append] = deque()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="log-writer")

    async def append(self, events: Sequence[Event], **row: Any) -> None:
        """Commit these events of one run, all or none, along with any changes to its row."""
        for event in events:
            row |= rows.changes(event)
        append = _Append(events, row)
        self._waiting.append(append)
        self._thread.submit(self._drain)
        await asyncio.wrap_future(append.done)

    def _drain(self) -> None:
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if group := [append for append in taken if append.done.set_running_or_notify_cancel()]:
            self._commit(group)

    def _commit(self, group: list[_Append]) -> None:
        try:
            with self._database.write() as connection:
                insert_events(connection, [event for append in group for event in append.events])
                for append in group:
                    if append.row:
                        this_run = tables.runs.c.id == append.events[0].run_id
                        connection.execute(update(tables.runs).where(this_run).values(append.row))
        except IntegrityError:
            if len(group) == 1:
                group[0].done.set_exception(FencedError("The run was stopped, taken over or deleted meanwhile."))
                return
            for append in group:  # one stale writer mustn't fail the others
                self._commit([append])
        except Exception as error:
            for append in group:
                append.done.set_exception(error)
        else:
            for append in group:
                append.done.set_result(None)
