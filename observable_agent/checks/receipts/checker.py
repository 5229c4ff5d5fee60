"""Checks each figure of one answer against the evidence of its run."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice

from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts import candidates, notes
from observable_agent.checks.receipts.dates import Date, Day, Time, dates
from observable_agent.checks.receipts.evidence import Evidence
from observable_agent.checks.receipts.figures import Figures
from observable_agent.checks.receipts.markers import markers
from observable_agent.checks.receipts.markup import Plain
from observable_agent.checks.receipts.notes import Finding
from observable_agent.checks.receipts.numbers import Number, numbers
from observable_agent.checks.receipts.passage import Sighting, blank
from observable_agent.checks.receipts.placing import MOST_HOLDERS, placed
from observable_agent.checks.receipts.provenance import Provenance
from observable_agent.checks.receipts.receipt import Receipt, short
from observable_agent.checks.receipts.urls import address, emails, urls
from observable_agent.checks.receipts.words import Place, stems, words
from observable_agent.checks.records.index import Cell
from observable_agent.checks.records.setting import Setting
from observable_agent.log.state import State

_OMISSION = re.compile(r"\.{3}|…|\[[^\[\]]{0,80}\]|(?<=\w{3})[.!?] (?=[A-Z])")
"""Between two sentences, a "he said" is left out with no mark."""
_A_NAME = re.compile(r"[A-Z]{4,}-\d\d?")
_Checked = Iterator[tuple[int, int, Finding | None]]
"""None for what is no figure after all."""


class Checker:
    def __init__(self, state: State, evidence: Evidence | None) -> None:
        self._answer = answer = state.answer or ""
        self._state, self._evidence = state, evidence or Evidence(state)
        self._links = list(urls(answer))
        self._plain = Plain(blank(answer, [*self._links, *emails(answer)]))

    def receipts(self) -> Iterator[Receipt]:
        """Kind by kind, the longer first, so that the digits of a date or a quotation aren't checked again."""
        plain = self._plain
        for start, end in self._links:
            yield self._receipt("url", start, end, self._url(self._answer[start:end]))
        rest = blank(plain.text, markers(plain.text))
        code = [plain.plain_span(*span) for span in candidates.code(self._answer)]
        for kind, check, in_code in (
            ("quotation", self._quotations, False),
            ("date", self._dates, True),
            ("name", self._labels, False),
            ("number", self._regrouped, True),
            ("number", self._numbers, True),
        ):
            text = plain.text if kind == "quotation" else rest
            found = list(check(text if in_code else blank(text, code)))
            for start, end, finding in found:
                if finding:
                    yield self._receipt(kind, *plain.span(start, end), finding)
            rest = blank(rest, [(start, end) for start, end, _ in found])

    def _receipt(self, kind: str, start: int, end: int, finding: Finding) -> Receipt:
        return Receipt(text=self._answer[start:end], kind=kind, start=start, end=end, **vars(finding))

    @lazy
    def _provenance(self) -> Provenance:
        return Provenance(self._state, self._evidence)

    def _numbers(self, text: str) -> _Checked:
        if found := numbers(text):
            for number, finding in Figures(self._evidence, self._provenance).check(found, text, self._plain.text):
                yield number.start, number.end, finding

    def _dates(self, text: str) -> _Checked:
        for date in dates(text):
            yield date.start, date.end, self._date(date)

    def _date(self, date: Date) -> Finding:
        for reading in date.readings:
            if seen := self._evidence.dates.get(reading):
                return self._placed(seen, date.start, date.end, self._dated[type(reading)].__contains__)
        for reading in date.readings:
            if isinstance(reading, Day) and reading.year and (sighting := self._yearless.get(reading[1:])):
                year = self._provenance.ledger.find(Number(0, 0, str(reading.year), Decimal(reading.year)))
                if year and year.exact and year.entry.sound:
                    return notes.seen(sighting, f", and its year apart from it, in {year.entry.sighting.passage.where}")
        setting = Setting(self._plain.text, date.start, date.end)
        if cell := self._evidence.records.meant(setting, self._dated[type(date.readings[0])].__contains__):
            return notes.missing(self._evidence.sighting(cell))
        return notes.missing(next(filter(None, map(self._near_dates.get, _but_one(date.readings[0]))), None))

    def _placed(self, seen: list[Sighting], start: int, end: int, alike: Callable[[Cell], bool]) -> Finding:
        sighting, wrong = placed(seen, Setting(self._plain.text, start, end), self._evidence, alike)
        return wrong or notes.seen(sighting)

    @lazy
    def _dated(self) -> dict[type, set[Cell | None]]:
        """The fields that hold a day, and those that hold a time."""
        found: dict[type, set[Cell | None]] = {Day: set(), Time: set()}
        for reading, sighting in self._evidence.dates_as_written:
            found[type(reading)].add(self._evidence.cell(sighting))
        return found

    @lazy
    def _yearless(self) -> dict[tuple[int, ...], Sighting]:
        written = reversed(self._evidence.dates_as_written)
        return {reading[1:]: sighting for reading, sighting in written if isinstance(reading, Day) and not reading.year}

    @lazy
    def _near_dates(self) -> dict[tuple[object, ...], Sighting]:
        return {key: seen[0] for reading, seen in reversed(self._evidence.dates.items()) for key in _but_one(reading)}

    def _url(self, url: str) -> Finding:
        wanted, known = address(url), self._evidence.urls
        if sighting := known.get(wanted):
            return notes.seen(sighting)
        site, _, path = wanted.partition("/")
        if not path and (place := self._evidence.words.find(words(site))):
            return notes.seen(self._sighting(place))  # a site that the text names with no scheme
        at = bisect_left(self._addresses, wanted)
        near = [it for it in self._addresses[max(0, at - 1) : at + 1] if it.partition("/")[0] == site]
        return notes.missing(known[near[0]] if near else None)

    @lazy
    def _addresses(self) -> list[str]:
        return sorted(self._evidence.urls)

    def _quotations(self, text: str) -> _Checked:
        for start, end in candidates.quotations(text):
            inside = text[start:end]
            # A figure in quotation marks is checked as a figure, in any of its forms.
            figures: list[Number | Date] = [*numbers(inside), *dates(inside)]
            if any(it.end - it.start >= len(inside) - 1 for it in figures):
                continue
            if pieces := [phrase for piece in _OMISSION.split(inside) if (phrase := words(piece))]:
                places = [self._evidence.words.find(piece) for piece in pieces]
                if (first := places[0]) and (last := places[-1]) and all(places):
                    in_order = first[0] == last[0] and first[1] <= last[1]
                    yield start, end, notes.seen(self._sighting((*first[:2], last[2]) if in_order else first))
                else:
                    yield start, end, self._near_words(words(inside))

    def _labels(self, text: str) -> _Checked:
        for start, end in candidates.labels(text):
            phrase = words(text[start:end].removeprefix("v"))
            seen = [*map(self._sighting, islice(self._evidence.words.places(phrase), MOST_HOLDERS))]
            if seen:
                yield start, end, self._placed(seen, start, end, lambda _: False)
            elif _A_NAME.fullmatch(text, start, end) and phrase[0] not in self._evidence.words:
                yield start, end, None  # a word such as COVID-19, and no code of the sources with other digits
            else:
                yield start, end, self._near_words(phrase)

    def _regrouped(self, text: str) -> _Checked:
        """(555) 123-4567 is +15551234567. What is written alike, or isn't found, is checked as numbers."""
        for digits, start, end in candidates.codes(text):
            whole, seen = self._codes.get(digits[-candidates.SHORTEST_CODE :], ("", None))
            if seen and seen.text != text[start:end] and whole.endswith(digits) and len(whole) - len(digits) < 4:
                yield start, end, notes.seen(seen)

    @lazy
    def _codes(self) -> dict[str, tuple[str, Sighting | None]]:
        return {
            digits[-candidates.SHORTEST_CODE :]: (digits, Sighting(passage, start, end))
            for passage in reversed(self._evidence.passages)
            for digits, start, end in candidates.codes(passage.text)
        }

    def _near_words(self, phrase: list[str]) -> Finding:
        if not (place := self._evidence.words.nearest(phrase)):
            return notes.missing(None)
        near = self._sighting(place)
        if stems(words(near.text)) == stems(phrase):
            return notes.seen(near, f", as “{short(near.text)}”")
        return notes.missing(near)

    def _sighting(self, place: Place) -> Sighting:
        return Sighting(self._evidence.passages[place[0]], *place[1:])


def _but_one(reading: Day | Time) -> list[tuple[object, ...]]:
    """Keys that two dates share if they differ in one part, and then if they share only a year or an hour."""
    kind, (first, second, third) = type(reading), reading
    return [(kind, first, second, None), (kind, None, second, third), (kind, first, None, third), (kind, first)]
