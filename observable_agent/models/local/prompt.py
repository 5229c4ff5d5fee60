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
    NEEDED,
    NONE,
    OBSERVATION,
    THOUGHT,
    WRITING,
    first_label,
    kinds,
    opening,
    users_own,
)
from observable_agent.models.local.sums import Checked, checked, is_a_sum
from observable_agent.wire.request import ModelTurn, Request, UserTurn

SEEN = "The same text as {}."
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


class Results:
    """Those that the prompt has shown so far."""

    def __init__(self) -> None:
        self._calls: dict[str, str] = {}
        self._last = ""

    def shown(self, call: str, result: str) -> str:
        last, self._last = self._last, result
        if result in self._calls:
            return SEEN.format("before" if result == last else f"from {self._calls[result]}")
        if len(result) > WORTH_SKIPPING_CHARS:
            self._calls[result] = call
        return result


def prompt_for(request: Request) -> Prompt:
    tools = {tool.name: tool for tool in request.tools}
    messages = opening(request.instructions, request.tools)
    shared, seen, last = len(messages), Results(), None
    for before, turn in pairwise((None, *request.turns)):
        assert turn
        carries_on, last = last is not None, checked(turn) if isinstance(turn, ModelTurn) else None
        if isinstance(turn, UserTurn):
            role, text, gap = "user", turn.text, "\n\n"
        else:
            label = _label(turn, tools, first=isinstance(before, UserTurn), carries_on=carries_on)
            # Shown as calls, sums would break the line of thought.
            text = label + (last.thought + "\n" * last.corrected if last else _step(turn, tools, seen))
            role, gap = "assistant", "\n"
        if messages[-1]["role"] == role:
            messages[-1]["content"] += gap + text
        else:
            messages.append({"role": role, "content": text})
    if messages[-1]["role"] == "user":
        return Prompt(messages, shared, first_label(request.tools), None)
    written = messages.pop()["content"] + "\n"
    return Prompt(messages, shared, written + THOUGHT if tools and not last else written, last)


def after_kind(kind: str) -> str:
    """What follows the name of the kind. Under a label, the model's working shrinks to a line and a call."""
    return {MATHS: "\n\n", CHAT: "\n", WRITING: "\n"}.get(kind, f"\n{THOUGHT}")


def _label(turn: ModelTurn, tools: dict[str, ToolSpec], *, first: bool, carries_on: bool) -> str:
    """The log doesn't hold the kind or the tool that was named, and needn't: they follow from the first call."""
    thinks = f"{THOUGHT} " if _thought(turn) and not carries_on else ""
    only_sums = bool(turn.exchanges) and all(map(is_a_sum, turn.exchanges))
    if first and users_own(tools.values()) and not only_sums:  # sums don't show whether a call is to follow
        return f"{NEEDED} {turn.exchanges[0].call.tool if turn.exchanges else NONE}\n{thinks}"
    if not first or not kinds(tools.values()):
        return thinks if tools or turn.exchanges else ""
    kind = MATHS if thinks else CHAT
    if turn.exchanges and (tool := tools.get(turn.exchanges[0].call.tool)):
        kind = MATHS if tool.is_calculator else FACTS
    return f"{KIND} {kind}" + (after_kind(kind) if kind == MATHS else f"\n{thinks}")


def _thought(turn: ModelTurn) -> str:
    """Another model's raw reasoning can run to pages. What it did and saw is enough to carry on from."""
    thought = turn.thought if turn.thought_kind != "raw" else ""
    return (f"{thought} {turn.text}" if turn.exchanges else thought).strip()


def _step(turn: ModelTurn, tools: dict[str, ToolSpec], seen: Results) -> str:
    if not tools and not turn.exchanges:
        return turn.text
    lines = [thought] if (thought := _thought(turn)) else []
    for exchange in turn.exchanges:
        call = calls.written(exchange.call, tools.get(exchange.call.tool))
        lines += [f"{ACTION} {call}", f"{OBSERVATION} {seen.shown(call, exchange.observation)}"]
    return "\n".join(lines if turn.exchanges else [*lines, f"{ANSWER} {turn.text}"])
