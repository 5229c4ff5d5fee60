"""The caps of a public server. They live in the database, so they hold across processes and restarts."""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select

from observable_agent.config import Settings
from observable_agent.errors import LimitError
from observable_agent.store import rows
from observable_agent.store.database import Database
from observable_agent.store.tables import runs, spent_quotas, starts

DAY = 86_400


@dataclass(frozen=True)
class Visitor:
    id: str
    address: str
    """Capped as well, since anyone can become a new visitor."""


def admit(connection: Connection, visitor: Visitor, settings: Settings) -> None:
    """Count one start, or refuse it. Call this in the exclusive transaction that starts the run."""
    now = time.time()
    connection.execute(delete(starts).where(starts.c.time < now - DAY))
    own = "Come back tomorrow, or run your own copy."
    if _count(connection, starts, starts.c.visitor == visitor.id) >= settings.visitor_runs:
        raise LimitError(f"You have used your {settings.visitor_runs} runs for today. {own}")
    if _count(connection, starts, starts.c.address == visitor.address) >= settings.address_runs:
        raise LimitError(f"Your network has used its {settings.address_runs} runs for today. {own}")
    if _count(connection, starts) >= settings.daily_runs:
        raise LimitError(f"This server has used its budget for today. {own}")
    alive = runs.c.driver.startswith(rows.WORKERS) | (runs.c.heartbeat > now - rows.LEASE_SECONDS)
    active = _count(connection, runs, runs.c.outcome.is_(None), runs.c.driver.is_not(None), alive)
    if active >= settings.runs_at_once + settings.queue_size:
        raise LimitError("The queue is full. Try again in a few minutes.")
    connection.execute(insert(starts).values(time=now, visitor=visitor.id, address=visitor.address))


def runs_left(database: Database, visitor: Visitor, settings: Settings) -> int:
    with database.read() as connection:
        used = _count(connection, starts, starts.c.visitor == visitor.id, starts.c.time >= time.time() - DAY)
    return max(0, settings.visitor_runs - used)


def spend_quota(database: Database, model: str, until: float) -> None:
    with database.write() as connection:
        connection.execute(delete(spent_quotas).where(spent_quotas.c.until < time.time()))
        connection.execute(insert(spent_quotas).values(model=model, until=until))


def quota_returns(database: Database, model: str) -> float | None:
    """When the model's daily quota comes back, if it is known to be spent."""
    spent = spent_quotas.c
    with database.read() as connection:
        query = select(func.max(spent.until)).where(spent.model == model, spent.until > time.time())
        until: float | None = connection.scalar(query)
    return until


def expire(database: Database, days: float) -> None:
    """Delete visitors' old runs. The owner's stay."""
    with database.write() as connection:
        connection.execute(delete(runs).where(runs.c.visitor.is_not(None), runs.c.created < time.time() - days * DAY))


def _count(connection: Connection, table: Table, *where: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(table).where(*where)).scalar_one()
