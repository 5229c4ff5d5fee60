"""Finds the sums that the model worked out in its head, and sets its results against the calculator's."""

import re
from dataclasses import dataclass
from decimal import Decimal

from observable_agent import config
from observable_agent.checks import numerals
from observable_agent.checks.receipts.markup import Plain
from observable_agent.checks.receipts.numbers import Number, numbers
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
_LOOSE_PERCENT = re.compile(r"[*x×] ?100%|%-|(?<!\(1)(?<!\(1 )[-+] ?[\d.]+%(?! of| ?[*x×])")
"""People write x 100% for "as a percentage", and 80 - 25% for a discount. Neither is meant literally."""
_BY_A_FRACTION = re.compile(r"[/÷] ?\d+/\d")
_EQUALS = re.compile(r"[=≈] *")
_GOES_ON = re.compile(r"(?:[ /]+[A-Za-z]+){0,3}[ )]*(?:[-+*/×÷^]|x ) *[$(\d]")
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

    def differs_from(self, exchange: Exchange) -> str | None:
        """What the calculator gave for this sum, unless the model's result is that, or that rounded."""
        given = exchange.observation.removeprefix(f"{self.expression} = ")
        try:
            return None if self.result and self.result.rounds(Decimal(given.removesuffix(config.LAST_STEP))) else given
        except ArithmeticError:  # a person may have edited it into anything
            return given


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
        expression = sum_at_end(re.sub(" +", " ", before[-2 * MAX_SUM_CHARS :]))
        result = next((it for it in numbers(after) if it.start == 0 and not _GOES_ON.match(after, it.end)), None)
        if expression and (result or not after):
            found.append(WrittenSum(expression, result, plain.span(equals.start(), equals.start() + 1)[1]))
    return found


def ends_on_a_hard_sum(thought: str) -> bool:
    """Past a few digits, the model makes a product or a quotient up, or writes on and on about it."""
    last = next((one for one in sums_in(thought[-2 * MAX_SUM_CHARS :]) if one.result is None), None)
    if last is None:
        return False
    products = (part for part in re.split("[-+]", last.expression) if re.search("[*/]| of ", part))
    digits = ("".join(it.replace(".", "").strip("0") for it in re.findall(r"[\d.]+", part)) for part in products)
    return bool(_NOT_BY_HAND.search(last.expression)) or any(len(it) > MOST_DIGITS_BY_HAND for it in digits)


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
    for one in written:
        if (given := one.differs_from(asked[one.expression])) is not None:
            return Checked(f"{turn.thought[: one.equals_end]} {given}", corrected=True)
    return Checked(turn.thought, corrected=False)


def sum_at_end(text: str) -> str | None:
    """The arithmetic that the text ends with, in the calculator's notation, if it is whole and all numbers."""
    found = _SUM.search(text, max(0, len(text) - MAX_SUM_CHARS))
    if not found or _LOOSE_PERCENT.search(found[0]) or _BY_A_FRACTION.search(found[0]):
        return None
    before = text[: found.start()].lstrip(" ")
    if not _PROSE.search(before) or _MORE_TO_IT.search(before) or found[0].count("(") != found[0].count(")"):
        return None
    bare = re.sub(r"[ /][A-Za-z]{2,}", "", found[0]) if found["units"] else found[0]
    bare = re.sub(rf"(?<![a-z√])\(({_NUMBER})\)", r"\1", bare)  # the brackets that stand for a fraction's braces
    return bare.strip().replace("$", "").replace(",", "").replace(" x ", " * ").replace("×", "*").replace("÷", "/")
