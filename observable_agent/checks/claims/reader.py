"""Reads each sentence of one answer. Rules settle the plain cases, and the rest are measured for the weights."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from observable_agent.checks.claims.asides import asserted
from observable_agent.checks.claims.conflicts import CALENDAR, SHORT, Conflict, conflict
from observable_agent.checks.claims.deeds import Deeds
from observable_agent.checks.claims.index import Index
from observable_agent.checks.claims.language import ENGLISH, language
from observable_agent.checks.claims.reading import Reading
from observable_agent.checks.claims.roles import measures, miscast
from observable_agent.checks.claims.sentences import of_answer
from observable_agent.checks.claims.signals import Measure, measure
from observable_agent.checks.claims.terms import Clause, Term, clauses
from observable_agent.checks.claims.weights import Kind
from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts import Receipt, Source, receipts
from observable_agent.checks.receipts.evidence import Evidence, Sighting
from observable_agent.checks.receipts.markers import markers
from observable_agent.checks.receipts.passage import blank
from observable_agent.checks.receipts.receipt import short
from observable_agent.checks.records.statements import Verdict, verdict
from observable_agent.log.state import State

_UNIT = re.compile("(?<=\1) ?(?:[KMGTkm]i?[BbW]h?|[GM]Hz|USD|EUR|GBP|UTC|GMT|°[CF])\\b")
"""These belong to the figure, and would pass for names."""
_MOST_NAMED = 4
_ARTICLE_FROM = 2500
"""In characters. A shorter source counts as an article if the task is to sum it up."""
_SHORT_ANSWER = 30
"""In terms. The weights were fitted on longer answers, so these get rules as well. In a long one, a loose rule has so
many chances that it mostly raises false alarms."""
_CONCLUDES = re.compile(r"(?i)\W*(?:therefore|so|thus|hence|overall|ultimately|in (?:summary|conclusion|short))\b")
_MOST_CONDENSED = 10
"""How many times longer than the answer its sources count as being. Few that the weights were fitted on are more."""
_ONE_CLAUSE = 5
"""In terms. Beyond this, it is less sure which words a "not" reaches."""
_WORDS_FOR_FIELDS = 2
"""It takes a few words of one's own to make a sentence of a record, and one more for each figure."""
_TRANSLATED_FROM = 0.25
"""If this share of the sources is in another language, a sentence with no match may well be a translation."""


@dataclass
class _Sentence:
    start: int
    end: int
    words: str
    """What it asserts, without its figures."""
    figures: list[Receipt]
    standing: dict[str, float]
    """The signals of its place in the answer."""

    @lazy
    def said(self) -> list[Clause]:
        return clauses(self.words, figures=False)

    @lazy
    def terms(self) -> list[Term]:
        return [term for clause in self.said for term in clause.terms]


class ClaimReader:
    def __init__(self, state: State, evidence: Evidence | None = None, figures: list[Receipt] | None = None) -> None:
        self._answer = answer = state.answer or ""
        self._evidence, self._deeds = evidence or Evidence(state), Deeds(state)
        self._measures = cache(measures)  # many sentences lead to the same few pieces
        self._sums_up = "summar" in state.question.lower()
        figures = receipts(state, self._evidence) if figures is None else figures
        starts = [it.start for it in figures]
        # Figures have their receipts, so only the words around them are left to check.
        words = blank(answer, [*((it.start, it.end) for it in figures if it.kind != "quotation"), *markers(answer)])
        words = _UNIT.sub(lambda unit: " " * len(unit[0]), words)
        spans = list(of_answer(answer))
        self._sentences = [
            _Sentence(
                start,
                end,
                "" if heading else asserted(words[start:end]),
                figures[bisect_left(starts, start) : bisect_left(starts, end)],
                {
                    "place": at / len(spans),
                    "opens": float(at == 0 and len(spans) > 3),
                    "closes": float(at + 1 == len(spans) > 3),
                    "item": float(item),
                    "concludes": float(bool(_CONCLUDES.match(answer, start, end))),
                },
            )
            for at, (start, end, heading, item) in enumerate(spans)
        ]
        self._is_short = sum(len(it.terms) for it in self._sentences) <= _SHORT_ANSWER

    def readings(self) -> Iterator[tuple[int, int, Reading]]:
        return ((it.start, it.end, self._read(it)) for it in self._sentences)

    @lazy
    def _index(self) -> Index:
        return Index(self._evidence, (it.words for it in self._sentences))

    @lazy
    def _language(self) -> str | None:
        return language(self._answer)

    @lazy
    def _of_the_answer(self) -> dict[str, float]:
        """Invention comes in stretches, and each further sentence is one more chance of a false alarm."""
        stems = {term.stem for it in self._sentences for term in it.terms}
        condensed = sum(len(it.text) for it in self._evidence.observed) / len(self._answer)
        return {
            "condensed": math.log(min(max(condensed, 1), _MOST_CONDENSED)),
            "answer_new": sum(it not in self._index for it in stems) / (len(stems) + 1),
            "sentences": math.log(min(max(len(self._sentences), 6), 16)),
        }

    def _read(self, sentence: _Sentence) -> Reading:
        words, said, figures = sentence.words, sentence.said, sentence.figures
        if failed := self._deeds.glossed_over(words, said):
            return Reading("unsupported", f"no source found: the call in step {failed.step} didn't succeed", failed)
        if not (self._evidence.observed or self._evidence.calculations):
            return Reading("unchecked", "the run has no source to check it against")
        if unfound := [it for it in figures if it.status == "not_found"]:
            note = f"no source found for {_listed([it.text for it in unfound])}"
            return Reading("unsupported", note, next((it.nearest for it in unfound if it.nearest), None))
        if all(clause.conditional or not clause.terms for clause in said) and not (figures and "\1" in words):
            return Reading("unchecked", "no claim of fact")
        field = verdict(asserted(self._answer[sentence.start : sentence.end]), self._evidence.records)
        if field and field.agrees is False and (self._is_short or len(sentence.terms) <= _ONE_CLAUSE):
            return Reading("unsupported", f"no source found: {field.note}", self._evidence.sighting(field.cell).source)
        if failed := self._deeds.reported(said):
            return Reading("supported", f"rests on step {failed.step}", failed)
        if (against := self._conflict(sentence)) and against.firm:
            return Reading("unsupported", *_otherwise(against))
        if against or (field and field.agrees is False):
            return self._measured(sentence, field, against)
        if done := self._deeds.confirmed(words, said):
            return Reading("supported", f"rests on the call in step {done.step}", done)
        return self._by_figures(sentence) or self._measured(sentence, field, None)

    def _conflict(self, sentence: _Sentence) -> Conflict | None:
        plain, cast = conflict(sentence.said, self._index, self._is_short), None
        if not self._index.records.issuperset(self._evidence.observed):
            cast = miscast(self._answer[sentence.start : sentence.end], sentence.said, self._index, self._measures)
        if not self._is_short:
            plain = plain if plain and (plain.firm or not plain.name) else None
            cast = cast._replace(firm=False) if cast and cast.firm else None
        return max(filter(None, (plain, cast)), key=lambda it: it.firm, default=None)

    def _by_figures(self, sentence: _Sentence) -> Reading | None:
        """A sum has no words to match, so a sentence that gives its result rests on it."""
        figures, terms = sentence.figures, sentence.terms
        sums = [it for it in figures if it.status == "computed"]
        only_sums = all(passage.calculation for passage in self._evidence.observed)
        gives_a_sum = sums and len(terms) <= SHORT and all(it.stem in self._index for it in terms if it.capital)
        if figures and (only_sums or not terms or gives_a_sum):
            receipt = (sums or figures)[-1]
            return Reading("supported", receipt.note, receipt.source)
        return Reading("unchecked", "the run has only sums to check it against") if only_sums else None

    def _measured(self, sentence: _Sentence, field: Verdict | None, against: Conflict | None) -> Reading:
        anchors = [piece for it in sentence.figures if it.source and (piece := self._index.at(it.source))]
        found = measure(sentence.words, sentence.said, len(sentence.figures), anchors, self._index)
        nearest = found.nearest.sighting if found.nearest else None
        if field and (not field.agrees or not nearest or len(sentence.terms) <= SHORT):
            nearest = self._evidence.sighting(field.cell)
        agrees = field.agrees if field else True
        of_fields = {"field_in_doubt": float(agrees is None), "field_against": float(agrees is False)}
        reading = Reading(
            "supported",
            f"rests on {nearest.where}" if nearest else "rests on its figures",
            nearest.source if nearest else None,
            found.signals | of_fields | sentence.standing | self._of_the_answer,
            self._kind(nearest),
            doubt=f"no source found: {field.note}" if field and not agrees else _lacking(found),
        )
        if self._language and self._index.share_not_in(self._language) >= _TRANSLATED_FROM:
            reading.worst, reading.doubt = "unchecked", "it isn't in the language of its sources"
            return Reading("unchecked", reading.doubt) if 2 * len(found.new) > len(sentence.terms) else reading
        if self._language not in (ENGLISH, None):
            reading.worst = "doubtful"  # the weights were fitted on English
        if against and agrees:
            reading.doubt, reading.source = _otherwise(against)
        if against or agrees is False:
            reading.status, reading.note = "doubtful", reading.doubt
        elif self._is_short:
            self._bound(reading, sentence, found.new, field)
        return reading

    def _kind(self, nearest: Sighting | None) -> Kind:
        about = {nearest.passage} if nearest and nearest.source else set(self._evidence.observed)
        if about <= self._index.records:
            return "records"
        return "article" if self._sums_up or all(len(it.text) > _ARTICLE_FROM for it in about) else "passages"

    def _bound(self, reading: Reading, sentence: _Sentence, new: list[Term], field: Verdict | None) -> None:
        """The weights go by counts of words, and would let a sentence off, or not, just for being short."""
        stems, figures = {term.stem for term in sentence.terms}, len(sentence.figures)
        of_prose, is_short = reading.kind != "records", len(stems) <= SHORT
        rests_on_nothing = not (figures or field or any(map(self._index.states, stems)))
        new_name = any(term.capital and term.stem not in CALENDAR for term in new)
        # "0 returns" is what an empty list says.
        of_an_empty_field = field and not field.agrees and all(it.kind != "number" for it in sentence.figures)
        fewest, share = (4, 0.7) if not of_prose else (2, 0.5) if is_short else (3, 0.7)
        mostly_new = len(new) >= fewest and len(new) > share * (len(stems) + figures)
        if rests_on_nothing or mostly_new or (is_short and (new_name or of_an_empty_field)):
            only_a_name = of_prose and sentence.words.istitle() and len(self._sentences) == 1
            reading.status, reading.note = "doubtful", reading.doubt
            if rests_on_nothing and only_a_name:
                reading.status, reading.signals = "unsupported", {}
        elif is_short and not of_prose and len(new) <= _WORDS_FOR_FIELDS + figures:
            reading.worst = "supported"


def _otherwise(against: Conflict) -> tuple[str, Source | None]:
    sighting = against.piece.sighting
    what = f"has {short(against.name)} here" if against.name else "seems to say otherwise"
    return f"no source found: {sighting.where} {what}", sighting.source


def _lacking(found: Measure) -> str:
    if not found.new:
        return "no source found that puts these words together"
    telling = sorted(found.new, key=lambda term: (not term.capital, -len(term.written)))[:_MOST_NAMED]
    return f"no source found for {_listed([term.written for term in found.new if term in telling])}"


def _listed(texts: list[str]) -> str:
    return ", ".join(f"“{short(text)}”" for text in texts[:_MOST_NAMED])
