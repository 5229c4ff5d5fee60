"""Receipts: where each figure in the answer came from."""

import re

from observable_agent.state import State
from observable_agent.views.receipts.receipt import Receipt, Source

__all__ = ["Receipt", "Source", "receipts"]

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def receipts(state: State) -> list[Receipt]:
    given = {match[0].replace(",", "") for match in _NUMBER.finditer(state.started.task)}
    seen: dict[str, tuple[Source, bool]] = {}
    for step in state.steps:
        for index, call in enumerate(step.calls):
            if (result := call.result) and result.outcome == "ok":
                edited = call.call.edited or result.origin == "edited"
                for match in _NUMBER.finditer(result.text, *(result.material or (0, len(result.text)))):
                    source = Source(step.number, index, *match.span(), match[0], edited)
                    seen.setdefault(match[0].replace(",", ""), (source, call.call.tool == "calculator"))
    found = []
    for match in _NUMBER.finditer(state.answer or ""):
        text, (start, end), key = match[0], match.span(), match[0].replace(",", "")
        if key in given:
            found.append(Receipt(text, "from_task", "number", start, end, "given in the task"))
        elif key in seen:
            source, computed = seen[key]
            note = f"{'computed' if computed else 'found'} in step {source.step}"
            found.append(Receipt(text, "computed" if computed else "quoted", "number", start, end, note, source))
        else:
            found.append(Receipt(text, "not_found", "number", start, end, "not found in any observation"))
    return found
