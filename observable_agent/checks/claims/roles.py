"""Where prose has a claim's name or figure, but of something else: the builder as designer, one price for another."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from observable_agent.checks.claims.conflicts import Conflict, names, rivals
from observable_agent.checks.claims.index import Index
from observable_agent.checks.claims.pieces import Piece
from observable_agent.checks.claims.terms import Clause, Term, clauses, in_order, stem
from observable_agent.checks.receipts.numbers import Number, numbers
from observable_agent.checks.receipts.units import measured
from observable_agent.checks.records.setting import Setting

_CANDIDATES = 6
_REACH = 4
"""In terms, on each side of a name."""
_CLEARLY_MORE = 3
_MOST_FIGURES = 8
"""Of one sentence, which keeps the cost linear."""
_MOST_OF_IT = 0.6
_ROUGHLY = re.compile(r"\b(?:about|around|nearly|almost|than|roughly|approximately) \Z")


Measures = Callable[[str], list[tuple[Number, set[str]]]]


def miscast(sentence: str, said: list[Clause], index: Index, measured_in: Measures) -> Conflict | None:
    return max(
        [*_agents(said, index), *_amounts(sentence, index, measured_in), *_strangers(said, index)],
        key=lambda it: it.firm,
        default=None,
    )


def _agents(said: list[Clause], index: Index) -> Iterator[Conflict]:
    """The sources say "designed by" only of others, and "built by" of this one."""
    ours = set(in_order(said))
    for deed, name in _deeds([it for it in said if not (it.negated or it.conditional)]):
        told = [(piece, *it) for piece in index.holding(name[0].stem) for it in _deeds(piece.clauses)]
        its_deeds = {did for _, did, who in told if {it.stem for it in name} <= {it.stem for it in who}}
        beside = (it for piece in index.holding(deed) for it in pairwise(in_order(piece.clauses)))
        if deed in its_deeds or (name[-1].stem, deed) in beside:
            continue
        for piece in index.holding(deed) if its_deeds else ():
            for did, who in _deeds(piece.clauses):
                if did == deed and ours.isdisjoint(it.stem for it in who):
                    yield Conflict(piece, True, " ".join(it.written for it in who))


def _deeds(said: list[Clause]) -> Iterator[tuple[str, list[Term]]]:
    for terms in (clause.terms for clause in said):
        for at, term in enumerate(terms):
            if at and term.capital and term.after == "by":
                yield terms[at - 1].stem, [term, *(it for it in terms[at + 1 : at + 2] if it.capital and it.joined)]


def _strangers(said: list[Clause], index: Index) -> Iterator[Conflict]:
    """The sources have a name only far from the words around it, and have another name among those."""
    terms = [term for clause in said for term in clause.terms]
    for first, last in names(terms, index):
        name = {term.stem for term in terms[first:last]}
        near = _around(terms, first, last) - name
        own = max((len(near & it.stems) for it in index.holding(terms[last - 1].stem)), default=len(near))
        for piece in index.sharing(near, 1):
            theirs = piece.terms
            for start, end in names(theirs, index) if len(near & piece.stems) >= own + _CLEARLY_MORE else ():
                other = {term.stem for term in theirs[start:end]}
                in_its_place = len(near & _around(theirs, start, end)) >= 2
                if in_its_place and other.isdisjoint(in_order(said)) and rivals(name, other, index):
                    yield Conflict(piece, False, " ".join(term.written for term in theirs[start:end]))


def _around(terms: list[Term], first: int, last: int) -> set[str]:
    return {term.stem for term in terms[max(0, first - _REACH) : last + _REACH]}


def _amounts(sentence: str, index: Index, measured_in: Measures) -> Iterator[Conflict]:
    """The words around a figure stand around another of its unit, and only some of them around this one."""
    for figure, ours in measured_in(sentence):
        pieces = [*index.sharing(ours, _CANDIDATES), *index.holding(f"{figure.value:f}")[:_CANDIDATES]]
        own: list[set[str]] = []
        others: list[tuple[set[str], Piece, Number]] = []
        for piece in (it for it in dict.fromkeys(pieces) if it.clauses and it.sighting.passage.call):
            alike = [it for it in measured_in(piece.sighting.text) if it[0].unit == figure.unit]
            for number, theirs in alike:
                if number.value == figure.value:
                    own.append(ours & (theirs if len(alike) > 1 else piece.stems))
                elif number.text not in Setting(sentence, figure.start, figure.end).clause:
                    others.append((ours & theirs, piece, number))
        for shared, piece, number in others if own else ():
            if len(shared) >= max(2, _MOST_OF_IT * len(ours)) and all(it < shared for it in own):
                yield Conflict(piece, shared == ours, piece.sighting.text[number.start : number.end])


def measures(text: str) -> list[tuple[Number, set[str]]]:
    """Each figure that has a unit, with the words of its clause."""
    found = [it for it in numbers(text) if measured(it.unit)][:_MOST_FIGURES] if any(map(str.isdigit, text)) else []
    settings = [(it, Setting(text, it.start, it.end)) for it in found]
    return [
        (it, set(in_order(clauses(setting.clause, figures=False))) - {stem(it.noun)})
        for it, setting in settings
        if not _ROUGHLY.search(setting.before[-12:])
    ]
