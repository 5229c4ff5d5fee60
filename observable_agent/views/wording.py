"""The words that the page and the terminal share, so that both say the same."""

import json
from collections import Counter
from datetime import UTC, datetime

from observable_agent.checks.claims import ClaimStatus
from observable_agent.log import events as ev
from observable_agent.log.state import Step
from observable_agent.views.cost import cost
from observable_agent.views.summary import Totals

THOUGHT_KINDS = {
    "raw": "raw reasoning",
    "summary": "the provider's summary of its reasoning",
    "prompted": "prompted, written in its reply",
}
FAILURES = {
    "auth": "The key was refused",
    "model_not_found": "The model wasn't found",
    "bad_request": "The request was refused",
    "rate_minute": "Too many requests",
    "rate_unknown": "Too many requests",
    "quota_day": "The daily quota is spent",
    "quota_zero": "No quota for this model",
    "billing": "No credit left",
    "unavailable": "The model is unavailable",
    "blocked": "The provider blocked it",
    "truncated": "The reply was cut off",
    "malformed_tool_call": "A call couldn't be read",
    "stream_error": "The reply broke off",
    "empty_reply": "The model gave no reply",
    "context": "Too long for the model",
    "internal": "A bug in Observable Agent",
}
_ENDINGS = {"limit": "Limit reached", "cancelled": "Stopped", "failed": "Failed"}


def trouble(end: ev.RunFinished | None) -> str:
    """A heading for a run that has no whole answer."""
    if end is None:
        return "Interrupted"
    if end.reason == "budget":
        return "Budget reached"
    return FAILURES.get(end.reason or "") or _ENDINGS[end.outcome]


def no_thought(reply: ev.Reply) -> str | None:
    """None if it has one. Where a call was read from the reply's text, any thought is in that text too."""
    if reply.thought.strip() or (reply.text and any(call.recovered for call in reply.calls)):
        return None
    if reply.usage and reply.usage.reasoning_tokens:
        return f"The model didn't share its reasoning ({reply.usage.reasoning_tokens:,} thinking tokens)."
    return "The model gave no thought for this step."


def answer_label(end: ev.RunFinished) -> str:
    if end.reason == "truncated":
        return "Partial answer, cut off"
    return "Answer" if end.outcome == "answered" else "Partial answer"


def claim_tally(statuses: Counter[ClaimStatus]) -> dict[ClaimStatus, str]:
    """Never "false" or "verified": all that is known is whether a source was found."""
    words: dict[ClaimStatus, str] = {
        "unsupported": "with no source found",
        "doubtful": "in doubt",
        "supported": "with a source",
        "unchecked": "not checked",
    }
    return {status: f"{statuses[status]:,} {said}" for status, said in words.items() if statuses[status]}


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 1 else f"${amount:.4f}" if amount >= 0.001 else f"${amount:.6f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def repeated(times: int) -> str:
    return f" ({times:,} times)" * (times > 1)


def arguments(call: ev.Call) -> str:
    if call.broken is not None:
        return call.broken
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.arguments.items())


def step_facts(step: Step) -> list[str]:
    reply, price = step.reply, cost(step)
    assert reply
    facts = [reply.served_by or step.model]
    if reply.usage:
        facts.append(f"{reply.usage.input_tokens:,} in, {reply.usage.output_tokens:,} out")
    if reply.first_token is not None:
        facts.append(f"first token {duration(reply.first_token)}")
    return [*facts, duration(reply.duration), *([] if price is None else [dollars(price)])]


def total_facts(totals: Totals) -> list[str]:
    facts = [count(totals.steps, "step"), count(totals.calls, "call")]
    if totals.input_tokens or totals.output_tokens:
        facts.append(f"{totals.input_tokens:,} tokens in, {totals.output_tokens:,} out")
    return [*facts, duration(totals.seconds), *([] if totals.cost is None else [dollars(totals.cost)])]


def failure(failed: ev.ModelFailed) -> str:
    retry = f" Trying again in {failed.wait:g} s." if failed.wait else " Trying again." if failed.wait == 0 else ""
    return f"The request failed: {failed.message}{retry}"


def shortening(event: ev.ContextShortened) -> str:
    steps = sorted({step for step, _ in event.calls})
    where = f"step{'s' * (len(steps) > 1)} {', '.join(map(str, steps))}"
    return (
        f"To fit the context, the model now sees only the first {event.keep} characters of the observations of {where}."
    )


def decided(event: ev.CallDecided) -> str:
    who = "A visitor" if event.by == "visitor" else "A person"
    what = {"approved": "approved the call", "refused": "refused the call", "reused": "chose the recorded result"}
    what["answered"] = "typed the result"
    when = datetime.fromtimestamp(event.time, UTC)
    changed = ", with other arguments" * (event.arguments is not None)
    return f"{who} {what[event.decision]}{changed} ({when:%Y-%m-%d %H:%M} UTC)."


def precedent(recorded: ev.Precedent, call: ev.Call) -> str:
    if recorded.arguments == call.arguments:
        return f"Run {recorded.run[:8]} made the same call, and got:"
    other = arguments(call.model_copy(update={"arguments": recorded.arguments}))
    return f"Run {recorded.run[:8]} called {call.tool}({other}), and got:"


def resumed(event: ev.RunResumed) -> str:
    return f"Resumed on {event.model} (attempt {event.attempt})."


def forked(fork: ev.RunForked) -> str:
    if fork.follow_up:
        return f"A follow-up to run {fork.parent[:8]}, on {fork.model}."
    change = "asked again" if fork.say is None else "a message added"
    if fork.more is not None:
        change = f"asked again, with {count(fork.more, 'more step')} allowed"
    if fork.call is not None:
        change = "observation edited" if fork.arguments is None else "arguments edited"
    if fork.instructions is not None:
        change += ", with other instructions"
    return (
        f"Forked from run {fork.parent[:8]} at step {fork.step}: {change}, on {fork.model}. Earlier steps are reused."
    )
