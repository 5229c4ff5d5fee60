"""Which pieces may have a word, from a quick look at each. It names too many rather than too few."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from observable_agent.checks.claims.pieces import Piece
from observable_agent.checks.claims.terms import beginnings, plain, possible_terms
from observable_agent.checks.lazy import lazy

Places = list[int]
"""Of pieces, in the sequence given."""


class Concordance:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        # Most words come many times, so each is taken apart and stemmed only after they are counted off.
        by_word: defaultdict[str, Places] = defaultdict(list)
        by_labels: defaultdict[frozenset[str], Places] = defaultdict(list)
        for place, piece in enumerate(pieces):
            by_labels[piece.labels].append(place)
            for word in (f"{piece.subject.text} {piece.text}" if piece.subject else piece.text).split():
                by_word[word].append(place)
        self._by_stem: defaultdict[str, list[tuple[str, Places]]] = defaultdict(list)
        for word, places in by_word.items():
            for written, stem in possible_terms(word):
                self._by_stem[stem].append((written, places))
        for labels, places in by_labels.items():
            for stem in labels:
                self._by_stem[stem].append(("", places))

    def __contains__(self, stem: str) -> bool:
        return stem in self._by_stem

    def places(self, stem: str, written: Callable[[str], bool] = lambda _: True) -> set[int]:
        return _together(places for form, places in self._by_stem.get(stem, ()) if written(form))

    def stems_from(self, start: str) -> Iterator[str]:
        return _beginning(self._stems, start)

    def openers(self, stem: str) -> set[int]:
        """Those with a word that could be the first part of a longer one with this stem."""
        words = {
            word
            for start in beginnings(stem)
            for word in (*_beginning(self._spellings, start), *(start[:end] for end in range(len(start))))
        }
        return _together(places for word in words for places in self._by_spelling.get(word, ()))

    @lazy
    def _stems(self) -> list[str]:
        return sorted(self._by_stem)

    @lazy
    def _spellings(self) -> list[str]:
        return sorted(self._by_spelling)

    @lazy
    def _by_spelling(self) -> dict[str, list[Places]]:
        found: dict[str, list[Places]] = {}
        for forms in self._by_stem.values():
            for written, places in forms:
                if written:
                    found.setdefault(plain(written.lower()), []).append(places)
        return found


def _together(lists: Iterable[Places]) -> set[int]:
    return set().union(*lists)


def _beginning(ordered: list[str], start: str) -> Iterator[str]:
    rest = (ordered[at] for at in range(bisect_left(ordered, start), len(ordered)))
    return takewhile(lambda word: word.startswith(start), rest)
