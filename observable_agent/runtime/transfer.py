"""Runs in and out of the store: importing a run file, and finding the run that a person names."""

import re
import time
from pathlib import Path

from observable_agent.errors import NotFoundError
from observable_agent.log import events as ev
from observable_agent.log import runfile
from observable_agent.log.runfile import RunFile
from observable_agent.log.secrets import Secrets, for_export
from observable_agent.log.state import fold
from observable_agent.log.writing import stamp
from observable_agent.runtime.history.digest import digest
from observable_agent.runtime.history.indexing import checked
from observable_agent.store import RunRow, Store, new_id
from observable_agent.store.store import DamagedError, Gate
from observable_agent.store.tables import runs
from observable_agent.views.summary import began

MOST_OF_A_DATE = 100
"""Dates are to the microsecond, so only edited or cut copies of one file share one."""
_PLAIN_ID = re.compile(r"[0-9a-f]{16}")


def import_run(
    store: Store, file: RunFile, visitor: str | None = None, gate: Gate | None = None, secrets: Secrets | None = None
) -> str:
    """Keeps the run's date, and its id where that is free. Importing what is already there changes nothing."""
    run_id, date = file.events[0].run_id, began(fold(file.events))
    plain = bool(_PLAIN_ID.fullmatch(run_id))
    owner = runs.c.visitor == visitor
    namesakes = store.find(runs.c.id == run_id, *([] if visitor is None else [owner])) if plain else []
    for row in [*namesakes, *store.find(runs.c.imported, runs.c.created == date, owner, limit=MOST_OF_A_DATE)]:
        if _holds(store, row, file, secrets):
            return row.id
    # A visitor's import always gets a new id, or it would tell them which ids are taken.
    if visitor is not None or namesakes or not plain:
        run_id = new_id()
    log = stamp(file.events, run_id, 0, secrets)
    state = fold(log)
    facts = {"created": date, "arrived": time.time(), "imported": True, "visitor": visitor}
    store.create_indexed(log, gate, facts | (checked(state) if state.finished else {}), digest(state))
    return run_id


def _holds(store: Store, row: RunRow, file: RunFile, secrets: Secrets | None) -> bool:
    """The run is the file's, or was until it went on here."""
    try:
        held = store.read(row.id)
    except (NotFoundError, DamagedError):
        return False
    if row.imported:
        held = held[: len(file.events)] if _went_on(held[len(file.events) :]) else held
    given = [event.model_copy(update={"run_id": row.id}) for event in file.events]
    return len(held) == len(given) and (
        held == stamp(given, row.id, 0, secrets) or given == for_export(held, (secrets or Secrets.of()).outward())
    )


def _went_on(rest: list[ev.Event]) -> bool:
    return bool(rest) and isinstance(rest[0], ev.RunResumed) and rest[0].imported


def stored(store: Store, reference: str | Path, secrets: Secrets | None = None) -> RunRow:
    """The stored run that an id, a prefix, `last` or a run file names. A file is imported first."""
    if path := runfile.named(reference):
        return store.row(import_run(store, runfile.load(path), secrets=secrets))
    return store.resolve(str(reference))
