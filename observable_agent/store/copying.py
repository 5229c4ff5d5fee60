"""Copies a SQLite history into PostgreSQL: one snapshot, one transaction, read back before it is committed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Connection, Table, func, insert, literal, select, tuple_, update

from observable_agent.errors import ConflictError, StoreError
from observable_agent.store import rows, tables
from observable_agent.store.database import Database

ROWS_AT_A_TIME = 500
_FROM_THE_LOG = ("search", "model", "outcome", "base_url", "imported", "driver", "flags", "rules")
"""The columns of a run that change when its log grows."""
Row = dict[str, Any]


@dataclass
class Count:
    found: int = 0
    added: int = 0


def copy_history(source: Database, target: Database) -> dict[str, Count]:
    """Adds what the target lacks, and leaves what it has. So it can be repeated, and can merge several histories."""
    with source.read() as reading, target.write(exclusive=True) as writing:
        reading.exec_driver_sql("BEGIN")
        writing.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")  # the source may be slow
        copy = _Copy(source, reading, writing)
        return {t.name: copy.table(t) for t in tables.metadata.sorted_tables if t is not tables.schema_version}


class _Copy:
    def __init__(self, source: Database, reading: Connection, writing: Connection) -> None:
        self._source, self._reading, self._writing = source, reading, writing
        self._new_runs: set[str] = set()

    def table(self, table: Table) -> Count:
        count = Count()
        held = Counter(map(tuple, self._writing.execute(select(table)))) if not len(table.primary_key) else None
        with self._source.explained():
            pages = self._reading.execute(select(table)).mappings().partitions(ROWS_AT_A_TIME)
        while page := self._next(table, pages):
            count.found += len(page)
            count.added += self._keyed(table, page) if held is None else self._keyless(table, page, held)
        return count

    def _next(self, table: Table, pages: Any) -> list[Row]:
        with self._source.explained():  # or damage in the source would be put down to the target
            return [_portable(table, row) for row in next(pages, ())]

    def _keyless(self, table: Table, page: list[Row], held: Counter[tuple[Any, ...]]) -> int:
        new = []
        for row in page:
            held[values := tuple(row.values())] -= 1
            if held[values] < 0:
                new.append(row)
        if new:
            stored = self._writing.execute(insert(table).returning(table), new)
            if Counter(map(tuple, stored)) != Counter(tuple(row.values()) for row in new):
                raise _changed(table)
        return len(new)

    def _keyed(self, table: Table, page: list[Row]) -> int:
        before = self._stored(table, page)
        new = [row for row in page if _key(table, row) not in before]
        for row in page:
            if (held := before.get(_key(table, row))) is not None:
                self._reconcile(table, row, held)
        if not new:
            return 0
        self._writing.execute(insert(table), new)
        if self._stored(table, new) != {_key(table, row): row for row in new}:
            raise _changed(table)
        if table is tables.runs:
            self._new_runs |= {row["id"] for row in new}
        if table is tables.events:
            for run_id in {row["run_id"] for row in new} - self._new_runs:
                self._catch_up(run_id)
        return len(new)

    def _reconcile(self, table: Table, row: Row, held: Row) -> None:
        if table is tables.events and row != held:
            raise ConflictError(
                f"Run {row['run_id']} went on differently in the two databases, so nothing was copied. "
                "Export it if you want both, delete it from one, and copy again."
            )
        if table is tables.batch_rows and row["run_id"] and not held["run_id"]:  # the batch went on in the source
            self._writing.execute(update(table).where(_has_key(table, [row])).values(row))

    def _catch_up(self, run_id: str) -> None:
        """The run went on in the source after an earlier copy."""
        runs = tables.runs
        row = _portable(runs, self._reading.execute(select(runs).where(runs.c.id == run_id)).mappings().one())
        self._writing.execute(update(runs).where(runs.c.id == run_id).values({n: row[n] for n in _FROM_THE_LOG}))

    def _stored(self, table: Table, page: Sequence[Row]) -> dict[tuple[Any, ...], Row]:
        found = self._writing.execute(select(table).where(_has_key(table, page))).mappings()
        return {_key(table, row): dict(row) for row in found}


def _portable(table: Table, row: Any) -> Row:
    values = {name: rows.column_text(value) if isinstance(value, str) else value for name, value in row.items()}
    # Whoever drives an unfinished run writes to the source. In the target it is interrupted, and can be resumed.
    return values | {"driver": None} if table is tables.runs else values


def _key(table: Table, row: Any) -> tuple[Any, ...]:
    return tuple(row[column.name] for column in table.primary_key)


def _has_key(table: Table, page: Sequence[Row]) -> ColumnElement[bool]:
    """As arrays, which PostgreSQL joins by the index. A long list of pairs takes it seconds to plan."""
    arrays = [func.unnest(literal([row[c.name] for row in page], ARRAY(c.type))) for c in table.primary_key]
    return tuple_(*table.primary_key).in_(select(*arrays))


def _changed(table: Table) -> StoreError:
    return StoreError(f"The table '{table.name}' read back differently from PostgreSQL, so nothing was copied.")
