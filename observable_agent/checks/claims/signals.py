"""What is measured of a sentence against its sources. The weights that these get are fitted, not chosen."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise

from observable_agent.checks.claims.conflicts import contraries
from observable_agent.checks.claims.index import Index, bare_words
from observable_agent.checks.claims.pieces import Piece
from observable_agent.checks.claims.terms import Clause, Term, in_order

_OF_ITS_PLACE = ("sentences", "condensed", "place", "opens", "closes", "item", "concludes")
EITHER_WAY = ("length", "figures", "negated", "of_the_sources", *_OF_ITS_PLACE)
"""Every other signal can only add to the doubt."""

_CANDIDATES = 12
_OF_THE_SOURCES = re.compile(r"(?i)\b(?:passages?|sources?|articles?|according to|based on)\b")
_EXAMPLES = re.compile(r"(?i)\b(?:such as|including|for example|e\.g)\b")


@dataclass
class Measure:
    signals: dict[str, float]
    new: list[Term]
    """The words that no source has."""
    nearest: Piece | None


def measure(sentence: str, said: list[Clause], figures: int, anchors: list[Piece], index: Index) -> Measure:
    """`figures` counts those that have a receipt, and `anchors` are the pieces where they were found."""
    terms = [term for clause in said for term in clause.terms]
    is_new = _new(terms, index)
    new = list({term.stem: term for term, it in zip(terms, is_new, strict=True) if it}.values())
    strange = sum(not index.has_root(term.stem) for term in new)
    wanted = {term.stem for term in terms}
    size = len(wanted) + figures or 1
    candidates = [*index.sharing(wanted, _CANDIDATES), *anchors]
    in_one = max((len(wanted & piece.stems) for piece in candidates), default=0)
    in_two = max((len((wanted & piece.stems) | (wanted & piece.around)) for piece in candidates), default=0)
    new_pairs = [not index.has_pair(*pair) for pair in pairwise(term.stem for term in terms)]
    reworded = [pair in index.reworded for pair in pairwise(bare_words(sentence))]
    known = [pair for clause in said for pair in pairwise(term.stem for term in clause.terms if term.stem in index)]
    counts = {
        "new_words": strange,
        "new_run": _longest_run(is_new),
        "new_clause": max((len(it.terms) for it in said if not any(map(index.__contains__, it.stems))), default=0),
        "new_names": sum(term.capital for term in new),
        "reworded_run": _longest_run(reworded),
        "apart": sum(not any(b in it.stems or b in it.around for it in index.holding(a)) for a, b in known),
        "length": size,
        "figures": figures,
    }
    shares = {
        "new_share": strange / size,
        "new_pairs": sum(new_pairs) / (len(new_pairs) + 1),
        "reworded": sum(reworded) / (len(reworded) + 2),
        "not_in_one": (len(wanted) - in_one) / size,
        "not_in_two": (len(wanted) - in_two) / size,
        "of_the_sources": float(bool(_OF_THE_SOURCES.search(sentence))),
        "new_examples": float(bool(new and _EXAMPLES.search(sentence))),
        "negated": float(any(clause.negated for clause in said)),
    }

    # "It is not free" rests on "you pay".
    turned = {other for clause in said if clause.negated for one in clause.stems for other in contraries(one)}

    def merit(piece: Piece) -> tuple[bool, int, int, int]:
        shared = len(wanted & piece.stems) + anchors.count(piece) + 2 * bool(turned & piece.stems)
        observed = piece.sighting.passage.call is not None and 2 * shared >= in_one
        return observed, shared, len(wanted.intersection(in_order(piece.clauses))), len(wanted & piece.around)

    signals = {name: math.log1p(count) for name, count in counts.items()} | shares | _of_fields(said, index)
    return Measure(signals, new, max(candidates, key=merit, default=None))


def _longest_run(flags: Iterable[bool]) -> int:
    return max((len(list(run)) for flag, run in groupby(flags) if flag), default=0)


def _new(terms: list[Term], index: Index) -> list[bool]:
    found = [term.stem in index or index.has_joined(term.stem) for term in terms]
    for at, term in enumerate(terms):
        if at and term.joined and term.joined in index:
            found[at - 1] = found[at] = True
    return [not it for it in found]


def _of_fields(said: list[Clause], index: Index) -> dict[str, float]:
    """Whether the sentence has the last word of a field's name, where that field is empty or false."""
    words = {word for clause in said for term in clause.terms for word in (term.stem, term.joined)}
    affirmed = set() if any(clause.negated for clause in said) else words
    empty = words & index.empty
    return {
        "empty_field": float(bool(empty)),
        "only_empty_field": float(any(word not in index for word in empty)),
        "false_field": float(bool(affirmed & index.false)),
    }
