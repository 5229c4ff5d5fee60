"""A source cut into pieces, each a sentence or a field. A piece's words are read only if a claim leads to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from observable_agent.checks.claims.asides import is_question
from observable_agent.checks.claims.sentences import sentences
from observable_agent.checks.claims.terms import Clause, Term, clauses, in_order, named
from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts.evidence import Passage, Sighting

_BLANKED = re.compile("\1+")
_POINTS_BACK = re.compile(r"(?:It|Its|He|His|She|Her|They|Their)\b")
_TOPIC = 3
"""An echo of up to so many words names a topic. A longer one could pass off the model's own claim as a source."""


@dataclass(eq=False)
class Piece:
    sighting: Sighting
    text: str
    labels: frozenset[str] = frozenset()
    """Stems that it has without saying them, such as its field's name."""
    beside: "Piece | _Record | None" = None
    subject: "Piece | None" = None
    """The sentence that its "it" or "they" points back to."""

    @lazy
    def clauses(self) -> list[Clause]:
        return clauses(self.text)

    @lazy
    def terms(self) -> list[Term]:
        return [term for clause in self.clauses for term in clause.terms]

    @lazy
    def stems(self) -> set[str]:
        opening = self.subject.clauses[0].terms if self.subject and self.subject.clauses else []
        name = takewhile(lambda term: term.capital, opening[1:])
        return {term.stem for term in (*self.terms, *opening[:1], *name)} | self.labels

    @lazy
    def pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(in_order(self.clauses)))

    @property
    def around(self) -> set[str]:
        """The words of its record, or of the sentence before it."""
        return self.beside.stems if self.beside else set()

    @property
    def asks(self) -> bool:
        return not isinstance(self.beside, _Record) and is_question(self.text)


@dataclass(eq=False)
class _Record:
    tool: str
    pieces: list[Piece] = field(default_factory=list)

    @lazy
    def stems(self) -> set[str]:
        return set(named(self.tool)).union(*(piece.stems for piece in self.pieces))


def with_topics(passage: Passage) -> str:
    """Receipts blank out every echo of a call's arguments, but "returns" is still what the sentence is about."""

    def restored(blanked: re.Match[str]) -> str:
        written = passage.original[blanked.start() : blanked.end()]
        # A name that is only said back, as in "Results for Zembla:", stays out.
        is_topic = written.islower() or passage.text[blanked.end() : blanked.end() + 2].strip().islower()
        return written if is_topic and written.count(" ") < _TOPIC else blanked[0]

    return _BLANKED.sub(restored, passage.text) if "\1" in passage.text else passage.text


def pieces_of(passage: Passage, text: str) -> Iterator[Piece]:
    position = 0
    records: dict[tuple[str | int, ...], _Record] = {}
    for one in passage.fields:
        # Whole lines between fields may be prose, and the rest is keys and punctuation.
        first, last = text.find("\n", position, one.start) if position else 0, text.rfind("\n", position, one.start)
        yield from (it for it in _prose(passage, text, first, last) if _is_told(it)) if last > first else ()
        position = one.end
        names = frozenset().union(*(named(key) for key in one.keys[-3:] if isinstance(key, str)))
        if one.is_prose:
            yield from _prose(passage, text, one.start, one.end, names)
        elif one.value is not None:
            said = "" if isinstance(one.value, bool) else text[one.start : one.end]
            record = records.get(one.keys[:-1]) or records.setdefault(one.keys[:-1], _Record(passage.tool))
            record.pieces.append(Piece(Sighting(passage, one.start, one.end), said, names, record))
            yield record.pieces[-1]
    if (rest := text.find("\n", position) if position else 0) >= 0:
        yield from _prose(passage, text, rest, len(text))


def _is_told(piece: Piece) -> bool:
    return not piece.sighting.text.startswith(('"', "'", "|"))


def _prose(passage: Passage, text: str, start: int, end: int, labels: frozenset[str] = frozenset()) -> Iterator[Piece]:
    piece = subject = None
    for first, last in sentences(text, start, end):
        piece = Piece(Sighting(passage, first, last), text[first:last], labels, beside=piece)
        if _POINTS_BACK.match(piece.text):
            piece.subject = subject
        else:
            subject = piece
        yield piece
