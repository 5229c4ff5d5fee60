"""Arguments that a schema's grammar would turn into another number, unnoticed.

It makes {"dollars": 200} of {"dollars": 200 * 0.3}, and of {"dollars": 200, "percent": 30}.
"""

import re
from collections.abc import Iterable

from observable_agent.log.events import ToolSpec
from observable_agent.models.local import calls
from observable_agent.wire.request import Exchange

_STRING_OR_SUM = re.compile(
    r"""
    "(?:[^"\\]|\\.)*+"
    | (?<=[:,\[])\ ?(?P<sum>[(-]*+[\d.]++%?\)*+\ ?[-+*/^][^,}\]"=]++)
    """,
    re.VERBOSE,
)


def hold_numbers(tool: ToolSpec) -> bool:
    return re.search(r"'(number|integer)'", repr(tool.parameters)) is not None and not calls.main_argument(tool)


def would_be_cut(tool: ToolSpec, arguments: str) -> bool:
    given, schema = calls.read("", tool, arguments).arguments.keys(), tool.parameters
    has_more = given >= set(schema.get("required", ())) and bool(given - (schema.get("properties") or {}).keys())
    return has_more or bool(sums_among(arguments))


def sums_among(arguments: str) -> list[str]:
    return list(dict.fromkeys(it["sum"].strip() for it in _STRING_OR_SUM.finditer(arguments) if it["sum"]))


def results(done: Iterable[Exchange]) -> dict[str, str]:
    """What the calculator gave, by the sum."""
    asked = ((str(it.call.arguments.get("expression")), it) for it in done if it.call.tool == "calculator")
    return {sum_: it.observation.removeprefix(f"{sum_} = ") for sum_, it in asked}


def filled_in(arguments: str, known: dict[str, str]) -> str:
    return _STRING_OR_SUM.sub(lambda it: known.get((it["sum"] or "").strip(), it[0]), arguments)
