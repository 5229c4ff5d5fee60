"""The list of runs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, exists, func, select, tuple_

from observable_agent import checks
from observable_agent.errors import NotFoundError
from observable_agent.runtime.history import indexing
from observable_agent.runtime.history.indexing import Patience
from observable_agent.runtime.history.query import MARKS, Query
from observable_agent.runtime.history.texts import Excerpt, Said, excerpts, texts
from observable_agent.store import RunRow, Store
from observable_agent.store.index import digests
from observable_agent.store.store import DamagedError
from observable_agent.store.tables import runs

AT_A_TIME = 500
MOST_ANCESTORS = 200
# Pages poll the list, and reading a live run afresh each time would slow it. Its line's marks can wait for its end.
_GOING_AND_KNOWN = runs.c.outcome.is_(None) & runs.c.driver.is_not(None) & exists().where(digests.c.run_id == runs.c.id)
Place = tuple[float, str]
"""A run's date and id, which order the list."""


class Entry(BaseModel):
    id: str
    task: str
    answer: str | None = Field(description="Its start.")
    outcome: str
    model: str
    created: float
    parent: str | None
    forks: int = Field(description="How many runs have this one as their parent.")
    group: str | None
    caller: str | None
    kinds: list[str] = Field(description="Any of: fork, follow_up, edited, watched, imported, shared.")
    marks: list[str]
    unfound: bool
    tokens: int = Field(description="Those that this run spent, so none of the steps that it copied.")
    cost: float | None
    matches: list[Excerpt] = Field(description="Where the words of the search are.")
    cursor: str = Field(description="Pass it as `before` for the runs that follow, even once this one is deleted.")
    queued: bool = Field(default=False, description="It is `running`, but its turn hasn't come.")
    context: bool = Field(default=False, description="It is listed only as an ancestor of another.")


def found(store: Store, query: Query, limit: int, patience: Patience, before: Place | None = None) -> list[RunRow]:
    """Newest first."""
    scope, wanted = query.on_rows(store), query.on_index(store)
    if before:
        scope.append(tuple_(runs.c.created, runs.c.id) < before)
    if wanted:

        def enough(after: float) -> bool:
            return len(store.find(*scope, *wanted, runs.c.created > after, limit=limit)) == limit

        indexing.catch_up(store, scope, patience, check=query.unfound, job=query.visitor, enough=enough)
    return store.find(*scope, *wanted, limit=limit)


def entries(
    store: Store,
    query: Query,
    limit: int = 50,
    *,
    before: Place | None = None,
    ancestors: bool = False,
    patience: Patience | None = None,
    for_lines: float | None = None,
) -> list[Entry]:
    """Newest first, then any ancestors. `for_lines` limits the wait for what is shown, and not filtered by.

    Only a reader with more patience than that waits for the line of a long run.
    """
    patience = patience or Patience()
    listed = found(store, query, limit, patience, before)
    mine = Query(visitor=query.visitor).on_rows(store)
    sought = [word for term in query.terms for word in term.sought]
    wanted = listed + (_ancestors(store, listed, mine) if ancestors else [])
    seconds = for_lines if patience.seconds is None else patience.seconds
    lines = replace(patience, seconds=seconds, for_long_runs=(seconds or 0) > (for_lines or 0))
    made: list[Entry] = []
    for at in range(0, len(wanted), AT_A_TIME):
        page = wanted[at : at + AT_A_TIME]
        ids = [row.id for row in page]
        indexing.catch_up(
            store, [runs.c.id.in_(ids), ~_GOING_AND_KNOWN], lines, check=True, job=(query.visitor, "lines")
        )
        known = select(digests, runs.c.flags, runs.c.rules.label("checked")).join(runs).where(runs.c.id.in_(ids))
        forks = select(runs.c.parent, func.count()).where(runs.c.parent.in_(ids), *mine).group_by(runs.c.parent)
        with store.database.read() as connection:
            facts = {it.run_id: dict(it._mapping) for it in connection.execute(known)}
            counts = dict(connection.execute(forks).all())
        made += [_entry(row, facts.get(row.id, {}), counts.get(row.id, 0)) for row in page]
    for entry in made[: len(listed)]:
        entry.matches = excerpts(_texts(store, entry), sought)
    for entry in made[len(listed) :]:
        entry.context = True
    patience.behind = lines.behind
    return made


def place_of(cursor: str) -> Place | None:
    when, _, run_id = cursor.partition("~")
    with suppress(ValueError):
        return (float(when), run_id) if run_id and run_id.isprintable() else None
    return None


def _ancestors(store: Store, listed: list[RunRow], mine: list[ColumnElement[bool]]) -> list[RunRow]:
    seen, level = {row.id for row in listed}, listed
    more: list[RunRow] = []
    while (parents := {row.parent for row in level if row.parent} - seen) and len(more) < MOST_ANCESTORS:
        seen |= parents
        level = store.find(runs.c.id.in_(parents), *mine, limit=len(parents))
        more += level
    return more


def _texts(store: Store, entry: Entry) -> Iterator[Said]:
    """The log is read only for words that the line lacks."""
    yield Said("task", None, entry.task)
    yield Said("answer", None, entry.answer or "")
    with suppress(NotFoundError, DamagedError, LookupError):
        yield from texts(indexing.load(store, entry.id))


def _entry(row: RunRow, facts: dict[str, Any], forks: int) -> Entry:
    labels = facts.get("labels", "").split()
    return Entry(
        id=row.id,
        task=row.task,
        answer=facts.get("answer"),
        outcome=row.status,
        model=row.model,
        created=row.created,
        parent=row.parent,
        forks=forks,
        group=row.group_id,
        caller=row.caller,
        kinds=[it for it in labels if it not in MARKS] + ["imported"] * row.imported + ["shared"] * bool(row.share),
        marks=[it for it in labels if it in MARKS],
        unfound=facts.get("flags") == "unfound" and facts["checked"] == checks.rules(),
        tokens=facts.get("tokens", 0),
        cost=facts.get("cost"),
        matches=[],
        cursor=f"{row.created!r}~{row.id}",
    )
