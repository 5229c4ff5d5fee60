"""The report of a batch, computed from its runs' logs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import sqrt
from typing import TypeVar

from observable_agent import events as ev
from observable_agent.batch.grading import is_correct
from observable_agent.batch.obstacles import PAUSING
from observable_agent.batch.schemas import Accuracy, BatchEntry, BatchTotals, Report, Row, Task
from observable_agent.errors import StoreError
from observable_agent.state import State, fold
from observable_agent.store import Store, batches
from observable_agent.store.batches import BatchRow
from observable_agent.views.marks import marks
from observable_agent.views.receipts import receipts
from observable_agent.views.summary import Error, totals

LOGS_AT_ONCE = 200
Z_95 = 1.959964

Amount = TypeVar("Amount", int, float)


def entries(store: Store, limit: int) -> list[BatchEntry]:
    return [
        BatchEntry(**vars(batch), rows=rows, answered=answered)
        for batch, rows, answered in batches.listed(store.database, limit)
    ]


def report(store: Store, batch_id: str) -> Report:
    batch = batches.get(store.database, batch_id)
    with store.database.read() as connection:
        stored = batches.rows_of(connection, batch.id)
    rows = list(_rows(store, stored))
    sums, graded = _totals(rows), [row.correct for row in rows if row.correct is not None]
    return Report(
        **vars(batch),
        status="finished" if sums.done == sums.rows else "running" if "running" in sums.outcomes else "paused",
        accuracy=accuracy(sum(graded), len(graded)) if graded else None,
        totals=sums,
        rows=rows,
    )


def accuracy(correct: int, graded: int) -> Accuracy:
    """Wilson's interval, which stays honest for few rows, and at 0% and 100%."""
    centre = (correct + Z_95**2 / 2) / (graded + Z_95**2)
    margin = Z_95 * sqrt(correct * (graded - correct) / graded + Z_95**2 / 4) / (graded + Z_95**2)
    low, high = centre - margin if correct else 0, centre + margin if correct < graded else 1
    return Accuracy(correct=correct, graded=graded, rate=correct / graded, low=low, high=high)


def _rows(store: Store, stored: list[BatchRow]) -> Iterator[Row]:
    for start in range(0, len(stored), LOGS_AT_ONCE):
        page = stored[start : start + LOGS_AT_ONCE]
        logs = batches.logs(store.database, [one.run.id for one in page if one.run])
        for one in page:
            task = Task.model_validate_json(one.data)
            if one.run and one.run.id in logs:
                yield _row(one.position, task, _state(one.run.id, logs[one.run.id]), one.run.status)
            else:
                yield Row(**dict(task), row=one.position)


def _state(run_id: str, lines: list[str]) -> State:
    try:
        return fold(map(ev.parse, lines))
    except (ValueError, LookupError):
        raise StoreError(f"Run {run_id} is damaged. Delete it, then run the batch again to redo its row.") from None


def _row(position: int, task: Task, state: State, status: str) -> Row:
    end, used = state.finished, totals(state)
    outcome = end.outcome if end else "interrupted" if status == "interrupted" else "running"
    error = Error(kind=end.reason or "unknown", message=end.message or "") if end and outcome == "failed" else None
    counted = used.steps and all(step.reply.usage for step in state.steps if step.reply)
    row = Row(
        **dict(task),
        row=position,
        run_id=state.id,
        outcome="paused" if error and error.kind in PAUSING else outcome,
        answer=state.answer,
        error=error,
        steps=used.steps,
        revisions=sum(mark.kind == "revision" for mark in marks(state)),
        unfound=sum(receipt.status == "not_found" for receipt in receipts(state)),
        input_tokens=used.input_tokens if counted else None,
        output_tokens=used.output_tokens if counted else None,
        seconds=used.seconds,
        cost=used.cost,
    )
    if not (row.done and task.expected):
        return row
    correct = outcome != "failed" and is_correct(state.answer or "", task.expected, task.task)
    return row.model_copy(update={"correct": correct})


def _totals(rows: list[Row]) -> BatchTotals:
    replied = [row for row in rows if row.steps]
    return BatchTotals(
        rows=len(rows),
        done=sum(row.done for row in rows),
        outcomes=dict(Counter(row.outcome for row in rows).most_common()),
        steps=sum(row.steps for row in rows),
        revisions=sum(row.revisions for row in rows),
        unfound=sum(row.unfound for row in rows),
        input_tokens=_sum_if_known(row.input_tokens for row in replied),
        output_tokens=_sum_if_known(row.output_tokens for row in replied),
        seconds=sum(row.seconds for row in rows),
        cost=_sum_if_known(row.cost for row in replied),
    )


def _sum_if_known(amounts: Iterable[Amount | None]) -> Amount | None:
    """A sum with a part missing would pass for the whole."""
    parts = list(amounts)
    return sum(part for part in parts if part) if parts and None not in parts else None
