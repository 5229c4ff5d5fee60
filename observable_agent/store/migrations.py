"""Brings a database up to date. To change the schema, change tables.py and append the upgrade here."""

from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection, insert, inspect, select, update

from observable_agent.errors import StoreError
from observable_agent.log import events as ev
from observable_agent.store import index, tables


def _to_format_2(connection: Connection) -> None:
    connection.exec_driver_sql("CREATE INDEX runs_by_parent ON runs (parent)")
    for column in ("group_id", "caller", "findings"):
        connection.exec_driver_sql(f"ALTER TABLE runs ADD COLUMN {column} TEXT")
    connection.exec_driver_sql("CREATE INDEX runs_by_group ON runs (group_id)")
    connection.exec_driver_sql("ALTER TABLE batches ADD COLUMN made_with TEXT")
    connection.exec_driver_sql("ALTER TABLE starts ADD COLUMN run_id TEXT")
    tables.batch_drivers.create(connection)
    connection.exec_driver_sql("ALTER TABLE runs ADD COLUMN arrived DOUBLE PRECISION")
    connection.exec_driver_sql("CREATE INDEX runs_by_arrival ON runs (arrived)")
    _date_imports(connection)
    index.create(connection)  # empty: filling it here would keep every other process waiting


def _date_imports(connection: Connection) -> None:
    """Format 1 dated an imported run by its import."""
    runs, events = tables.runs, tables.events
    begun = (events.c.run_id == runs.c.id, events.c.type.in_(["run_started", "run_forked"]))
    latest = select(events.c.data).where(*begun).order_by(events.c.seq.desc()).limit(1).scalar_subquery()
    for run_id, data in connection.execute(select(runs.c.id, latest).where(runs.c.imported)).all():
        with suppress(ValueError, TypeError):  # a damaged run keeps the date that it has
            dates = {"arrived": runs.c.created, "created": ev.parse(data).time}
            connection.execute(update(runs).where(runs.c.id == run_id).values(dates))


UPGRADES: list[Callable[[Connection], None]] = [_to_format_2]
"""The first takes version 1 to version 2, and so on."""


def latest() -> int:
    return len(UPGRADES) + 1


def version(connection: Connection) -> int:
    if not inspect(connection).has_table(tables.schema_version.name):
        return 0
    found: int = connection.execute(select(tables.schema_version.c.version)).scalar_one()
    return found


def migrate(connection: Connection) -> None:
    """Run this in one exclusive transaction, so that a failure leaves the database as it was."""
    found = version(connection)
    if found > latest():
        raise StoreError(f"The database has format {found}, from a later release. Upgrade Observable Agent.")
    if found == 0:
        if taken := sorted(set(inspect(connection).get_table_names()) & set(tables.metadata.tables)):
            raise StoreError(f"Another program's table '{taken[0]}' is in the database. Choose an empty database.")
        tables.metadata.create_all(connection)
        index.create(connection)
        connection.execute(insert(tables.schema_version).values(version=latest()))
        return
    for upgrade in UPGRADES[found - 1 :]:
        upgrade(connection)
    connection.execute(update(tables.schema_version).values(version=latest()))
