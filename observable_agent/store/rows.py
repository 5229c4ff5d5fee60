"""A run's row: the index that its events keep up to date, and whether anyone is still driving it."""

import os
import socket
import time
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, func, select

from observable_agent.log import events as ev
from observable_agent.store.tables import events, runs

HEARTBEAT_SECONDS = 2
LEASE_SECONDS = 15
UNATTENDED_SECONDS = 3 * HEARTBEAT_SECONDS
WORKERS = "workers/"
"""Begins the driver of a run that belongs to workers: if one dies another takes over, so it is never interrupted."""
TITLE_CHARS = 500
SEARCH_CHARS = 4000

HEAD = select(func.max(events.c.seq)).where(events.c.run_id == runs.c.id).scalar_subquery().label("head")


@dataclass(frozen=True)
class RunRow:
    id: str
    created: float
    task: str
    model: str
    outcome: str | None
    parent: str | None
    group_id: str | None
    caller: str | None
    base_url: str | None
    imported: bool
    visitor: str | None
    share: str | None
    driver: str | None
    heartbeat: float | None
    flags: str | None
    rules: str | None
    head: int

    @property
    def complete(self) -> bool:
        """It ran to its end, so there is nothing to resume."""
        return self.outcome in ("answered", "limit")

    @property
    def status(self) -> str:
        return self.outcome or ("running" if is_driven(self.driver, self.heartbeat) else "interrupted")


ROW = select(*(runs.c[field.name] for field in fields(RunRow) if field.name != "head"), HEAD)


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def is_driven(driver: str | None, heartbeat: float | None) -> bool:
    if driver and driver.startswith(WORKERS):
        return True
    if driver is None or time.time() - (heartbeat or 0) > LEASE_SECONDS:
        return False
    host, _, pid = driver.rpartition(":")
    if host != socket.gethostname() or not pid.isdecimal() or int(pid) == os.getpid():
        return True
    import psutil

    try:  # on this machine we can tell at once, without waiting for the lease to run out
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def first_heartbeat(driver: str | None) -> float | None:
    """A run that is handed to the workers has none until one of them takes it."""
    return None if driver and driver.startswith(WORKERS) else time.time()


def unattended() -> ColumnElement[bool]:
    """The run belongs to workers, and none has it now."""
    silent = func.coalesce(runs.c.heartbeat, 0) < time.time() - UNATTENDED_SECONDS
    return runs.c.outcome.is_(None) & runs.c.driver.startswith(WORKERS) & silent


def column_text(text: str) -> str:
    """PostgreSQL's text can't hold NUL."""
    return text.replace("\0", " ")


def searchable(text: str) -> str:
    return column_text(text[:SEARCH_CHARS]).casefold()


def changes(event: ev.Event) -> dict[str, Any]:
    """What appending this event does to its run's row."""
    if isinstance(event, ev.RunFinished):
        search = runs.c.search + " " + searchable(event.answer or "")
        return {"outcome": event.outcome, "search": search, "driver": None, "rules": None}
    if isinstance(event, ev.RunResumed):
        return {"outcome": None, "model": column_text(event.model), "rules": None}
    if isinstance(event, ev.CallDecided):
        return {"outcome": None, "rules": None}
    if isinstance(event, ev.RunContinued):
        return {"outcome": None, "rules": None, "driver": this_process(), "heartbeat": time.time()}
    if isinstance(event, ev.RunCalled):
        return {"caller": column_text(event.caller.run)}
    return {}
