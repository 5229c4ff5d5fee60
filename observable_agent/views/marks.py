"""Marks on steps: a change of course, or the same call made again."""

import json
from dataclasses import dataclass
from typing import Literal

from observable_agent.state import State


@dataclass(frozen=True)
class Mark:
    kind: Literal["revision", "repeat"]
    step: int
    call: int
    cause: tuple[int, int]
    note: str
    before: str
    after: str


def marks(state: State) -> list[Mark]:
    found: list[Mark] = []
    first: dict[tuple[str, str], tuple[int, int]] = {}
    weak: tuple[tuple[int, int], str] | None = None
    for step in state.steps:
        earlier, weak = weak, None
        for index, call in enumerate(step.calls):
            place, text = (step.number, index), json.dumps(call.call.arguments, sort_keys=True)
            if (cause := first.setdefault((call.call.tool, text), place)) != place:
                found.append(Mark("repeat", *place, cause, f"the same call as in step {cause[0]}", text, text))
            elif earlier:
                found.append(Mark("revision", *place, earlier[0], "after a weak result", earlier[1], text))
                earlier = None
            if call.result and call.result.outcome in ("empty", "ambiguous", "error"):
                weak = place, text
    return found


def unsupported(state: State) -> bool:
    results = [call.result for step in state.steps for call in step.calls]
    return bool(state.answer and results) and not any(result and result.outcome == "ok" for result in results)
