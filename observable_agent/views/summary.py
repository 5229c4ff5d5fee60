"""A run as plain data: what --json prints, the API returns and Python's Run exposes."""

import math
from typing import Any

from pydantic import BaseModel

from observable_agent.checks.claims import Claim
from observable_agent.checks.findings import Checked, findings
from observable_agent.checks.marks import marks, unsupported
from observable_agent.checks.receipts import Receipt
from observable_agent.log.events import CallDecided, CallWaiting, Precedent, Usage
from observable_agent.log.state import State, Step
from observable_agent.views import relayed
from observable_agent.views.cost import cost


class Wait(BaseModel):
    """Why a call waits or waited, and what was decided."""

    reason: str
    message: str
    since: float
    recorded: Precedent | None
    """A result that may be reused in place of the call."""
    decision: str | None
    decided_at: float | None
    decided_by: str | None


class CallSummary(BaseModel):
    step: int
    call: int
    """Counts from 1."""
    tool: str
    arguments: dict[str, Any]
    outcome: str
    observation: str | None
    marks: list[str]
    url: str | None
    origin: str | None
    duration: float | None
    wait: Wait | None
    runs: list[str]
    """Those that the call started: a watched program's sub-agents."""


class StepSummary(BaseModel):
    step: int
    said: list[str]
    thought: str
    thought_kind: str | None
    text: str
    calls: list[CallSummary]
    model: str
    served_by: str | None
    usage: Usage | None
    cost: float | None
    first_token: float | None
    duration: float | None
    notes: list[str]
    reused: bool


class Totals(BaseModel):
    steps: int
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    """Time in the model and in tools, so a pause before a resume doesn't count."""
    cost: float | None


class Error(BaseModel):
    kind: str
    message: str
    retry_after: float | None = None
    """Seconds, from the failure, that the provider asked us to wait."""


class Summary(BaseModel):
    id: str
    task: str
    outcome: str
    answer: str | None
    partial: bool
    error: Error | None
    model: str
    created: float
    """Unix time."""
    parent: str | None
    watched: bool
    group: str | None
    caller: str | None
    """The run whose call started this one."""
    edited: bool
    warnings: list[str]
    steps: list[StepSummary]
    receipts: list[Receipt]
    claims: list[Claim]
    totals: Totals


UNSUPPORTED = "Every call failed, so this answer doesn't rest on anything that a tool found."


def outcome(state: State, running: bool = False) -> str:
    return state.finished.outcome if state.finished else "running" if running else "interrupted"


def summarise(state: State, running: bool = False, *, checks: bool = True) -> Summary:
    """The log can't tell whether an unfinished run is still being driven, so the caller says."""
    marked: dict[tuple[int, int], list[str]] = {}
    for mark in marks(state):
        marked.setdefault((mark.step, mark.call), []).append(mark.kind)
    end, found = state.finished, findings(state) if checks else Checked([], [])
    failed = end is not None and end.outcome == "failed"
    return Summary(
        id=state.id,
        task=state.question,
        outcome=outcome(state, running),
        answer=state.answer,
        partial=bool(end and end.answer and end.outcome != "answered"),
        error=Error(kind=end.reason or "unknown", message=end.message or "", retry_after=end.retry_after)
        if end and failed
        else None,
        model=state.model,
        created=began(state),
        parent=state.started.parent,
        watched=state.watched,
        group=state.started.group,
        caller=state.caller.run if state.caller else None,
        edited=state.edited,
        warnings=[note for step in state.steps for note in _shortenings(step)] + [UNSUPPORTED] * unsupported(state),
        steps=[
            _step(
                step,
                [
                    call_summary(step, i, outcome(state, running), marked.get((step.number, i), []))
                    for i in range(len(step.calls))
                ],
            )
            for step in state.steps
            if step.reply or step.draft or step.said
        ],
        receipts=found.receipts,
        claims=found.claims,
        totals=totals(state),
    )


def began(state: State) -> float:
    """The run's date. A fork's is that of the fork, not of the steps that it copied."""
    return (state.forks[-1] if state.forks else state.started).time


def totals(state: State) -> Totals:
    replied = [step for step in state.steps if step.reply]
    usages = [step.reply.usage for step in replied if step.reply and step.reply.usage]
    costs = [cost(step) for step in replied]
    return Totals(
        steps=len(replied),
        calls=sum(len(step.calls) for step in replied),
        input_tokens=sum(usage.input_tokens for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
        seconds=sum(sum(seconds(step)) for step in replied),
        cost=sum(filter(None, costs)) if costs and None not in costs else None,
    )


def seconds(step: Step) -> tuple[float, float]:
    """Time in the model, and in the step's calls. Where calls ran side by side, it counts once."""
    in_tools, covered = 0.0, -math.inf
    for start, duration in sorted((r.time - r.duration, r.duration) for one in step.calls if (r := one.result)):
        in_tools += duration if start >= covered else max(start + duration - covered, 0)
        covered = max(covered, start + duration)
    return (step.reply.duration if step.reply else 0.0), in_tools


def _shortenings(step: Step) -> list[str]:
    return [f"Before step {step.number}, {len(s.calls)} observations were shortened to fit." for s in step.shortenings]


def _step(step: Step, calls: list[CallSummary]) -> StepSummary:
    reply = step.reply
    return StepSummary(
        step=step.number,
        said=[fork.say for fork in step.said if fork.say],
        thought=reply.thought if reply else "".join(step.draft.get("thought", [])),
        thought_kind=reply.thought_kind if reply else None,
        text=reply.text if reply else "".join(step.draft.get("text", [])),
        calls=calls,
        model=step.model,
        served_by=reply.served_by if reply else None,
        usage=reply.usage if reply else None,
        cost=cost(step),
        first_token=reply.first_token if reply else None,
        duration=reply.duration if reply else None,
        notes=[*relayed.changes(step), *(reply.notes if reply else [])],
        reused=step.reused,
    )


def call_summary(step: Step, index: int, run_outcome: str, marked: list[str]) -> CallSummary:
    one = step.calls[index]
    result = one.result
    flags = {
        "recovered": one.call.recovered,
        "edited": one.edited,
        "shortened": one.shortened_to is not None,
    }
    without = "answer" if one.call.answers else run_outcome if run_outcome in ("running", "waiting") else "interrupted"
    return CallSummary(
        step=step.number,
        call=index + 1,
        tool=one.call.tool,
        arguments=one.call.arguments,
        outcome=result.outcome if result else without,
        observation=result.text if result else None,
        marks=marked + [name for name, present in flags.items() if present],
        url=result.url if result else None,
        origin=result.origin if result else None,
        duration=result.duration if result else None,
        wait=_wait(one.waiting, one.decided) if one.waiting else None,
        runs=one.runs,
    )


def _wait(waiting: CallWaiting, decided: CallDecided | None) -> Wait:
    return Wait(
        reason=waiting.reason,
        message=waiting.message,
        since=waiting.time,
        recorded=waiting.recorded,
        decision=decided.decision if decided else None,
        decided_at=decided.time if decided else None,
        decided_by=decided.by if decided else None,
    )
