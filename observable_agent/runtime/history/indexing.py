"""Keeps the index up with the log. Whoever ends a run may index it; whoever reads the index first fills its gaps."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.exc import IntegrityError

from observable_agent import checks
from observable_agent.errors import NotFoundError, StoreError
from observable_agent.log.state import State
from observable_agent.runtime.history import digest
from observable_agent.store import Store, kept, rows
from observable_agent.store import index as stored
from observable_agent.store.store import DamagedError
from observable_agent.store.tables import runs

logger = logging.getLogger(__name__)

WRITE_SECONDS = 0.2
"""Runs are read for this long and then written together, so the database's lock is held briefly and seldom."""
REPORT_SECONDS = 1
Where = Sequence[ColumnElement[bool]]

_working: dict[Hashable, tuple[threading.Thread, float]] = {}
_starting = threading.Lock()


@dataclass
class Patience:
    """How a reader waits for the index."""

    seconds: float | None = None
    """After these it makes do with what is there, and the work goes on behind. None is as long as it takes."""
    report: Callable[[int, int], None] | None = None
    """Is told how many runs of how many are done, each second and at the end."""
    behind: int = 0
    """Afterwards: the runs that had still to be read."""
    for_long_runs: bool = True
    """The seconds are also spent on runs that take seconds each."""


def index(store: Store, state: State) -> None:
    _write(store, [digest.digest(state)])
    keep_checks(store, state)


def checked(state: State) -> dict[str, str]:
    """For the row of a run that has ended. This costs several times the rest, so it is kept apart."""
    from observable_agent.checks.claims import unfound
    from observable_agent.checks.findings import findings

    found = findings(state)
    return {"flags": "unfound" * unfound(found.receipts, found.claims), "rules": checks.rules()} | kept.column(state)


def load(store: Store, run_id: str) -> State:
    state = store.state(run_id, deltas=False)
    broken_off = state.finished and state.steps and not state.steps[-1].reply
    state = store.state(run_id) if broken_off else state  # its last words are only in the deltas
    state.id = run_id  # or a row whose events name another run would never count as indexed
    return state


def catch_up(
    store: Store,
    where: Where,
    patience: Patience,
    *,
    check: bool,
    job: Hashable,
    enough: Callable[[float], bool] = lambda _: False,
) -> None:
    """Index these runs, newest first, and with `check` their answers too.

    Impatient readers of the same `job` share one thread. `enough` is asked whether the runs after a time will do.
    """
    lacking = stored.behind(digest.rules())
    if check:
        lacking |= runs.c.outcome.is_not(None) & runs.c.rules.is_distinct_from(checks.rules())
    # By itself, the inner query walks three indexes in the order of the ids, which is several times as quick.
    where = [runs.c.id.in_(select(runs.c.id).where(*where, lacking).correlate(None))]
    if patience.seconds is None:
        _work(store, where, check, patience.report, enough)
        return
    if _count(store, where):
        awaited: Where = where
        if not patience.for_long_runs:  # they get a thread of their own, so that the others aren't queued behind them
            _behind(store, [*where, kept.IS_LONG], check, (job, "long"))
            awaited = [*where, ~kept.IS_LONG]
        thread, began = _behind(store, awaited, check, (job, patience.for_long_runs))
        thread.join(max(began + patience.seconds - time.monotonic(), 0))
        # A run that is going is always a little behind, so it is no reason to ask again.
        settled = runs.c.outcome.is_not(None) | runs.c.driver.is_(None)
        patience.behind = max(patience.behind, _count(store, [*where, settled]))


def _behind(store: Store, where: Where, check: bool, job: Hashable) -> tuple[threading.Thread, float]:
    """The thread that does the job, and when it began."""
    with _starting:
        for done in [key for key, (thread, _) in _working.items() if not thread.is_alive()]:
            del _working[done]
        if (key := (store, job, check)) not in _working:
            thread = threading.Thread(target=_work_behind, args=(store, where, check), name="index", daemon=True)
            _working[key] = thread, time.monotonic()
            thread.start()
        return _working[key]


def _count(store: Store, where: Where) -> int:
    with store.database.read() as connection:
        return connection.execute(select(func.count()).select_from(runs).where(*where)).scalar_one()


def _work_behind(store: Store, where: Where, check: bool) -> None:
    try:
        _work(store, where, check, None, lambda _: False)
    except StoreError as error:
        logger.warning("The history can't be indexed. %s", error)


def _work(
    store: Store, where: Where, check: bool, report: Callable[[int, int], None] | None, enough: Callable[[float], bool]
) -> None:
    query = select(runs.c.id, runs.c.created, rows.HEAD, stored.behind(digest.rules())).where(*where)
    with store.database.read() as connection:
        due = connection.execute(query.order_by(runs.c.created.desc())).all()
    made: list[stored.Digest] = []
    written = reported = time.monotonic()
    for done, (run_id, created, head, behind) in enumerate(due, 1):
        try:
            state = load(store, run_id)
            made += [digest.digest(state)] if behind else []
            if check:
                keep_checks(store, state)
        except NotFoundError:  # deleted meanwhile
            pass
        except (DamagedError, LookupError):  # opening it will say so, and the others must still be listed
            made.append(digest.empty(run_id, head))
            store.update(run_id, flags="", rules=checks.rules())
        if (now := time.monotonic()) - written > WRITE_SECONDS:
            _write(store, made)
            made, written = [], time.monotonic()
            if now - reported > REPORT_SECONDS:
                if enough(created):
                    break
                if report:
                    report(done, len(due))
                reported = time.monotonic()
    _write(store, made)
    if report and due:
        report(len(due), len(due))


def keep_checks(store: Store, state: State) -> None:
    if state.finished:
        store.update(state.id, rows.HEAD.in_([state.seq]), **checked(state))


def _write(store: Store, made: list[stored.Digest]) -> None:
    if not made:
        return
    try:
        with store.database.write() as connection:
            stored.replace(connection, sorted(made, key=lambda one: one.row["run_id"]))
    except IntegrityError:  # one was deleted, or indexed by someone else, meanwhile
        for one in made if len(made) > 1 else ():
            _write(store, [one])
