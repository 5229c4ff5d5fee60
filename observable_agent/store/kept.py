"""A run's claims and receipts, kept in its row. A long run's take seconds, and even loading the rules slows `show`.

They are filed under the fingerprint of the rules and the log, so those of other rules or another log are never used.
"""

from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, func, or_, select

from observable_agent.log.state import State
from observable_agent.store.tables import events, runs

LONG_CHARS = 200_000
_CHARS = select(func.coalesce(func.sum(func.length(events.c.data)), 0)).where(events.c.run_id == runs.c.id)
IS_LONG = or_(*(chars.scalar_subquery() > LONG_CHARS for chars in (_CHARS.where(events.c.seq <= 200), _CHARS)))
"""For a query. It reads the run's events, but the first few mostly tell."""


def is_long(state: State) -> bool:
    return sum(len(one.result.text) for one in state.calls() if one.result) > LONG_CHARS


def column(state: State) -> dict[str, str]:
    from observable_agent.checks.findings import findings, fingerprint

    return {"findings": _shape().dump_json({fingerprint(state): findings(state)}).decode()}


def recall(connection: Connection, run_id: str) -> None:
    """Spare this process from working them out again."""
    from observable_agent.checks.findings import learn

    if found := connection.scalar(select(runs.c.findings).where(runs.c.id == run_id)):
        with suppress(ValidationError):  # another release's
            learn(_shape().validate_json(found))


@cache
def _shape() -> TypeAdapter[Any]:
    from observable_agent.checks.findings import Checked

    return TypeAdapter(dict[str, Checked])
