"""Batches in the database. A batch's tasks never change; each row comes to point at its run."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, tuple_, update

from observable_agent.errors import NotFoundError
from observable_agent.store import rows
from observable_agent.store.database import Database
from observable_agent.store.rows import RunRow
from observable_agent.store.store import new_id
from observable_agent.store.tables import batch_drivers, batch_rows, batches, events, runs

_NEWEST_FIRST = (batches.c.created.desc(), batches.c.id.desc())

_PEOPLE = "people"


@dataclass(frozen=True)
class Batch:
    id: str
    created: float
    name: str
    model: str
    fingerprint: str
    made_with: str | None
    """JSON."""


@dataclass(frozen=True)
class BatchRow:
    position: int
    """Counts from 1."""
    data: str
    run: RunRow | None


def get(database: Database, batch_id: str) -> Batch:
    with database.read() as connection:
        if batch_id.isascii() and batch_id.isalnum() and (found := newest(connection, batches.c.id == batch_id)):
            return found
    raise NotFoundError(f"There is no batch {batch_id[:200]!r}. Start one with `observable-agent batch FILE`.")


def newest(connection: Connection, *where: ColumnElement[bool]) -> Batch | None:
    found = connection.execute(select(batches).where(*where).order_by(*_NEWEST_FIRST).limit(1)).first()
    return Batch(**found._mapping) if found else None


def create(
    connection: Connection,
    name: str,
    model: str,
    fingerprint: str,
    contents: Sequence[tuple[str, str | None]],
    made_with: str | None = None,
) -> Batch:
    """`contents` holds each row's data, and its run if it has one already."""
    batch = Batch(new_id(), time.time(), name, model, fingerprint, made_with)
    connection.execute(insert(batches), vars(batch))
    values = [
        {"batch_id": batch.id, "position": position, "data": data, "run_id": run_id}
        for position, (data, run_id) in enumerate(contents, 1)
    ]
    connection.execute(insert(batch_rows), values)
    return batch


def listed(database: Database, limit: int) -> list[Batch]:
    """Newest first."""
    with database.read() as connection:
        return [Batch(*row) for row in connection.execute(select(batches).order_by(*_NEWEST_FIRST).limit(limit))]


def rows_of(connection: Connection, batch_id: str, position: int | None = None) -> list[BatchRow]:
    query = (
        rows.ROW.add_columns(batch_rows.c.position, batch_rows.c.data)
        .select_from(batch_rows.outerjoin(runs))
        .where(batch_rows.c.batch_id == batch_id, *([batch_rows.c.position == position] if position else []))
        .order_by(batch_rows.c.position)
    )
    return [BatchRow(row[-2], row[-1], RunRow(*row[:-2]) if row.id else None) for row in connection.execute(query)]


def progress(database: Database, batch_id: str) -> tuple[tuple[str | None, int | None], ...]:
    """Each row's run, and the number of that run's last event."""
    query = (
        select(runs.c.id, rows.HEAD).select_from(batch_rows.outerjoin(runs)).where(batch_rows.c.batch_id == batch_id)
    )
    with database.read() as connection:
        return tuple((run_id, head) for run_id, head in connection.execute(query.order_by(batch_rows.c.position)))


def claim(database: Database, batch_id: str, position: int, run_id: str, previous: str | None = None) -> bool:
    """Give the row this run, unless it has another than `previous`."""
    row = batch_rows.c
    query = update(batch_rows).where(row.batch_id == batch_id, row.position == position, row.run_id == previous)
    with database.write() as connection:
        return connection.execute(query.values(run_id=run_id)).rowcount == 1


def attend(connection: Connection, batch_id: str) -> None:
    """Say that this process is working on the batch. Like a run's lease, it lapses unless it is repeated."""
    leave(connection, batch_id)
    connection.execute(
        insert(batch_drivers).values(batch_id=batch_id, driver=rows.this_process(), heartbeat=time.time())
    )


def leave(connection: Connection, batch_id: str) -> None:
    own = batch_drivers.c.batch_id == batch_id, batch_drivers.c.driver == rows.this_process()
    connection.execute(delete(batch_drivers).where(*own))


def is_attended(connection: Connection, batch_id: str) -> bool:
    found = connection.execute(select(batch_drivers).where(batch_drivers.c.batch_id == batch_id)).all()
    return any(rows.is_driven(one.driver, one.heartbeat) for one in found)


def set_awaited(connection: Connection, batch_id: str, *, awaited: bool) -> None:
    """Whether its last launch left rows to people, and so has a result still to report. That lease is never live."""
    connection.execute(delete(batch_drivers).where(*_people(batch_id)))
    if awaited:
        connection.execute(insert(batch_drivers).values(batch_id=batch_id, driver=_PEOPLE, heartbeat=0))


def is_awaited(connection: Connection, batch_id: str) -> bool:
    return connection.execute(select(batch_drivers).where(*_people(batch_id))).first() is not None


def _people(batch_id: str) -> tuple[ColumnElement[bool], ...]:
    return batch_drivers.c.batch_id == batch_id, batch_drivers.c.driver == _PEOPLE


def rewrite(database: Database, batch_id: str, data: Mapping[int, str]) -> None:
    """Replace the data of the rows at these positions."""
    query = update(batch_rows).where(batch_rows.c.batch_id == batch_id, batch_rows.c.position == bindparam("at"))
    with database.write() as connection:
        connection.execute(query, [{"at": position, "data": line} for position, line in data.items()])


def logs(database: Database, run_ids: Sequence[str]) -> dict[str, list[str]]:
    """The events of many runs in one query, as stored, and without the deltas."""
    query = select(events.c.run_id, events.c.data).where(events.c.run_id.in_(run_ids), events.c.type != "text_delta")
    found: dict[str, list[str]] = defaultdict(list)
    with database.read() as connection:
        for run_id, line in connection.execute(query.order_by(events.c.run_id, events.c.seq)):
            found[run_id].append(line)
    return found


def last_events(database: Database, run_ids: Sequence[str]) -> dict[str, str]:
    last = events.alias()
    query = select(runs.c.id, last.c.data).where(
        runs.c.id.in_(run_ids), last.c.run_id == runs.c.id, last.c.seq == rows.HEAD
    )
    with database.read() as connection:
        return {row.id: row.data for row in connection.execute(query)}


def events_at(database: Database, seqs: Mapping[str, int]) -> dict[str, str]:
    """One event of each run."""
    query = select(events.c.run_id, events.c.data).where(
        events.c.run_id.in_(list(seqs)),  # SQLite uses no index for the pairs alone
        tuple_(events.c.run_id, events.c.seq).in_(list(seqs.items())),
    )
    with database.read() as connection:
        return {row.run_id: row.data for row in connection.execute(query)}
