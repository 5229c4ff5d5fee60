"""A request as chat messages. All the steps that answer one question are a single turn, which the model carries on."""

from dataclasses import dataclass
from itertools import pairwise

from observable_agent.log.events import ToolSpec
from observable_agent.models.local import calls
from observable_agent.models.local.opening import (
    ACTION,
    ANSWER,
    CHAT,
    FACTS,
    KIND,
    MATHS,
    OBSERVATION,
    THOUGHT,
    TOOLS,
    WRITING,
    opening,
)
from observable_agent.models.local.sums import Checked, checked
from observable_agent.wire.request import ModelTurn, Request, UserTurn

SEEN = "The same text as before."
WORTH_SKIPPING_CHARS = 200
"""Two searches often lead to one page, which takes the model seconds to read."""


@dataclass(frozen=True)
class Prompt:
    messages: list[dict[str, str]]
    shared: int
    """How many of them every run with these instructions and tools begins with."""
    written: str
    """The model's turn so far."""
    checked: Checked | None
    """The thought that it ends with, if the last step only sent that thought's sums to the calculator."""


def prompt_for(request: Request) -> Prompt:
    tools = {tool.name: tool for tool in request.tools}
    messages = opening(request.instructions, request.tools)
    shared, seen = len(messages), set[str]()
    for before, turn in pairwise((None, *request.turns)):
        assert turn
        if isinstance(turn, UserTurn):
            role, text, gap = "user", turn.text, "\n\n"
        else:
            role, text, gap = "assistant", _step(turn, before, tools, seen), "\n"
        if messages[-1]["role"] == role:
            messages[-1]["content"] += gap + text
        else:
            messages.append({"role": role, "content": text})
    if messages[-1]["role"] == "user":
        return Prompt(messages, shared, KIND if tools else "", None)
    last = _checked(request.turns[-1])
    written = messages.pop()["content"] + "\n"
    return Prompt(messages, shared, written + THOUGHT if tools and not last else written, last)


def after_kind(kind: str) -> str:
    """What follows the name of the kind. Under a label, the model's working shrinks to a line and a call."""
    return {MATHS: "\n\n", CHAT: "\n", WRITING: "\n"}.get(kind, f"\n{THOUGHT}")


def _step(turn: ModelTurn, before: UserTurn | ModelTurn | None, tools: dict[str, ToolSpec], seen: set[str]) -> str:
    if not tools and not turn.exchanges:
        return turn.text
    # Another model's raw reasoning can run to pages. What it did and saw is enough to carry on from.
    thought = turn.thought if turn.thought_kind != "raw" else ""
    thought = (f"{thought} {turn.text}" if turn.exchanges else thought).strip()
    sums = checked(turn)
    if isinstance(before, ModelTurn):
        label = "" if _checked(before) or not thought else f"{THOUGHT} "
    else:
        kind = _kind(turn, tools) if turn.exchanges and not sums else MATHS if thought else CHAT
        label = f"{KIND} {kind}{after_kind(kind)}" + " " * (kind in (FACTS, TOOLS))
        if kind == CHAT:
            return f"{label}{ANSWER} {turn.text}"
    if sums:  # Shown as calls, they would break the line of thought.
        return label + sums.thought + "\n" * sums.corrected
    lines = [label + thought] if label or thought else []
    for exchange in turn.exchanges:
        call = calls.written(exchange.call, tools.get(exchange.call.tool))
        lines += [f"{ACTION} {call}", f"{OBSERVATION} {SEEN if exchange.observation in seen else exchange.observation}"]
        if len(exchange.observation) > WORTH_SKIPPING_CHARS:
            seen.add(exchange.observation)
    return "\n".join(lines if turn.exchanges else [*lines, f"{ANSWER} {turn.text}"])


def _kind(turn: ModelTurn, tools: dict[str, ToolSpec]) -> str:
    """The log doesn't hold the kind, and needn't: it follows from the first call."""
    tool = tools.get(turn.exchanges[0].call.tool)
    return TOOLS if not tool or not tool.builtin else MATHS if tool.is_calculator else FACTS


def _checked(turn: UserTurn | ModelTurn | None) -> Checked | None:
    return checked(turn) if isinstance(turn, ModelTurn) else None
