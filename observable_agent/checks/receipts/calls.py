"""What a call's result rests on. That follows from what went in and came out, and never from the tool's name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations
from math import prod
from typing import Any

from observable_agent.checks.receipts.numbers import Number, numbers
from observable_agent.checks.receipts.units import DURATION, NONE, UNITS
from observable_agent.checks.records import name_words

_FEW = 6
"""A result with more numbers than this, besides those passed in, was looked up."""
_SHORT = 500
_SMALL = 12
_EXPRESSION = re.compile(r"[\d)] ?(?:[*+^×÷]|\*\*) ?[(.\d]|[\d)] [-/x] [(.\d]|[a-z]\(-?\d|\d!|\d% of \d")
_SELECTS = re.compile(
    r"\b(?:id|ids|page|limit|offset|index|top|max|min|year|month|day|date|zip|code|lat|latitude|lon|lng|longitude"
    r"|version|timeout|cursor|line|threshold|phone|url|sku)\b"
)
_QUANTITY = re.compile(
    r"\b(?:[abxy]|values?|numbers|nums?|operands?|left|right|base|exponent|amount|price|cost|total|subtotal|rate"
    r"|principal|income|salary|quantity|qty|weight|height|width|length|radius|area|distance|speed|temp|temperature"
    r"|net|gross|tax|fee|budget|wage|revenue)\b"
)
_SPAN = re.compile(r"(?i)(?:second|minute|hour|day|week|month|year)s")
_DONE = re.compile(
    r"""\b(?:refunded|charged|paid|sent|transferred|credited|debited|booked|reserved|ordered|placed|issued|created
    |scheduled|updated|applied|added|cancell?ed|confirmed|approved|processed|succe(?:ss|eded|ssful|ssfully)|ok|done
    |completed?|[a-z]+_id)(?![a-z])(?!\W{0,4}(?:false|null|none|no)\b)""",
    re.VERBOSE | re.IGNORECASE,
)
_NOT_DONE = re.compile(
    r"""\b(?:ok|success|succeeded)\W{1,4}false|\berrors?\b(?!\W{0,4}(?:false|null|none|\]))
    |\b(?:not|cannot|unable|failed|declined|denied|rejected|exceeds)\b|n['’]t\b""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Calculation:
    """The numbers of a result are only as good as those that were passed in."""

    inputs: str
    certain: bool
    """It is arithmetic. Otherwise it may also draw on what the tool knows, as a rate of exchange does."""


def confirms(text: str) -> bool:
    """The result says that something was done, so an amount that it repeats is now a fact."""
    return len(text) < _SHORT and bool(_DONE.search(text)) and not is_refusal(text)


def is_refusal(text: str) -> bool:
    """Only a short result is read for that: a long one says "not" somewhere."""
    return len(text) < _SHORT and bool(_NOT_DONE.search(text))


def calculation(arguments: dict[str, Any], text: str, schema: dict[str, Any]) -> Calculation | None:
    """None for a look-up: an id, a page number or a year selects a result, and adds nothing to it."""
    passed = [
        (name, value)
        for name, value in leaves(arguments)
        if not _SELECTS.search(name) or (name == "code" and _EXPRESSION.search(value))
    ]
    inputs = " ; ".join(value for _, value in passed)
    if len(text) > len(inputs) + _SHORT or not (given := [it.value for it in numbers(inputs)]):
        return None
    known = set(given)
    results = [number for number in numbers(text) if number.value not in known and number.form == "digits"]
    if not 0 < len(results) <= _FEW:
        return None
    amounts = [value for name, value in passed if _is_amount(name, value)]
    if not amounts and len(results) == 1:
        amounts = [value for name, value in leaves(_measures(arguments, schema)) if (name, value) in passed]
    # Row 2 of coach 3 may have 6 seats by chance.
    if _EXPRESSION.search(inputs) or ((amounts or max(given) > _SMALL) and _follows(given, results)):
        return Calculation(inputs, certain=True)
    is_quantity = amounts or (len(given) == len(passed) > 1 and any(value % 1 for value in given))
    return (
        Calculation(" ; ".join(amounts) or inputs, certain=False)
        if is_quantity and not (confirms(text) or is_refusal(text))
        else None
    )


def leaves(arguments: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each plain value, with the words of its name."""
    waiting = list(arguments.items())[::-1]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += list(value.items())[::-1]
        elif isinstance(value, list):
            waiting += [(name, item) for item in reversed(value)]
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            yield " ".join(name_words(name)), str(value).removesuffix(".0" if isinstance(value, float) else "")


def _is_amount(name: str, value: str) -> bool:
    """A number under any other name is taken for a key, and a span of time for how far to look."""
    unit = UNITS.get(name.rpartition(" ")[2], NONE) - DURATION - {"week", "month", "year"}
    return bool(re.fullmatch(r"[-$€£]?[\d,.]+%?", value) and (unit or _QUANTITY.search(name)))


def _measures(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Those whose parameters take fractions, as no key does. JavaScript's all do, so a small count is left out."""
    measures = {}
    for name, value in arguments.items():
        if isinstance(value, int | float) and (value % 1 or abs(value) > _SMALL) and not _SPAN.search(name):
            with suppress(LookupError, TypeError, AttributeError):  # a schema is anyone's JSON
                declared = schema["properties"][name]
                if any(one.get("type") == "number" for one in declared.get("anyOf", [declared])):
                    measures[name] = value
    return measures


def _follows(given: list[Decimal], results: list[Number]) -> bool:
    first = given[0]
    values = [first**2, abs(first).sqrt(), first * 2] if len(given) == 1 else [sum(given), Decimal(prod(given))]
    values.append(Decimal(sum(given)) / len(given))
    if len(given) == 2:
        values += [it for a, b in permutations(given) for it in (a - b, a / b, a**b, a * b / 100, a / b * 100)]
    # Rounded to a whole number, too many results would fit by chance.
    return any(
        value == result.value or (result.precision < 1 and result.rounds(Decimal(value)))
        for value in values
        for result in results
        if Decimal(value).is_finite() and (len(given) > 1 or len(results) == 1)
    )
