"""Decides which of the things that a number in the answer could rest on it does rest on."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts import notes
from observable_agent.checks.receipts.candidates import is_figure, is_scale
from observable_agent.checks.receipts.evidence import Evidence
from observable_agent.checks.receipts.ledger import Hit, Ledger, Posting, fits, is_rounded
from observable_agent.checks.receipts.nearest import Sentences
from observable_agent.checks.receipts.notes import Finding
from observable_agent.checks.receipts.numbers import Number
from observable_agent.checks.receipts.passage import Passage
from observable_agent.checks.receipts.placing import placed
from observable_agent.checks.receipts.provenance import Provenance
from observable_agent.checks.receipts.receipt import short
from observable_agent.checks.receipts.tallies import Tallies
from observable_agent.checks.receipts.units import converted, measured
from observable_agent.checks.records.index import Cell
from observable_agent.checks.records.setting import Setting

_LOOK_BACK = 4
"""A conversion follows what it converts within this many figures: "52-55 °F (11-13 °C)"."""
_MOST_WITH_CARE = 200
"""Unfound figures whose sentences are read for the nearest. For the rest, it is the closest in size."""


class Figures:
    def __init__(self, evidence: Evidence, provenance: Provenance) -> None:
        self._evidence, self._provenance, self._ledger = evidence, provenance, provenance.ledger
        self._tallies = Tallies(evidence, provenance.held) if evidence.records.cells else None
        self._unfound_so_far = 0

    def check(self, found: list[Number], text: str, whole: str) -> Iterator[tuple[Number, Finding]]:
        """`whole` is the text with nothing blanked out."""
        results = self._provenance.check_sums(Passage(text, text, "the answer"), found)
        recent: deque[tuple[Number, Finding]] = deque(maxlen=_LOOK_BACK)
        misquoted = {number.start: near for number, near in self._provenance.ranges.misquoted(found, text)}
        for number in found:
            matches = self._ledger.matches(number, text[max(0, number.start - 16) : number.start])
            match, finding = next(iter(matches), None), None
            if result := results.get(number.start):
                finding = notes.matched(_result_or_match(result, match))
            elif is_figure(number, text):
                finding = self._figure(number, matches, Setting(whole, number.start, number.end), recent)
            elif match and match.exact and number.form != "hint" and number.unit:
                finding = notes.matched(match) if number.noun == match.entry.number.noun else None
            if not finding:
                continue
            if number.start in misquoted and finding.status in ("quoted", "not_found") and not finding.unobserved:
                finding = notes.missing(misquoted[number.start])
            if finding.status != "not_found" and measured(number.unit):
                recent.append((number, finding))
            yield number, finding

    def _figure(
        self, number: Number, matches: list[Hit], setting: Setting, recent: Iterable[tuple[Number, Finding]]
    ) -> Finding | None:
        tallies = self._tallies
        count, is_listed = tallies.count(number, setting) if tallies else (None, False)
        if is_listed and count and count.status == "computed":
            return count
        traced = self._traced(number, matches, setting)
        if tallies and is_listed and not (traced and self._counts(tallies, matches, setting)):
            return (count and tallies.summed(number, setting)) or count
        if traced and traced.status != "not_found":
            return traced
        if is_scale(number, setting.text):
            return None
        return (
            (tallies and tallies.worked(number, setting, in_a_field=traced is not None))
            or traced
            or count
            or _by_parts(number, setting.text, self._ledger)
            or _conversion(number, recent)
            or (notes.matched(matches[0]) if matches else self._unfound(number, setting))
        )

    def _counts(self, tallies: Tallies, matches: list[Hit], setting: Setting) -> bool:
        """Unlike a price or a day of the month, the number may be of the things that the answer counts."""
        cells = [self._evidence.cell(match.entry.sighting) for match in matches]
        return any(not cell or tallies.may_count(cell, setting) for cell in cells)

    def _traced(self, number: Number, matches: list[Hit], setting: Setting) -> Finding | None:
        sound = [match for match in matches if match.entry.sound]
        if not (sound and sound[0].exact):
            if entry := self._provenance.restated.get(number.value):
                finding = notes.matched(Hit(entry, exact=True))
                return replace(finding, note=f"{finding.note}, as {short(entry.sighting.text)}")
            if sighting := self._provenance.assumed.get(number.value):
                return notes.assumed(sighting)
        if not sound or sound[0].entry.working or not self._evidence.cell(sound[0].entry.sighting):
            return notes.matched(sound[0]) if sound else None
        by_sighting = {match.entry.sighting: match for match in reversed(sound)}
        sighting, wrong = placed([*by_sighting][::-1], setting, self._evidence, lambda cell: self._suits(number, cell))
        return wrong or notes.matched(by_sighting[sighting])

    def _suits(self, number: Number, cell: Cell) -> bool:
        """The field holds one amount, which could have been this one."""
        entries = self._provenance.held.get(cell, [])
        is_one = bool(entries) and entries[0].sighting.start == entries[-1].sighting.start == cell.field.start
        return is_one and not cell.is_label and any(fits(number, entry.number, strictly=True) for entry in entries)

    def _unfound(self, number: Number, setting: Setting) -> Finding:
        self._unfound_so_far += 1
        with_care = self._unfound_so_far <= _MOST_WITH_CARE
        if with_care and (cell := self._evidence.records.meant(setting, lambda cell: self._suits(number, cell))):
            return notes.missing(self._evidence.sighting(cell))
        near = (self._sentences.counterpart(number, setting) if with_care else None) or self._ledger.nearest(number)
        return notes.missing(near.sighting if near else None)

    @lazy
    def _sentences(self) -> Sentences:
        return Sentences([entry for entry in self._provenance.entries if not self._evidence.cell(entry.sighting)])


def _result_or_match(result: Posting, match: Hit | None) -> Hit:
    """The sum that a figure is written as comes before a chance match, though not before the calculator."""
    if match and match.entry.sound and result.working:
        calculated = match.entry.working and match.entry.sighting.source and (match.exact or result.sound)
        if calculated or (match.exact and result.working.unobserved and not result.working.mistake):
            return match
    return Hit(result, exact=True)


def _by_parts(number: Number, text: str, ledger: Ledger) -> Finding | None:
    """It may be two numbers after all: "3/4 = 0.75", or "5 100-metre races"."""
    if number.form == "fraction" and "=" not in text[number.end : number.end + 40]:
        return None
    parts = [ledger.find(Number(0, 0, "", part)) for part in number.parts]
    if parts and parts[0] and all(part and part.exact and part.entry.sound for part in parts):
        return notes.matched(parts[0])
    return None


def _conversion(number: Number, recent: Iterable[tuple[Number, Finding]]) -> Finding | None:
    for earlier, finding in recent:
        # What was converted is itself rounded, so 250 °F is 120 °C.
        if any(is_rounded(number, it, "about ") for it in converted(earlier.value, earlier.unit, number.unit)):
            note = f"converted by the model from {short(earlier.text)} {earlier.noun}, {finding.note}"
            return replace(finding, status="computed", note=note.replace("°c", "°C").replace("°f", "°F"))
    return None
