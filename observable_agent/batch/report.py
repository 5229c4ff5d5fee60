"""The report of a batch, computed from its runs' logs."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from observable_agent.batch import trials
from observable_agent.batch.results import results
from observable_agent.batch.schemas import Accuracy, BatchEntry, BatchTotals, Heading, Makeup, Report, Row, Standing
from observable_agent.store import Store, batches
from observable_agent.views.intervals import wilson

Amount = TypeVar("Amount", int, float)


def entries(store: Store, limit: int) -> list[BatchEntry]:
    return [_entry(store, batch.id) for batch in batches.listed(store.database, limit)]


def _entry(store: Store, batch_id: str) -> BatchEntry:
    """A finished batch changes only with its runs, so until they do its rows aren't read again."""
    known = _finished(batch_id, hash(batches.progress(store.database, batch_id)))
    if known:
        return known[0]
    one = report(store, batch_id)
    answered = one.totals.outcomes.get("answered", 0)
    entry = BatchEntry(**dict(Standing(**dict(one))), rows=one.totals.rows, answered=answered)
    if entry.status == "finished":
        known.append(entry)
    return entry


@lru_cache(maxsize=10_000)
def _finished(_batch_id: str, _progress: int) -> list[BatchEntry]:
    return []


def report(store: Store, batch_id: str) -> Report:
    batch = batches.get(store.database, batch_id)
    with store.database.read() as connection:
        attended = batches.is_attended(connection, batch.id)  # first, or a batch that ends just now would look paused
        stored = batches.rows_of(connection, batch.id)
    rows = trials.numbered(results(store, batch.id, stored))
    tasks = len({row.row for row in rows if row.correct is not None})
    sums, graded = _totals(rows), [row.correct for row in rows if row.correct is not None]
    return Report(
        **dict(Heading(**vars(batch))),
        made_with=Makeup.model_validate_json(batch.made_with) if batch.made_with else None,
        status="finished"
        if sums.done == sums.rows
        else "running"
        if attended or "running" in sums.outcomes
        else "paused",
        accuracy=accuracy(sum(graded), len(graded), tasks) if graded else None,
        flaky=trials.flaky(rows),
        totals=sums,
        rows=rows,
    )


def accuracy(correct: int, graded: int, tasks: int | None = None) -> Accuracy:
    """Trials of one task aren't independent, so the interval is only as narrow as the number of `tasks` allows."""
    rate = correct / graded
    low, high = wilson(rate, tasks or graded)
    return Accuracy(correct=correct, graded=graded, rate=rate, low=low, high=high)


def _totals(rows: list[Row]) -> BatchTotals:
    replied = [row for row in rows if row.steps]
    return BatchTotals(
        rows=len(rows),
        done=sum(row.done for row in rows),
        outcomes=dict(Counter(row.outcome for row in rows).most_common()),
        steps=sum(row.steps for row in rows),
        tool_errors=sum(row.tool_errors for row in rows),
        revisions=sum(row.revisions for row in rows),
        unfound=sum(row.unfound for row in rows),
        unsupported_claims=sum(row.unsupported_claims for row in rows),
        input_tokens=_sum_if_known(row.input_tokens for row in replied),
        output_tokens=_sum_if_known(row.output_tokens for row in replied),
        seconds=sum(row.seconds for row in rows),
        cost=_sum_if_known(row.cost for row in replied),
    )


def _sum_if_known(amounts: Iterable[Amount | None]) -> Amount | None:
    """A sum with a part missing would pass for the whole."""
    parts = list(amounts)
    return sum(part for part in parts if part) if parts and None not in parts else None
