"""Where a source has nearly a claim's words and says something else: a "not", an opposite, or another name."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from observable_agent.checks.claims.index import Index, root
from observable_agent.checks.claims.pieces import Piece
from observable_agent.checks.claims.terms import Clause, Term, in_order, stems

_OPPOSITES = [
    (stems(one), stems(other))
    for line in """free complimentary prepaid / pay fee cost charge deducted expense responsible
    succeeded successful / failed unsuccessful
    approved accepted granted allowed permitted / denied rejected declined refused prohibited forbidden banned
    include cover / exclude
    required mandatory / optional
    open / closed
    enabled active / disabled inactive
    increase rose grew / decrease fell dropped declined reduced
    won / lost
    profit / loss
    safe / dangerous
    higher highest / lower lowest
    larger bigger / smaller
    largest biggest / smallest
    longer / shorter
    longest / shortest
    faster / slower
    older / younger newer
    oldest / youngest newest
    cheaper / dearer
    earlier early / later late
    maximum / minimum
    north northern / south southern
    east eastern / west western
    guilty convicted / innocent acquitted
    before within / after
    above over more / below under less""".splitlines()
    for one, other in [line.split("/")]
]
_OPPOSED = {
    word: frozenset().union(*(b for pair in _OPPOSITES for a, b in (pair, pair[::-1]) if word in a))
    for pair in _OPPOSITES
    for word in pair[0] | pair[1]
}
_PREFIXES = ("un", "non", "in", "dis", "im")
_KINDS = [
    stems("monday tuesday wednesday thursday friday saturday sunday"),
    stems("january february march april june july august september october november december"),
]
CALENDAR = _KINDS[0] | _KINDS[1]
SHORT = 8
"""A sentence of up to so many terms mostly says one thing."""
_CANDIDATES = 8
_LONGEST_REQUEST = 200
_HALF, _NEARLY_ALL = 0.5, 0.8
"""The shares of a claim's other words that the source must have too: for a conflict, and for a firm one."""


class Conflict(NamedTuple):
    piece: Piece
    firm: bool
    """The two are so alike otherwise that this alone settles it."""
    name: str = ""
    """What the source has in the place of a name."""


def conflict(said: list[Clause], index: Index, in_a_short_answer: bool) -> Conflict | None:
    # What follows a comma or an "and" may be only the tail of a list.
    statements = [
        it for at, it in enumerate(_completed(said)) if not at or len(it.terms) > 2 or it.joint not in (",", "and")
    ]
    wanted = set(in_order(said))
    found = [*(it for clause in statements for it in _opposed(clause, wanted, index)), *_swapped(said, index)]
    if len(wanted) > SHORT:
        # A long sentence has more ways to be alike by chance, so the source must also match it as a whole.
        shares = [(it, len(wanted & it.piece.stems) / len(wanted)) for it in found]
        found = [
            it._replace(firm=it.firm and share >= _NEARLY_ALL)
            for it, share in shares
            if share >= _HALF or (it.firm and in_a_short_answer)
        ]
    return max(found, key=lambda it: it.firm, default=None)


def _completed(said: list[Clause]) -> Iterator[Clause]:
    """The end of "it reads JSON, but not XML" stands for "it doesn't read XML"."""
    for before, clause in pairwise([Clause(), *said]):
        is_tail = clause.negated and not clause.denied and clause.joint in ("but", ",") and len(clause.terms) <= 2
        shared = before.terms[:-1] if is_tail and not before.negated else []
        yield replace(clause, terms=[*shared, *clause.terms], denied=len(shared)) if shared else clause


def _opposed(clause: Clause, sentence: set[str], index: Index) -> Iterator[Conflict]:
    if clause.conditional or len(wanted := clause.stems) < 2:
        return
    opposites = {other for one in wanted for other in contraries(one)}
    pieces = [piece for piece in index.sharing(wanted | opposites, _CANDIDATES) if not _requests(piece)]
    said = [(theirs, piece) for piece in pieces for theirs in _completed(piece.clauses)]
    for theirs, piece in said:
        if disputed := _disputed(clause, sentence, theirs, piece):
            words, firm = disputed
            # Another source may take the claim's side, and fit it at least as well.
            sides = {clause.negated: words, not clause.negated: {it for one in words for it in contraries(one)}}
            allies = (it for it in said if sides[it[0].negated] & (it[0].stems | it[0].turns))
            fit = _fit(clause, words, theirs, piece)
            if all(_fit(clause, words, *it) < fit for it in allies if not _disputed(clause, sentence, *it)):
                yield Conflict(piece, firm)


def _requests(piece: Piece) -> bool:
    """The task "Cancel my order" doesn't say that it can be cancelled. A long one may bring sources along."""
    passage = piece.sighting.passage
    return piece.asks or (not passage.call and len(passage.text) < _LONGEST_REQUEST)


def _fit(ours: Clause, disputed: set[str], theirs: Clause, piece: Piece) -> float:
    """A word that narrows the next counts for more: "return shipping" is more like "returns" than like "shipping"."""
    narrowing = {a.stem for a, b in pairwise(ours.terms) if b.joined and b.stem not in disputed}
    shared = (ours.stems - disputed) & piece.stems
    return len(shared) + len(shared & narrowing) / 2 + len(shared & theirs.stems) / 100


@lru_cache(maxsize=10_000)
def contraries(word: str) -> frozenset[str]:
    bare = {word.removeprefix(prefix) for prefix in _PREFIXES if len(word) - len(prefix) >= 4} - {word}
    return frozenset({*_OPPOSED.get(word, ()), *bare, *(prefix + word for prefix in _PREFIXES if len(word) >= 4)})


def _disputed(ours: Clause, sentence: set[str], theirs: Clause, piece: Piece) -> tuple[set[str], bool] | None:
    """The words over which two clauses disagree, and whether that is firm."""
    mine, yours = ours.stems | ours.turns, theirs.stems | theirs.turns
    only_yours = yours - mine
    turned = {word for word in mine - yours if contraries(word) & only_yours}
    # "Not free" agrees with "pay", and "not after" with "within".
    if theirs.conditional or (ours.negated != theirs.negated) == (len(turned) % 2 == 1):
        return None
    subject = ours.stems - turned
    shared = len(subject & piece.stems)
    if turned - ours.turns:
        alike = subject & yours and shared >= _HALF * len(subject)
        return (turned, len(subject) - shared <= 1) if alike else None
    nearly_all = shared >= _NEARLY_ALL * len(subject)
    if turned:
        return (turned, True) if nearly_all and len(subject & yours) >= 2 else None
    negative, other = (ours, yours) if ours.negated else (theirs, mine)
    denied = negative.terms[negative.denied].stem if negative.denied < len(negative.terms) else ""
    # "Not without a receipt" and "not until May" are ways of saying yes.
    conditions = (it for it in piece.clauses if it.conditional)
    hedged = theirs.negated and any(it.joint not in ("once", "if", "when") or it.stems - sentence for it in conditions)
    if hedged or denied not in other or shared < max(2, _HALF * len(subject)):
        return None
    if theirs.negated and len(subject & yours) < _HALF * len(theirs.stems):
        return None  # it denies something narrower
    firm = nearly_all and len(subject & yours) >= _HALF * len(subject)
    adds_a_not = ours.negated and not any(clause.negated for clause in piece.clauses)
    all_denied = {term.stem for term in negative.terms[negative.denied :]}
    drops_a_not = theirs.negated and len(all_denied) > 1 and all_denied <= mine
    return ({denied}, firm) if firm or adds_a_not or drops_a_not else None


def _swapped(said: list[Clause], index: Index) -> Iterator[Conflict]:
    terms = [term for clause in said for term in clause.terms]
    wanted = {term.stem for term in terms}
    for first, last in names(terms, index):
        name = {term.stem for term in terms[first:last]}
        rest, beside = wanted - name, _beside(terms, first, last)
        shares = {piece: len(rest & piece.stems) for piece in index.sharing(rest, _CANDIDATES) if not piece.asks}
        most = max(shares.values(), default=0)
        if most < max(min(2, len(rest)), _HALF * len(rest), 1):
            continue
        # Another sentence may well say the same of this name.
        named = [piece for one in name for piece in index.holding(one) if not piece.asks]
        if any(len(rest & it.stems) >= most or _next_to(it, name, beside) for it in named):
            continue
        # "Bo led it" and "it was led by Al": in a short sentence, the other name needn't stand in the same place.
        is_apart = len(terms) <= SHORT and most == len(rest) > 1 and all(len(rest & it.stems) < 2 for it in named)
        for piece in (piece for piece, share in shares.items() if share == most):
            theirs = piece.terms
            for start, end in names(theirs, index):
                other = {term.stem for term in theirs[start:end]}
                same_role = terms[first].after == theirs[start].after or (not named and last - first > 1)
                in_its_place = same_role and bool(beside & _beside(theirs, start, end))
                if (in_its_place or is_apart) and not other & wanted and rivals(name, other, index):
                    surely_names = terms[last - 1].capital or theirs[end - 1].capital or bool(named)
                    firm = in_its_place and surely_names and most >= _NEARLY_ALL * len(rest)
                    yield Conflict(piece, firm, " ".join(term.written for term in theirs[start:end]))


def rivals(name: set[str], other: set[str], index: Index) -> bool:
    """Not a first name and its surname, a name and its initials, Japan and Japanese, or a place and a weekday."""
    same_kind = all(bool(name & kind) == bool(other & kind) for kind in _KINDS)
    together = any(index.has_name(a, b) or index.has_name(b, a) for a in name for b in other)
    initials = any(
        len(long) > 1 and {word[0] for word in long} <= set("".join(short)) and len("".join(short)) <= len(long) + 1
        for short, long in ((name, other), (other, name))
    )
    return same_kind and not (together or initials or set(map(root, name)) & set(map(root, other)))


def _next_to(piece: Piece, name: set[str], beside: set[str]) -> bool:
    return any(len(name & {a, b}) == len(beside & {a, b}) == 1 for a, b in pairwise(in_order(piece.clauses)))


def _beside(terms: list[Term], first: int, last: int) -> set[str]:
    return {term.stem for term in (*terms[max(0, first - 1) : first], *terms[last : last + 1])}


def names(terms: list[Term], index: Index) -> Iterator[tuple[int, int]]:
    """Runs of words with capitals."""
    first = None
    for at, term in enumerate([*terms, None]):
        is_name = term is not None and index.is_name(term)
        if first is not None and not (term and is_name and term.joined):
            yield first, at
            first = None
        if is_name and first is None:
            first = at
