"""Finds the sums that the model worked out in its head, and sets its results against the calculator's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from observable_agent import config
from observable_agent.checks import numerals
from observable_agent.checks.receipts.markup import Plain
from observable_agent.checks.receipts.numbers import Number, numbers
from observable_agent.checks.receipts.sums import GOES_ON_AFTER
from observable_agent.checks.receipts.units import PERCENT, UNITS, measured
from observable_agent.wire.request import Exchange, ModelTurn

_NUMBER = rf"\$?{numerals.number(apart='')}"
_FUNCTION = r"(?:sqrt|√|ln|exp)"
"""Not sin or log, which may be meant in degrees or to another base than the calculator would take."""
_TERM = rf"(?:{_FUNCTION}?\()*√?{_NUMBER}[%!]?\)*"
_SCALE = "|".join([*numerals.SCALES, "[a-z]+illion"])
_FRACTION = r"halve|third|quarter|(?:four|fif|six|eigh|nin|[a-z]+en)th"
_PLURAL = rf"(?!(?:{_SCALE}|{_FRACTION})s\b)[a-z]+s"
"""What can be dropped from a sum. Other words after a number often change it: trillion, squared, pi, percent."""
_UNIT = rf"(?: {_PLURAL})?(?:(?:/| per )(?!cent|{_SCALE})[a-z]{{2,}})?"
_BARE = rf"{_TERM}(?:(?: ?[-+*/×÷^] ?| x |(?<=%) of ){_TERM})+|{_FUNCTION}\({_NUMBER}\)|√{_NUMBER}|\d+!"
_WITH_UNITS = rf"{_NUMBER}{_UNIT}(?: [*×x] {_NUMBER}{_UNIT}| [/÷] {_NUMBER})+"
"""Not sums or ratios of units: 1 hour + 30 minutes isn't 1 + 30, nor 2 hours / 15 minutes 2 / 15."""
_SUM = re.compile(rf"(?:{_BARE}|(?P<units>{_WITH_UNITS})) ?\Z")
_PROSE = re.compile(r"(?:\A|\n ?|(?:[:=≈]|\w[.,]|[^\W\d]{2}) )\Z")
"""What may come before a whole sum. After anything else, such as "x + ", it is the tail of something longer."""
_MORE_TO_IT = re.compile(r"\b(?:of|times|plus|minus|by|than|twice|half|negative) \Z|\d (?!is )[a-z]+ (?:and )?\Z")
_TAKES_THE_FIRST = re.compile(r"\b(?:Day|Week|Month|Year|Step|Part|Round|sin|cos|tan|log) \Z")
_LOOSE_PERCENT = re.compile(r"[*x×] ?100%|%-|(?<!\(1)(?<!\(1 )[-+] ?[\d.]+%(?! of| ?[*x×])")
"""People write x 100% for "as a percentage", and 80 - 25% for a discount. Neither is meant literally."""
_BY_A_FRACTION = re.compile(r"[/÷] ?\d+/\d")
_PER = re.compile(r"(?:/| per )([a-z]+)")
_EQUALS = re.compile(r"[=≈] *")
_GOES_ON = re.compile(r"(?:[ /]+[A-Za-z]+){0,3}[ )]*(?:[-+*/×÷^]|x ) *[$(\d]")
_BY_HEART = re.compile(r"(?<![\d.)])(?:\d\d?\^[23]|\d\^\d|\d!)(?![\d.^])|sqrt\(\d{1,3}\)|√\d{1,3}(?![\d.])")
_NOT_BY_HAND = re.compile(rf"{_FUNCTION}|[!^]")
MAX_SUM_CHARS = 200
MOST_DIGITS_BY_HAND = 5


@dataclass(frozen=True)
class WrittenSum:
    expression: str
    result: Number | None
    """The model's own, unless it was stopped at the =."""
    equals_end: int
    """Where its = ends in the thought."""
    roughly: bool = False

    def differs_from(self, exchange: Exchange) -> str | None:
        """What the calculator gave for this sum, unless the model's result is that, or that rounded."""
        given = _given(self.expression, exchange)
        try:
            return None if self._agrees(Decimal(given.removesuffix(config.LAST_STEP))) else given
        except ArithmeticError:  # a person may have edited it into anything
            return given

    def _agrees(self, exact: Decimal) -> bool:
        """As 8.3 - 3.9 = 4.4 million does. 75 / 2 = 37 doesn't: whether to round, it must decide with 37.5 in sight."""
        if self.result is None or (self.result.precision == 1 and not self.result.scales and not self.roughly):
            return self.result is not None and self.result.value == exact
        return self.result.rounds(exact) or (self.result.unit != PERCENT and exact in self.result.implied[:1])


@dataclass(frozen=True)
class Checked:
    thought: str
    corrected: bool
    """It ends at the first sum that the model had wrong, with the calculator's result in place of the model's."""


def sums_in(thought: str) -> list[WrittenSum]:
    """Each sum of numbers that the thought gives a result for or ends on, in plain text, Markdown or LaTeX."""
    plain, found = Plain(thought), []
    for equals in _EQUALS.finditer(plain.text):
        before, after = plain.text[: equals.start()], plain.text[equals.end() : equals.end() + MAX_SUM_CHARS]
        before = re.sub(" +", " ", before[-2 * MAX_SUM_CHARS :])
        if not (expression := sum_at_end(before)):
            continue
        result = next((it for it in numbers(after) if it.start == 0), None)
        if not after or (result and _is_the_result(result, after, before, expression)):
            end = plain.span(equals.start(), equals.start() + 1)[1]
            found.append(WrittenSum(expression, result, end, roughly="≈" in equals[0]))
    return found


def _is_the_result(result: Number, after: str, before: str, expression: str) -> bool:
    """Not in 100 - 20 = 4x, 2/5 = 40 apples, 8 * 25 cents = $2, or 2 years * $50/month = $1,200."""
    if _GOES_ON.match(after, result.end) or GOES_ON_AFTER.match(after, result.end):
        return False
    if (pair := re.fullmatch(r"(\d+)[-/](\d+)", expression)) and int(pair[1]) < int(pair[2]) and result.value > 1:
        return result.unit == PERCENT
    written = _SUM.search(before)
    if not written or not written["units"]:
        return True
    units = {word.removesuffix("s") for word in re.findall("[a-z]+", _PER.sub("", written[0])) if word in UNITS}
    if units and (rates := UNITS.keys() & _PER.findall(written[0])):
        return bool(units & rates)
    priced = "$" in written[0] and result.text.startswith("$")
    return not units or not measured(result.unit) or priced or result.noun.removesuffix("s") in units


def hard_sum_at_end(thought: str) -> str | None:
    """Past a few digits, the model makes a product or a quotient up, or writes on and on about it."""
    last = next((one for one in sums_in(thought[-2 * MAX_SUM_CHARS :]) if one.result is None), None)
    if last is None:
        return None
    products = (part for part in re.split("[-+]", last.expression) if re.search("[*/]| of ", part))
    digits = ("".join(it.replace(".", "").strip("0") for it in re.findall(r"[\d.]+", part)) for part in products)
    long = any(len(it) > MOST_DIGITS_BY_HAND for it in digits)
    return last.expression if long or _NOT_BY_HAND.search(_BY_HEART.sub("", last.expression)) else None


def results(done: Iterable[Exchange]) -> dict[str, str]:
    """What the calculator gave, by the sum."""
    asked = ((str(it.call.arguments.get("expression")), it) for it in done if it.call.tool == "calculator")
    return {expression: _given(expression, exchange) for expression, exchange in asked}


def _given(expression: str, exchange: Exchange) -> str:
    return exchange.observation.removeprefix(f"{expression} = ")


def is_a_sum(exchange: Exchange) -> bool:
    """One that the model wrote in passing, and we sent to the calculator."""
    return exchange.call.recovered and exchange.call.tool == "calculator"


def checked(turn: ModelTurn) -> Checked | None:
    """The step's thought after the calculator has seen its sums. None if its calls were anything else, or failed."""
    if turn.thought_kind != "prompted" or turn.text or not turn.exchanges:
        return None
    if not all(exchange.call.recovered and exchange.outcome == "ok" for exchange in turn.exchanges):
        return None
    asked = {str(exchange.call.arguments.get("expression")): exchange for exchange in turn.exchanges}
    written = [one for one in sums_in(turn.thought) if one.expression in asked]
    if {one.expression for one in written} != asked.keys():
        return None
    edited = {expression for expression, exchange in asked.items() if exchange.edited}  # each must reach the model
    for one in written:
        if (given := one.differs_from(asked[one.expression])) is not None:
            mended = Checked(f"{turn.thought[: one.equals_end]} {given}", corrected=True)
            return mended if edited <= {one.expression} else None
    return None if edited else Checked(turn.thought, corrected=False)


def sum_at_end(text: str) -> str | None:
    """The arithmetic that the text ends with, in the calculator's notation, if it is whole and all numbers."""
    found = _SUM.search(text, max(0, len(text) - MAX_SUM_CHARS))
    if not found or _LOOSE_PERCENT.search(found[0]) or _BY_A_FRACTION.search(found[0]):
        return None
    before = text[: found.start()].lstrip(" ")
    if not _PROSE.search(before) or _MORE_TO_IT.search(before) or _TAKES_THE_FIRST.search(before):
        return None
    if found[0].count("(") != found[0].count(")"):
        return None
    bare = re.sub(r"[ /][A-Za-z]{2,}", "", found[0]) if found["units"] else found[0]
    bare = re.sub(rf"(?<![a-z√])\(({_NUMBER})\)", r"\1", bare)  # the brackets that stand for a fraction's braces
    return bare.strip().replace("$", "").replace(",", "").replace(" x ", " * ").replace("×", "*").replace("÷", "/")
