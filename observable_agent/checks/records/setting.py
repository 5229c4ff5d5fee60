"""The words around a value in an answer, which say what it is given as."""

import re
from dataclasses import dataclass

from observable_agent.checks.lazy import lazy
from observable_agent.checks.records.vocabulary import bag

_REACH = 240
_SENTENCE_END = re.compile(r"(?<![ap]\.m)[.!?]\s|\n")
_CLAUSE_END = re.compile(r"[,;]\s|\s(?:and|but|while|whereas|so|vs\.?|versus|than|compared)\s")
_IN_PARALLEL = re.compile(r"respectively|\d\S* and \S?\d\S*(?: \w+)?\W*\Z")
_ASIDE = re.compile(
    r"(?i)\b(?:includ\w+|exclud\w+|with|without|plus|after|before|minus|since|until|not)(?: [a-z]+){1,2}"
)
_EARLIER_AMOUNT = re.compile(r"(?<![\w#-])(?!\d{4,}\b)\d[\d.,:]*+%?(?: (?!to\b)[^\W\d]+)?")
"""With the word that it counts. A long run of digits is an id."""
_MOST_LEADING = 7
_FOLLOWS = re.compile(r"(?: (?:for|in|of|on)(?: the)?)? [^\W\d]+(?: [a-z]+ed\b)?")
_ANOTHER = re.compile(
    r"(?i)\b(?:other|others|another|second|next|previous|last|rest|remaining|both|all|each|most|least|the \w+est)\b"
)
COMPARED = re.compile(r"(?i)\b(?:after|before|since|unlike|compared (?:with|to)) [^,;]{1,30}")
"""A record that is named so is not what the sentence is about."""
_FORMER = re.compile(r"\bfrom \S{0,2}\Z")
_CARRIES_ON = re.compile(r"\s*(?:[-*•] |(?:It|Its|That|This|The)\b)")


@dataclass
class Setting:
    text: str
    start: int
    end: int

    @lazy
    def _before(self) -> list[str]:
        return _SENTENCE_END.split(self.text[max(0, self.start - _REACH) : self.start])

    @lazy
    def _sides(self) -> tuple[str, str]:
        return self._before[-1], _SENTENCE_END.split(self.text[self.end : self.end + _REACH], maxsplit=1)[0]

    @lazy
    def sentence(self) -> str:
        return self.text[self.start : self.end].join(self._sides)

    @lazy
    def before(self) -> str:
        """Within the clause, as is `after`."""
        return _CLAUSE_END.split(self._sides[0])[-1]

    @lazy
    def after(self) -> str:
        return _CLAUSE_END.split(self._sides[1], maxsplit=1)[0]

    @lazy
    def clause(self) -> str:
        """In "A and B cost 5 and 7" no clause says which is which."""
        whole = _IN_PARALLEL.search(self.sentence)
        return self.sentence if whole else f"{self.before}{self.text[self.start : self.end]}{self.after}"

    @lazy
    def words(self) -> set[str]:
        return bag(self.clause)

    @lazy
    def label(self) -> set[str]:
        """The words that name the value: those that lead up to it, and the one that follows."""
        leading = _EARLIER_AMOUNT.split(_ASIDE.sub("", self.before))[-1].split()[-_MOST_LEADING:]
        following = _FOLLOWS.match(self.after)
        return bag(" ".join([*leading, following[0] if following else ""]))

    def subjects(self) -> list[str]:
        """Where the record that it is about may be named, the likeliest first."""
        clause, sentence = (COMPARED.sub("", it) for it in (self.clause, self.sentence))
        if _ANOTHER.search(clause) or _FORMER.search(self.before):
            return [clause]
        earlier = self._before[-2::-1] if _CARRIES_ON.match(self.sentence) else []
        # A line of a list may stand well below its heading, but "It" reaches back one sentence.
        return [clause, sentence, *earlier[: None if self.sentence.lstrip()[:1] in "-*•" else 1]]
