"""Figures that no field holds, but that follow from the records at a glance: a count, a sum, a difference."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from itertools import chain, combinations, islice, product

from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts import notes
from observable_agent.checks.receipts.dates import Day
from observable_agent.checks.receipts.evidence import Evidence
from observable_agent.checks.receipts.ledger import Posting, fits, is_rounded
from observable_agent.checks.receipts.notes import Finding
from observable_agent.checks.receipts.numbers import Number, numbers
from observable_agent.checks.receipts.passage import Sighting
from observable_agent.checks.receipts.units import COUNT, DURATION, MONEY, NONE, converted, measured
from observable_agent.checks.records.field import Keys, path
from observable_agent.checks.records.index import Cell
from observable_agent.checks.records.setting import Setting
from observable_agent.checks.records.vocabulary import bag, cues, stems

_MOST = 24
"""Lists or columns that one figure is compared with, and numbers that are paired, which keeps the cost linear."""
_PARTS_WITHIN = 12
_MOST_ROWS = 200
"""In a longer list, only the whole is counted or summed."""
_OF_ALL = re.compile(
    r"(?i)\b(?:ha(?:ve|s|d)|are|were|found|see|all|contains|includes|lists|shows|placed|total of|of (?:the|your))"
    r"(?: only| exactly| just)? \Z"
)
_NARROWS = re.compile(r"\b(?:that|which|who|with|over|under|above|below|from|since|before|after)\b")
_WORKED = re.compile(
    r"(?i)\b(?:total|sum|together|altogether|combined|overall|in all|comes? to|both|remain|le(?:ft|av)|still|owe"
    r"|balance|differen|more|less|fewer|sav|up\b|down\b|\w+er than|increase|decrease|rose|fell|grew|drop)"
)
_DAYS = re.compile(r"[ -](?:day|night)s?\b")
_MEAN = re.compile(r"(?i)\b(?:average|mean)")


@dataclass(eq=False)
class _List:
    source: int
    keys: Keys
    by_key: dict[str | int, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    totals: dict[str, list[Number]] | None = None

    @lazy
    def rows(self) -> list[list[Cell]]:
        return list(self.by_key.values())


class Tallies:
    def __init__(self, evidence: Evidence, held: dict[Cell, list[Posting]]) -> None:
        self._evidence, self._records = evidence, evidence.records
        self._held = {cell: held[cell] for cell in held if cell.is_amount}

    @lazy
    def _lists(self) -> list[_List]:
        """An object with a key for each day is a list of days."""
        found: dict[tuple[int, Keys], _List] = {}
        for cell in self._records.cells.values():
            keys = cell.field.keys
            for depth, key in enumerate(keys):
                if isinstance(key, int) or key.lower().endswith("day"):
                    if (place := (cell.source, keys[:depth])) not in found:
                        found[place] = _List(*place)
                    found[place].by_key[key].append(cell)
        return sorted(found.values(), key=lambda it: len(it.keys))[:_MOST]

    def count(self, number: Number, setting: Setting) -> tuple[Finding | None, bool]:
        """What the lists say of a count, and whether one of them is of the very things that are counted."""
        if number.precision != 1 or number.value < 0 or (measured(number.unit) and "day" not in number.unit):
            return None, False
        counted = set(stems(setting.after)[:3])
        named = [it for it in self._lists if self._nouns(it) & counted]
        for it in named or [it for it in self._lists if number.unit in (COUNT, NONE) and len(it.keys) < 2]:
            for rows, which in self._selections(it, setting):
                if len(rows) == number.value and (named or not which):
                    return notes.tallied("counted", self._span(it), which), bool(named)
        if not named or number.value.is_zero():
            return None, False
        whole = named[0]
        rows, which = [*self._selections(whole, setting)][-1]
        of_all = _OF_ALL.search(setting.before) and not _NARROWS.search(setting.after)
        # "Two reviews praise it" counts a part that only a reader can tell.
        is_wrong = of_all or number.value > len(whole.rows)
        return notes.miscounted(self._span(whole), len(rows), which) if is_wrong else None, True

    def may_count(self, cell: Cell, setting: Setting) -> bool:
        """As a field such as total or review_count does, beside a list that holds only the first few."""
        name = cues(cell.field.name)
        return cell in self._held and (not name - cues("total") or bool(name & setting.words))

    def worked(self, number: Number, setting: Setting, in_a_field: bool) -> Finding | None:
        """A figure that stands in the wrong field is excused only by a total that is given as one."""
        if in_a_field:
            return self.summed(number, setting) if _WORKED.search(setting.clause) else None
        ways = (self.summed, self._converted, self._paired, self._multiplied, self._line_total, self._days_between)
        return next(filter(None, (way(number, setting) for way in ways)), None)

    def summed(self, number: Number, setting: Setting) -> Finding | None:
        is_mean = _MEAN.search(setting.sentence)
        for it in self._lists:
            for rows, which in self._selections(it, setting):
                for column, totals in self._columns(it, rows, which).items() if len(rows) > 1 else ():
                    values = [total.value for total in totals if fits(number, total)]
                    if any(map(number.rounds, values)):
                        return notes.tallied("summed", replace(self._span(it), many=column), which)
                    if is_mean and any(number.rounds(value / len(rows)) for value in values):
                        return notes.tallied("averaged", replace(self._span(it), many=column), which)
        return None

    def _converted(self, number: Number, setting: Setting) -> Finding | None:
        if not measured(number.unit):
            return None
        # In "2 hours 15 minutes", each is a part of the whole.
        parts = numbers(setting.text[max(0, setting.start - _PARTS_WITHIN) : setting.end + 2 * _PARTS_WITHIN])
        for entry in self._near(setting):
            value, unit = entry.number.value, entry.number.unit
            sizes = ([it.value] if it.unit & unit else [*converted(it.value, it.unit, unit)] for it in parts)
            whole = sum(size[0] for size in sizes if size)
            is_part = len(parts) > 1 and number.unit & DURATION and abs(whole - value) < 1 <= value / 10
            if is_part or any(is_rounded(number, it, setting.before) for it in converted(value, unit, number.unit)):
                return notes.tallied("converted by the model", entry.sighting, f" from {entry.sighting.text}")
        return None

    def _paired(self, number: Number, setting: Setting) -> Finding | None:
        """A short figure is the sum or difference of some two numbers by chance, unless they are of one column."""
        long = len(number.value.normalize().as_tuple().digits) > 2 or number.precision < 1
        near = self._near(setting) if _WORKED.search(setting.sentence) else []
        for one, other in combinations([it for it in near if fits(number, it.number)], 2):
            a, b, first, second = one.number.value, other.number.value, one.sighting, other.sighting
            akin = first.field and second.field and first.field.name == second.field.name
            for sign, value in (("sum", a + b), ("difference", abs(a - b))):
                if value == abs(number.value) and (long or akin) and one.number.unit == other.number.unit:
                    return notes.tallied("worked out by the model", first, f", as its {sign} with {second.path}")
        return None

    def _multiplied(self, number: Number, setting: Setting) -> Finding | None:
        """As in "three mugs cost $24"."""
        counts = [it for it in numbers(setting.before[-60:]) if it.unit == COUNT and it.value > 1]
        for count, entry in product(counts, self._near(setting) if counts and number.unit & MONEY else ()):
            if fits(number, entry.number, strictly=True) and count.value * entry.number.value == number.value:
                return notes.tallied("worked out by the model", entry.sighting, f", times {count.text}")
        return None

    def _line_total(self, number: Number, setting: Setting) -> Finding | None:
        """A price times the quantity in its own record."""
        for entry in self._near(setting) if number.unit & MONEY else ():
            cell = self._evidence.cell(entry.sighting)
            for times in self._by_record.get((cell.source, cell.field.keys[:-1]), [])[:_MOST] if cell else ():
                is_product = times.number.unit == COUNT and times.number.value * entry.number.value == number.value
                if is_product and times is not entry and fits(number, entry.number, strictly=True):
                    return notes.tallied("worked out by the model", entry.sighting, f", times {times.sighting.path}")
        return None

    def _days_between(self, number: Number, setting: Setting) -> Finding | None:
        """As the nights of a stay are, from two dates of one record."""
        days = self._days if _DAYS.match(setting.after) else []
        for (one, first), (other, second) in combinations(days, 2):
            one_record = first.field and second.field and first.field.keys[:-1] == second.field.keys[:-1]
            if one_record and first.passage is second.passage and abs(one - other).days == number.value:
                return notes.tallied("worked out by the model", first, f", as the days to {second.path}")
        return None

    @lazy
    def _days(self) -> list[tuple[date, Sighting]]:
        found = []
        for day, sighting in self._evidence.dates_as_written:
            with suppress(ValueError):  # it has no year, or is 30 February
                found += [(date(*day), sighting)] if isinstance(day, Day) else []
        return found[:_MOST]

    def _near(self, setting: Setting) -> list[Posting]:
        """The numbers of the records that are named, or else the first there are."""
        named = [cell for cells in self._records.named(setting.sentence).values() for cell in cells]
        own = (it for cell in named for it in self._by_record.get((cell.source, cell.field.keys[:-1]), ()))
        every = chain(own, (entries[0] for entries in self._held.values()))
        return list({entry.sighting: entry for entry in islice(every, _MOST)}.values())

    @lazy
    def _by_record(self) -> dict[tuple[int, Keys], list[Posting]]:
        found: dict[tuple[int, Keys], list[Posting]] = defaultdict(list)
        for cell, entries in self._held.items():
            found[cell.source, cell.field.keys[:-1]].append(entries[0])
        return found

    def _nouns(self, it: _List) -> frozenset[str]:
        """What the list is of: by its name, or else by its tool's and by a field such as order_id."""
        key, cells = next(iter(it.by_key.items()))
        if isinstance(key, str):
            return cues("day")
        name = cues(next((key for key in reversed(it.keys) if isinstance(key, str)), ""))
        labels = (cues(cell.field.name) for cell in cells[:2] if not cell.is_amount)
        return name or self._records.title(it.source).union(*labels)

    def _selections(self, it: _List, setting: Setting) -> Iterator[tuple[Sequence[list[Cell]], str]]:
        """All the rows, those that the sentence names, and those with a value that it mentions."""
        rows = it.rows
        yield rows, ""
        said, spoken = bag(setting.sentence), dict[str, list[list[Cell]]]()
        named = {cell for cells in self._records.named(setting.sentence).values() for cell in cells}
        for row in rows if len(rows) <= _MOST_ROWS else ():
            for cell in row[:_MOST]:
                value = cell.field.value
                words = cues(cell.field.name) if value is True else cell.phrase if isinstance(value, str) else ()
                if cell in named:
                    spoken.setdefault(", for the records named", []).append(row)
                if words and said.issuperset(words):
                    spoken.setdefault(f", where {cell.field.name} is {str(value).lower()}", []).append(row)
        yield from ((rows, which) for which, rows in spoken.items())

    def _columns(self, it: _List, rows: Sequence[list[Cell]], which: str) -> dict[str, list[Number]]:
        """The total of each column, in each way that it may be stated, and the total of price times quantity."""
        if not which and it.totals is not None:
            return it.totals
        totals: dict[str, list[Number]] = {}
        for row in rows:
            held = [(cell, entries) for cell in row[:_MOST] if (entries := self._held.get(cell))]
            times = next((entries[0] for _, entries in held if entries[0].number.unit == COUNT), None)
            for cell, entries in held:
                name = path(cell.field.keys[len(it.keys) + 1 :])
                column = f"{path(it.keys)}[*]{'.' * name[:1].isalpha()}{name}"
                ways = {column: Decimal(1)}
                if entries[0].number.value < 0:
                    ways[f"{column} below zero"] = Decimal(1)
                if times and times is not entries[0] and times.sighting.field:
                    ways[f"{column} × {times.sighting.field.name}"] = times.number.value
                for label, factor in ways.items():
                    before = totals.get(label) or [replace(entry.number, value=Decimal(0)) for entry in entries]
                    pairs = zip(before, entries, strict=False)
                    totals[label] = [replace(a, value=a.value + b.number.value * factor) for a, b in pairs]
        if not which:
            it.totals = totals
        return totals

    def _span(self, it: _List) -> Sighting:
        first, last = it.rows[0][0], it.rows[-1][-1]
        return Sighting(self._evidence.observed[it.source], first.field.start, last.field.end, f"{path(it.keys)}[*]")
