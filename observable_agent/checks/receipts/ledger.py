"""Every number that the run saw or worked out, and the search for the one that a figure rests on."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts.numbers import Number
from observable_agent.checks.receipts.passage import Sighting
from observable_agent.checks.receipts.units import COUNT, MARKER, PERCENT, PLACE, measured

_NEIGHBOURS = 6
"""A figure is compared with this many values on each side of it."""
_MOST_PER_VALUE = 24
_COMMON_BELOW = 100
"""Smaller numbers turn up by chance, so it matters what they count."""
_LONGEST_SLIP = 24
_LONGEST_AMOUNT = 11
"""More digits than this, with no separator, are a code, and never rounded."""
_HEDGE = re.compile(
    r"""(?:\b(?:(?P<above>over|more[ ]than|at[ ]least|above|exceed\w{0,3})
    |(?P<below>under|less[ ]than|fewer[ ]than)
    |about|around|roughly|approx\w{0,7}\.?|nearly|almost|some|circa|close[ ]to
    |estimated|rounded[ ]to)[ ]|[~≈][ ]?)\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_RANKED = re.compile(r"(?i)(?:#|\b(?:no\.|number|rank(?:ed|s)?|position|place|item) )\Z")


@dataclass(frozen=True)
class Working:
    """How a number was worked out. The lists but `inputs` cover everything upstream."""

    inputs: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    unobserved: tuple[str, ...] = ()
    mistake: str = ""
    edited: bool = False
    in_cents: bool = False

    @property
    def sound(self) -> bool:
        return not self.unobserved and not self.mistake


@dataclass(frozen=True, slots=True)
class Posting:
    number: Number
    sighting: Sighting
    working: Working | None = None
    """None if the number was observed or given."""

    @property
    def sound(self) -> bool:
        return self.working is None or self.working.sound


class Hit(NamedTuple):
    entry: Posting
    exact: bool


class Ledger:
    def __init__(self, entries: Iterable[Posting]) -> None:
        self._entries: dict[Decimal, dict[tuple[object, ...], Posting]] = {}
        self._implied: dict[Decimal, Posting] = {}
        for entry in entries:
            self._file(entry)
        self._values = sorted(self._entries)

    def add(self, entry: Posting) -> None:
        for value in self._file(entry):
            insort(self._values, value)

    def _file(self, entry: Posting) -> list[Decimal]:
        """Returns the values that are new."""
        number = entry.number
        values = [value for value, _ in number.readings()]
        if entry.working:
            values.append(number.value.copy_abs())  # a difference of -51 is reported as "51 fewer"
        if number.form != "fraction":
            values += number.parts
        new = [value for value in dict.fromkeys(values) if value not in self._entries]
        # One of each kind is enough, but a later result takes the place of an earlier one.
        kind = (number.unit, entry.sound, entry.working is None, entry.sighting.passage.call is None)
        field = entry.sighting.field
        for value in values:
            known = self._entries.setdefault(value, {})
            key = (*kind, (number.noun, id(field)) if len(known) < _MOST_PER_VALUE else "")
            if entry.working or key not in known:
                known[key] = entry
        if entry.sound:
            for value in (*number.implied, *number.parts, number.value.copy_abs()):
                self._implied.setdefault(value, entry)
        return new

    def find(self, number: Number) -> Hit | None:
        return next(iter(self.matches(number)), None)

    def matches(self, number: Number, before: str = "") -> list[Hit]:
        """What the number equals or is rounded from, the best first. `before` is the text that leads up to it."""
        hedge, ranked = _HEDGE.search(before), bool(_RANKED.search(before))
        matches = []
        for index, (value, precision) in enumerate(number.readings()):
            below, above = _leeway(number, value, precision, hedge)
            for near in self._around(value) if below or above else [value]:
                if -below <= near - value <= above:
                    matches += [
                        (Hit(entry, near == value), abs(near - value))
                        for entry in self._entries.get(near, {}).values()
                        if fits(number, entry.number, index > 0 or near != entry.number.value, ranked)
                        and (near == value or entry.working or is_amount(entry.number))
                    ]
        matches.sort(key=lambda pair: (*_merit(number, pair[0]), -pair[1]), reverse=True)
        return [match for match, _ in matches]

    def implying(self, value: Decimal) -> Posting | None:
        return self._implied.get(value)

    def nearest(self, number: Number) -> Posting | None:
        """One that differs by a slip of the pen, or else the closest in size."""
        size = number.value
        slips = [self._by_digits[key] for key in _slips(size) if key in self._by_digits]
        close = [value for value in self._around(size) if value == size or (value and 0.1 <= size / value <= 10)]
        entries = [
            (entry, value in slips, abs(value - size))
            for value in (*slips, *close)
            for entry in self._entries[value].values()
            if is_amount(entry.number) and not _only_written(entry)
        ]

        def merit(option: tuple[Posting, bool, Decimal]) -> tuple[bool, bool, bool, Decimal]:
            entry, slip, distance = option
            return slip, alike(number, entry.number), entry.sighting.source is not None, -distance

        return max(entries, key=merit)[0] if entries else None

    def _around(self, value: Decimal) -> list[Decimal]:
        middle = bisect_left(self._values, value)
        return self._values[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]

    @lazy
    def _by_digits(self) -> dict[str, Decimal]:
        return {key: value for value in self._values for key in _slips(value)}


def is_rounded(number: Number, exact: Decimal, before: str) -> bool:
    """As closely as the text that leads up to it allows: "about 250" for 248.5."""
    below, above = _leeway(number, number.value, number.precision, _HEDGE.search(before))
    return -below <= exact - number.value <= above


def _only_written(entry: Posting) -> bool:
    return entry.working is not None and entry.sighting.passage.call is None


def _slips(value: Decimal) -> Iterator[str]:
    """Two numbers share one of these if a digit was changed, swapped, added or dropped, or the point was moved."""
    digits = str(value).partition("E")[0].replace(".", "").lstrip("-0")
    if len(digits) <= _LONGEST_SLIP:
        if len(digits.rstrip("0")) > 1:
            yield digits.rstrip("0")
        if len(digits) > 3:
            yield digits
            yield from (digits[:at] + digits[at + 1 :] for at in range(len(digits)))


def _is_year(number: Number) -> bool:
    return len(number.text) == 4 and number.text.isdigit() and 1000 <= number.value < 2100 and not measured(number.unit)


def is_amount(seen: Number) -> bool:
    return seen.form != "hint" and "place" not in seen.unit


def _leeway(number: Number, value: Decimal, precision: Decimal, hedge: re.Match[str] | None) -> tuple[Decimal, Decimal]:
    """How far below and above it the value may be that the number was rounded from."""
    if re.fullmatch(r"\d{3}0['’]?s", number.text):
        return Decimal(0), Decimal(9)
    is_code = number.text.isdigit() and len(number.text) > _LONGEST_AMOUNT
    if number.unit == PLACE or is_code or (_is_year(number) and not hedge):
        return Decimal(0), Decimal(0)
    if precision >= 1 and value and value.adjusted() < _LONGEST_SLIP:
        # The zeros of 48,000 may be rounding, but those of 300 or 48,210 only if the text says so.
        zeros = value.normalize().as_tuple()
        place = Decimal(10) ** int(zeros.exponent)
        if hedge or (len(zeros.digits) > 1 and place >= 100):
            precision = max(precision, min(place, abs(value) / 5))
    above, below = bool(hedge and hedge["above"]), bool(hedge and hedge["below"])
    return precision * (1 if below else Decimal("0.5")), precision * (1 if above else Decimal("0.5"))


def fits(claimed: Number, seen: Number, rescaled: bool = False, ranked: bool = False, strictly: bool = False) -> bool:
    """Their units agree, as far as the texts give them."""
    ours, theirs = claimed.unit, seen.unit
    if theirs == MARKER:
        return ours == PLACE or ranked
    if not ours or not theirs or ours & theirs:
        return True
    if PERCENT in (ours, theirs) and rescaled and (claimed.value < 1 or seen.value < 1):
        return True  # "half the voters" and "50%"
    return not (strictly or (measured(ours) and measured(theirs))) and abs(claimed.value) >= _COMMON_BELOW


def alike(one: Number, other: Number) -> bool:
    return bool(one.noun and one.noun == other.noun) or bool(one.unit & other.unit - COUNT)


def _merit(number: Number, match: Hit) -> tuple[bool, ...]:
    entry = match.entry
    observed = entry.sighting.passage.call is not None
    return (
        match.exact and entry.sound,
        match.exact,
        entry.sound,
        is_amount(entry.number),
        observed and entry.working is not None,
        alike(number, entry.number),
        observed,
        entry.working is None,
    )
