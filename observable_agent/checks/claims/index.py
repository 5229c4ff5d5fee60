"""What is asked of a run's sources, and the search for the pieces that share a claim's words."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from observable_agent.checks.claims.concordance import Concordance
from observable_agent.checks.claims.language import ENGLISH, language
from observable_agent.checks.claims.pieces import Piece, pieces_of, with_topics
from observable_agent.checks.claims.terms import Term, named
from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts import Source
from observable_agent.checks.receipts.evidence import Evidence, Passage
from observable_agent.checks.records import name_words

_LETTERS = re.compile(r"[^\W\d_]+")
_MOST_PER_STEM = 60
"""A word leads to this many pieces, which keeps the cost linear. Rarer words find the rest."""
_FIELDS_PER_PROSE = 5
"""With fewer short values than this to each long one, JSON is only a wrapper for prose, as search results are."""


class Index:
    def __init__(self, evidence: Evidence, asserted: Iterable[str]) -> None:
        texts = {passage: with_topics(passage) for passage in evidence.passages}
        pieces = {passage: list(pieces_of(passage, text)) for passage, text in texts.items()}
        self.records = set(filter(_is_records, evidence.observed))
        for passage in self.records:
            for piece in pieces[passage][:1]:
                piece.labels |= named(passage.tool)  # only get_order says that the record is an order
        self._of_call = {passage.call: found for passage, found in pieces.items() if passage.call}
        self._every = [piece for found in pieces.values() for piece in found]
        self._concordance = Concordance(self._every)
        self._places: dict[str, set[int]] = {}
        self._holding: dict[str, list[Piece]] = {}
        self._joined: dict[str, bool] = {}
        self._in_small: dict[str, bool] = {}
        self.reworded = {pair for sentence in asserted for pair in pairwise(bare_words(sentence))}
        """The neighbouring words of what is asserted that no source has side by side."""
        for text in texts.values():
            self.reworded.difference_update(pairwise(bare_words(text)) if self.reworded else ())
        values = _values_by_word(evidence)
        self.empty = {word for word, found in values.items() if found == {"none"}}
        self.false = {word for word, found in values.items() if found <= {"none", "false", "no"}} - self.empty

    def __contains__(self, one: str) -> bool:
        return bool(self.holding(one))

    def holding(self, one: str) -> list[Piece]:
        if one not in self._concordance:
            return []
        if one not in self._holding:
            self._holding[one] = list(islice((it for it in self._candidates(one) if one in it.stems), _MOST_PER_STEM))
        return self._holding[one]

    def sharing(self, wanted: set[str], most: int) -> list[Piece]:
        """Those with the most of the words first, where a rare word counts for more."""
        merit: Counter[Piece] = Counter()
        for one in sorted(wanted):
            for piece in (found := self.holding(one)):
                merit[piece] += 100 + 50 // len(found)
        return [piece for piece, _ in merit.most_common(most)]

    def at(self, source: Source) -> Piece | None:
        pieces = self._of_call.get((source.step, source.call), [])
        after = bisect_right(pieces, source.start, key=lambda piece: piece.sighting.start)
        return pieces[after - 1] if after else None

    def states(self, one: str) -> bool:
        """Otherwise than in a question."""
        return any(one in piece.stems and not piece.asks for piece in self._candidates(one))

    def has_root(self, one: str) -> bool:
        alike = (other for other in self._concordance.stems_from(root(one)) if root(other) == root(one))
        return any(other in piece.stems for other in alike for piece in self._candidates(other))

    def has_joined(self, one: str) -> bool:
        """As two words that stand together."""
        if one not in self._joined:
            pieces = self._in(self._concordance.openers(one))
            self._joined[one] = any(term.joined == one for piece in pieces for term in piece.terms)
        return self._joined[one]

    def has_pair(self, first: str, second: str) -> bool:
        return any((first, second) in piece.pairs for piece in self._candidates(first, second))

    def has_name(self, first: str, second: str) -> bool:
        """The words stand together in one name."""
        clauses = (clause for piece in self._candidates(first, second) for clause in piece.clauses)
        pairs = (pair for clause in clauses for pair in pairwise(clause.terms))
        return any((a.stem, b.stem) == (first, second) and b.capital and b.joined and self.is_name(a) for a, b in pairs)

    def is_name(self, term: Term) -> bool:
        """The capital that opens a sentence counts unless the sources have the word in small letters."""
        return term.capital or (term.may_be_name and not self._has_small(term.stem))

    def share_not_in(self, ours: str) -> float:
        """Of the observations, by length. Keys, codes and figures are taken for English."""
        sizes = self._languages
        return 1 - sizes[ours] / sizes.total() if sizes.total() else 0.0

    @lazy
    def _languages(self) -> Counter[str]:
        sizes: Counter[str] = Counter()
        for pieces in self._of_call.values():
            text = " ".join(piece.sighting.text for piece in pieces)
            sizes[language(text) or ENGLISH] += len(text)
        return sizes

    def _has_small(self, one: str) -> bool:
        if one not in self._in_small:
            terms = (term for piece in self._in(self._concordance.places(one, str.islower)) for term in piece.terms)
            self._in_small[one] = any(term.stem == one and term.written.islower() for term in terms)
        return self._in_small[one]

    def _candidates(self, *stems: str) -> Iterator[Piece]:
        """Those that may have all of them."""
        self._places |= {one: self._concordance.places(one) for one in stems if one not in self._places}
        return self._in(set.intersection(*(self._places[one] for one in stems)))

    def _in(self, places: set[int]) -> Iterator[Piece]:
        return map(self._every.__getitem__, sorted(places))


def root(one: str) -> str:
    """Rougher than a stem: "detoxify" and "detoxification" have the same."""
    return one[:4]


def bare_words(text: str) -> list[str]:
    return _LETTERS.findall(text.lower())


def _values_by_word(evidence: Evidence) -> dict[str, set[str]]:
    """By the last word of each field's name, which says what the field is about."""
    values: defaultdict[str, set[str]] = defaultdict(set)
    for one in (one for passage in evidence.observed for one in passage.fields):
        words = name_words(one.name)
        for word in named("".join(words[-1:])) | named("".join(words[-2:])):
            values[word].add(str(one.value)[:6].lower())
    return values


def _is_records(passage: Passage) -> bool:
    """Fields, or words that make no sentences, as in "Lisbon: sunny, 21°C"."""
    if not passage.fields:
        return language(passage.text) is None and not passage.text.rstrip().endswith(".")
    long = sum(one.is_prose for one in passage.fields)
    return len(passage.fields) - long >= _FIELDS_PER_PROSE * long
