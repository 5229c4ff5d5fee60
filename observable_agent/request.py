"""What the model is asked: a projection of the log, the same for every provider."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from observable_agent import config
from observable_agent.events import Call, CallOutcome, ThoughtKind, ToolSpec
from observable_agent.state import CallState, State, Step


@dataclass(frozen=True)
class UserTurn:
    text: str


@dataclass(frozen=True)
class Exchange:
    call: Call
    observation: str
    outcome: CallOutcome = "ok"


@dataclass(frozen=True)
class ModelTurn:
    """One finished step, with the result of each call."""

    thought: str = ""
    thought_kind: ThoughtKind = "withheld"
    text: str = ""
    exchanges: tuple[Exchange, ...] = ()
    opaque: Any = None
    """The provider's own data, if the model now being asked wrote this turn. It may come from an imported file."""


@dataclass(frozen=True)
class Request:
    instructions: str
    turns: tuple[UserTurn | ModelTurn, ...]
    tools: tuple[ToolSpec, ...] = ()
    final: bool = False
    """The last step: the tools must not be offered. The last turn already ends with config.LAST_STEP."""


def next_request(state: State) -> Request:
    turns: list[UserTurn | ModelTurn] = [UserTurn(state.started.task)]
    for step in state.steps:
        turns += [UserTurn(fork.say) for fork in step.said if fork.say]
        if step.reply:
            turns.append(_turn(step, state.model))
    final = state.next_step >= state.last_step
    if final:
        turns[-1] = _with_last_step(turns[-1])
    return Request(state.started.instructions, tuple(turns), tuple(state.tools), final)


def digest(body: dict[str, Any]) -> str:
    """The log holds this in place of the request, so a request that is rebuilt later can be checked against it."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def _turn(step: Step, model: str) -> ModelTurn:
    reply = step.reply
    assert reply
    # A signature is good only for the model that made it, and only with every call that it covers.
    opaque = reply.opaque if step.model == model and len(step.calls) == len(reply.calls) else None
    return ModelTurn(reply.thought, reply.thought_kind, reply.text, tuple(map(_exchange, step.calls)), opaque)


def _exchange(call: CallState) -> Exchange:
    if call.result is None:
        return Exchange(call.call, config.INTERRUPTED, "interrupted")
    text = call.result.text
    if call.shortened_to is not None:
        text = f"{text[: call.shortened_to]}\n{config.SHORTENED}"
    return Exchange(call.call, text, call.result.outcome)


def _with_last_step(turn: UserTurn | ModelTurn) -> UserTurn | ModelTurn:
    """The notice joins the last text: as a message of its own it can make Gemini's thoughts leak into its answer."""
    if isinstance(turn, UserTurn):
        return UserTurn(f"{turn.text}\n\n{config.LAST_STEP}")
    if not turn.exchanges:
        return turn
    *earlier, last = turn.exchanges
    last = Exchange(last.call, f"{last.observation}\n\n{config.LAST_STEP}", last.outcome)
    return ModelTurn(turn.thought, turn.thought_kind, turn.text, (*earlier, last), turn.opaque)
