"""Follows numbers through the calculator and through written sums, back to what was observed or given."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal

from observable_agent.checks.receipts.amounts import amounts, in_whole_units
from observable_agent.checks.receipts.calls import Calculation
from observable_agent.checks.receipts.evidence import Evidence
from observable_agent.checks.receipts.ledger import Ledger, Posting, Working
from observable_agent.checks.receipts.markers import markers
from observable_agent.checks.receipts.markup import Plain
from observable_agent.checks.receipts.numbers import Number, numbers
from observable_agent.checks.receipts.passage import Passage, Sighting, blank
from observable_agent.checks.receipts.ranges import Ranges
from observable_agent.checks.receipts.receipt import short
from observable_agent.checks.receipts.sums import SIGN_OF_A_SUM, EquationSide, equations
from observable_agent.checks.receipts.units import MARKER, MINOR, MONEY, NONE, PLACE, converted
from observable_agent.checks.receipts.urls import emails, urls
from observable_agent.checks.records.index import Cell
from observable_agent.log.state import State

CONSTANTS = {
    "": "0 0.5 1 2 7 10 12 24 52 60 100 180 360 365 365.25 1000 1024 1440 3600 86400 1e6 1e9 3.14 3.1416 3.14159",
    "month": "4 28 30 31",
    "weekday|workday|work week|monday (?:to|through) friday": "5",
    "nickel|dime|quarter": "4 5 25 0.05 0.1 0.25",
    "f[eo]{2}t|yard|inch|mile": "3 36 1760 5280 2.54 0.3048 3.28 3.281 3.28084 1.6 1.609 1.60934 1.609344 0.621371",
    "pound|ounce": "16 2.2 2.205 2.20462 0.4536 0.453592",
    "gallon|quart|cup": "4 8 16 3.785",
    "fahrenheit|celsius|kelvin|°": "5 9 32 1.8 273.15",
}
"""Everyday constants, by the words that the task must have for them to be assumed."""
_MOST_NAMED = 6
_FUNCTION_OF_MANY = re.compile(r"[a-z]\s*\([^()]*,|\[")
_BARE = re.compile(r"-?[\d.,]+")
_DATED = re.compile(r"\d[-/:]\d\d?[-/:]\d|\d:\d")
_ROUNDED_TO = re.compile(r"(?<=,)\s*\d\d?\s*(?=\))")


class Provenance:
    def __init__(self, state: State, evidence: Evidence) -> None:
        self._evidence = evidence
        self.held: dict[Cell, list[Posting]] = {}
        """The numbers of each field."""
        self.entries = [entry for it in evidence.passages if not it.calculation for entry in self._entries(it)]
        self.ledger, self.ranges = Ledger(self.entries), Ranges(self.entries)
        self.assumed: dict[Decimal, Sighting] = {}
        """Each constant that a sound calculation used, and that calculation's result."""
        self.restated: dict[Decimal, Posting] = {}
        """Each number that a calculation used in another form: 1.2 for 20%, or 2 for "half"."""
        asked = " ".join(passage.text for passage in evidence.asked).lower()
        self._constants = {Decimal(n) for cue, ns in CONSTANTS.items() if re.search(cue, asked) for n in ns.split()}
        for step in state.steps:
            if step.reply:
                is_answer = step is state.steps[-1] and not step.calls
                for text in (step.reply.thought, "" if is_answer else step.reply.text):
                    if SIGN_OF_A_SUM.search(plain := Plain(text).text):
                        found = numbers(blank(plain, markers(plain)))
                        self.check_sums(Passage(plain, plain, f"step {step.number}"), found)
            for passage in evidence.calculations.get(step.number, ()):
                assert passage.calculation
                self._calculated(passage, passage.calculation)

    def check_sums(self, passage: Passage, found: list[Number]) -> dict[int, Posting]:
        """Enter the result of each sum that the model wrote. Returns the same entries, by where they start."""
        entries = {}
        for left, right in equations(passage.text, found):
            for number, working in self._check(left, right):
                entries[number.start] = self._enter(number, passage, working)
        return entries

    def _check(self, left: EquationSide, right: EquationSide) -> Iterator[tuple[Number, Working]]:
        if not left.is_sum:  # "6000 seats (125 × 48)"
            if any(map(left.numbers[0].rounds, right.values)):
                yield left.numbers[0], self._working(right.numbers)
            return
        working, result = self._working(left.numbers), right.numbers[0]
        if len(right.numbers) > 1 and abs(left.values[0] - right.values[0]) <= abs(left.values[0]) / 10**9:
            # The same sum half worked out: "(3 + 4) × 2 = 7 × 2".
            earlier = {number.value for number in left.numbers}
            yield from ((number, working) for number in right.numbers if number.value not in earlier)
        elif any(map(result.rounds, left.values)) or _converts_to(left, result):
            yield result, working
        elif right.firm and len(right.numbers) == 1 < len(left.numbers):
            value = left.values[0] * (100 if result.text.endswith("%") and abs(left.values[0]) < 1 else 1)
            yield result, replace(working, mistake=f"{short(left.text)} is {_digits(value)}, not {short(result.text)}")

    def _calculated(self, passage: Passage, calculation: Calculation) -> None:
        expression = calculation.inputs
        if "round" in expression:
            expression = _ROUNDED_TO.sub("", expression)
        inputs = numbers(expression.replace("_", ""))
        working = self._working([part for number in inputs for part in self._arguments(number, expression)])
        working = replace(working, edited=working.edited or passage.edited)
        if working.sound and not calculation.certain:
            for entry in self._entries(passage):
                self.ledger.add(entry)
            return
        for result in numbers(passage.text):
            only_repeated = len(inputs) == 1 and inputs[0].value == result.value
            if not (only_repeated and working.sound):
                self._enter(result, replace(passage, edited=working.edited), working)

    def _entries(self, passage: Passage) -> Iterator[Posting]:
        text = blank(passage.text, [*urls(passage.text), *emails(passage.text)])
        listed = {at for span in markers(text) for at in range(*span)}
        for field in passage.fields:
            if field.value is None and text[field.start : field.end] == "[]":
                yield Posting(
                    Number(field.start, field.end, "0", Decimal(0)), Sighting(passage, field.start, field.end)
                )
        for number in numbers(text):
            if passage is self._evidence.instructions and number.form in ("words", "hint") and number.value <= 2:
                continue  # "a sentence or two" gives no figure
            if number.noun in ("pm", "p.m"):
                number.implied += (number.value + 12,)
            sighting = Sighting(passage, number.start, number.end)
            if not (cell := self._evidence.cell(sighting)):
                number.unit = MARKER if number.start in listed else number.unit
                yield Posting(number, sighting)
                continue
            stated = [number]
            if (number.start, number.end) == (cell.field.start, cell.field.end) and _BARE.fullmatch(number.text):
                stated = [*amounts(number, cell, self._evidence.records)]
            elif number.value < 100 and _DATED.search(text, cell.field.start, cell.field.end):
                number.unit = PLACE  # of a day or an hour, and no amount
            entries = [Posting(it, sighting) for it in stated]
            self.held.setdefault(cell, []).extend(entries)
            yield from entries

    def _arguments(self, number: Number, expression: str) -> list[Number]:
        """In max(125,480) the comma may part two numbers."""
        if "," not in number.text or self.ledger.find(number):
            return [number]
        near = expression[max(0, number.start - 200) : number.end]
        return numbers(number.text.replace(",", " ; ")) if _FUNCTION_OF_MANY.search(near) else [number]

    def _enter(self, number: Number, passage: Passage, working: Working) -> Posting:
        sighting = Sighting(passage, number.start, number.end)
        # A sum of cents is in cents, unless it was divided by a hundred or is written as money.
        in_cents = working.in_cents and number.precision == 1 and not number.unit & MONEY
        working = replace(working, in_cents=in_cents and "100" not in working.assumptions)
        entry = Posting(replace(number, unit=MINOR if working.in_cents else NONE), sighting, working)
        self.ledger.add(entry)
        if working.in_cents:
            self.ledger.add(Posting(in_whole_units(number), sighting, replace(working, in_cents=False)))
        if working.sound:
            for constant in working.assumptions:
                self.assumed.setdefault(Decimal(constant), entry.sighting)
        return entry

    def _working(self, inputs: list[Number]) -> Working:
        parts = [self._input(number, len(inputs)) for number in inputs]
        return Working(
            _few(name for part in parts for name in part.inputs),
            _few(name for part in parts for name in part.assumptions),
            _few(name for part in parts for name in part.unobserved),
            next((part.mistake for part in parts if part.mistake), ""),
            any(part.edited for part in parts),
            any(part.in_cents for part in parts),
        )

    def _input(self, number: Number, among: int) -> Working:
        size, name = number.value.copy_abs(), short(number.text.lstrip("-−"))
        match = self.ledger.find(replace(number, value=size, unit=NONE))
        entry = match.entry if match and match.exact and match.entry.sound else None
        if not entry and (entry := self.ledger.implying(size)):
            self.restated[size] = entry
        # A mean divides by how many numbers it has.
        if not entry and (size in self._constants or size == among - 1 > 2):
            return Working(assumptions=(f"{size:f}",))
        if not entry and number.parts:
            parts = self._working([Number(0, 0, str(part), part) for part in number.parts])
            if parts.sound:
                return parts
        if not (entry := entry or (match.entry if match else None)):
            return Working((name,), unobserved=(name,))
        seen = Working(edited=entry.sighting.passage.edited, in_cents=entry.number.unit == MINOR)
        return replace(entry.working or seen, inputs=(name,))


def _converts_to(side: EquationSide, result: Number) -> bool:
    """As in "3 × 20 minutes = 1 hour"."""
    return any(
        result.rounds(it)
        for unit in {n.unit for n in side.numbers}
        for it in converted(side.values[0], unit, result.unit)
    )


def _few(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[:_MOST_NAMED]


def _digits(value: Decimal) -> str:
    if not -7 < value.adjusted() < 40 and value:
        return f"{value:.6g}"
    return f"{round(value, 6 - min(0, value.adjusted())).normalize():f}"
