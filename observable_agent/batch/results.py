"""What each row came to, worked out from its run's log, and remembered until the log or the rules change."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from pydantic import Field

from observable_agent import checks
from observable_agent.batch.grading.demands import Submission, unmet
from observable_agent.batch.obstacles import PAUSING
from observable_agent.batch.schemas import Row, Task
from observable_agent.checks.findings import findings
from observable_agent.checks.marks import marks
from observable_agent.errors import StoreError
from observable_agent.log import events as ev
from observable_agent.log.state import State, fold
from observable_agent.store import Store, batches
from observable_agent.store.batches import BatchRow
from observable_agent.views.summary import Error, totals

LOGS_AT_ONCE = 200
ERROR_CHARS = 400
_TASK = set(Task.model_fields)
_FROM_THE_RUN = {"run_id", "answer", "error", "tool_error"}
"""These aren't remembered, so that deleting a run deletes all that it said."""


class _Remembered(Task):
    """A row's data. Receipts and prices take milliseconds for each run, too long to repeat for thousands."""

    basis: str | None = None
    result: dict[str, object] = Field(default_factory=dict)
    first_error: int | None = None
    """The number of the event that holds `tool_error`."""


def results(store: Store, batch_id: str, stored: Sequence[BatchRow]) -> list[Row]:
    pages = (stored[start : start + LOGS_AT_ONCE] for start in range(0, len(stored), LOGS_AT_ONCE))
    return [row for page in pages for row in _page(store, batch_id, page)]


def is_deleted(row: BatchRow) -> bool:
    """It was done, and then its run was deleted."""
    return row.run is None and _recalled(row.position, _Remembered.model_validate_json(row.data), None).deleted


def next_turn(task: Task, state: State) -> str | None:
    """Each turn is a follow-up to the run of the turn before, and the row points at the latest."""
    return next(iter(task.follow_ups[sum(fork.follow_up for fork in state.forks) :]), None)


def _page(store: Store, batch_id: str, stored: Sequence[BatchRow]) -> list[Row]:
    known = [_Remembered.model_validate_json(one.data) for one in stored]
    stale = {one.run.id for one, data in zip(stored, known, strict=True) if one.run and data.basis != _basis(one)}
    logs = batches.logs(store.database, list(stale)) if stale else {}
    fresh = {one.run.id: data for one, data in zip(stored, known, strict=True) if one.run and one.run.id not in stale}
    endings = batches.last_events(store.database, list(fresh))
    failed = {run_id: data.first_error for run_id, data in fresh.items() if data.first_error}
    errors = batches.events_at(store.database, failed) if failed else {}
    rows, learnt = [], {}
    for one, data in zip(stored, known, strict=True):
        if one.run and one.run.id in logs:
            state = _state(one.run.id, logs[one.run.id])
            rows.append(row := _row(one.position, Task(**data.model_dump(include=_TASK)), state, one.run.status))
            if state.finished and state.seq == one.run.head:
                result = row.model_dump(exclude={*_TASK, *_FROM_THE_RUN, "row"})
                first = next((error.seq for error in _tool_errors(state)), None)
                update = {"basis": _basis(one), "result": result, "first_error": first}
                learnt[one.position] = data.model_copy(update=update).model_dump_json()
        else:
            last = ev.parse(endings[one.run.id]) if one.run and one.run.id in endings else None
            error = ev.parse(errors[one.run.id]) if one.run and one.run.id in errors else None
            rows.append(_recalled(one.position, data, last, error))
    if learnt:
        with suppress(StoreError):  # a full disk mustn't keep anyone from reading a report
            batches.rewrite(store.database, batch_id, learnt)
    return rows


def _recalled(position: int, data: _Remembered, last: ev.Event | None, error: ev.Event | None = None) -> Row:
    """A result outlives its run, or deleting the wrong ones would raise the score."""
    task = data.model_dump(include=_TASK)
    task["row"] = position
    row = Row.model_validate({name: value for name, value in data.result.items() if name not in _FROM_THE_RUN} | task)
    if isinstance(last, ev.RunFinished):
        said = {"answer": last.answer, "error": _error(last), "tool_error": _opening(error)}
        return row.model_copy(update={"run_id": last.run_id, **said})
    if last:  # resumed a moment ago
        return Row(**task, run_id=last.run_id, outcome="running")
    return row.model_copy(update={"deleted": True}) if row.done else Row(**task)


def _error(end: ev.RunFinished | None) -> Error | None:
    return Error(kind=end.reason or "unknown", message=end.message or "") if end and end.outcome == "failed" else None


def _tool_errors(state: State) -> list[ev.ToolFinished]:
    return [one.result for one in state.calls() if one.result and one.result.outcome == "error"]


def _opening(error: ev.Event | None) -> str | None:
    return error.text[:ERROR_CHARS] if isinstance(error, ev.ToolFinished) else None


def _basis(row: BatchRow) -> str:
    return f"{row.run.id} {row.run.head} {_rules()}" if row.run else ""


@cache
def _rules() -> str:
    """A stored row also depends on how it was graded and priced."""
    return f"{checks.rules('batch/**/*.py', 'views/**/*.py')}-{version('genai-prices')}"


def _state(run_id: str, lines: list[str]) -> State:
    try:
        return fold(map(ev.parse, lines))
    except (ValueError, LookupError):
        raise StoreError(f"Run {run_id} is damaged. Delete it, then run the batch again.") from None


def _row(position: int, task: Task, state: State, status: str) -> Row:
    end, used, found = state.finished, totals(state), findings(state)
    outcome = end.outcome if end else "interrupted" if status == "interrupted" else "running"
    unasked = next_turn(task, state)
    error, failed = _error(end), _tool_errors(state)
    counted = used.steps and all(step.reply.usage for step in state.steps if step.reply)
    row = Row(
        **dict(task),
        row=position,
        run_id=state.id,
        outcome="paused"
        if error and error.kind in PAUSING
        else "pending"
        if unasked and outcome == "answered"
        else outcome,
        answer=state.answer,
        error=error,
        called=[call.call.tool for call in state.calls()],
        tool_errors=len(failed),
        tool_error=_opening(failed[0]) if failed else None,
        steps=used.steps,
        revisions=sum(mark.kind == "revision" for mark in marks(state)),
        unfound=sum(receipt.status == "not_found" for receipt in found.receipts),
        unsupported_claims=sum(claim.status == "unsupported" for claim in found.claims),
        input_tokens=used.input_tokens if counted else None,
        output_tokens=used.output_tokens if counted else None,
        seconds=used.seconds,
        cost=used.cost,
    )
    if not (row.done and task.all_demands):
        return row
    # A run that gave no answer would meet every demand that forbids something.
    answered = outcome != "failed" and not unasked and state.answer
    attempt = Submission(task.follow_ups[-1] if task.follow_ups else task.task, state.answer or "", row.called)
    missed = unmet(task.all_demands, attempt) if answered else task.all_demands
    return row.model_copy(update={"correct": not missed, "unmet": missed})
