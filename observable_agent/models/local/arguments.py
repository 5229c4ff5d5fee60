"""Arguments that a schema's grammar would turn into another number, unnoticed.

It makes {"dollars": 200} of {"dollars": 200 * 0.3}, and of {"dollars": 200, "percent": 30}.
"""

import re
from typing import Any

from observable_agent.log.events import ToolSpec
from observable_agent.models.local import calls
from observable_agent.models.local.sums import sum_at_end

_STRING = re.compile(r'"(?P<key>(?:[^"\\]|\\.)*+)"?(?:\s*:\s*(?P<value>[^"{}]+?)\s*(?=,\s*"|\}))?')
"""With the value that follows, if it is a key and the value is bare."""
_NUMBERS = re.compile(r"\[[\d\s.,eE-]*\]|\D*\d+(?:\.\d+)?(?:[eE][-+]?\d+)?[^\d+*/^-]*|\D*")
"""What the grammar would keep the sense of: a list of numbers, one number with its unit, or no number at all."""


def numeric_keys(schema: Any) -> set[str]:
    """At any depth."""
    if isinstance(schema, list):
        return set().union(*map(numeric_keys, schema))
    if not isinstance(schema, dict):
        return set()
    own = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    return {key for key, inner in own.items() if _is_numeric(inner)} | numeric_keys(list(schema.values()))


def _is_numeric(schema: Any) -> bool:
    match schema:
        case {"items": inner}:
            return _is_numeric(inner)
        case {"anyOf": [*choices]}:
            return any(map(_is_numeric, choices))
        case {"type": [*kinds]}:
            return "number" in kinds or "integer" in kinds
        case {"type": "number" | "integer"}:
            return True
    return False


class Draft:
    """A call's arguments as the model wrote them with no grammar."""

    def __init__(self, tool: ToolSpec, text: str) -> None:
        keys = numeric_keys(tool.parameters)
        values = (it for it in _STRING.finditer(text) if it["key"] in keys and it["value"])
        self._tool, self._text = tool, text
        self._odd = {it.span("value"): sum_at_end(it["value"]) for it in values if not _NUMBERS.fullmatch(it["value"])}

    @property
    def would_be_cut(self) -> bool:
        given = calls.read("", self._tool, self._text).arguments.keys()
        has_more = given >= set(self._tool.parameters.get("required", ())) and bool(self._tool.lacks(given))
        return has_more or bool(self._odd)

    @property
    def sums(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self._odd.values())))

    def filled_in(self, results: dict[str, str]) -> str:
        text = self._text
        for (start, end), expression in reversed(self._odd.items()):
            text = text[:start] + results.get(expression or "", text[start:end]) + text[end:]
        return text
