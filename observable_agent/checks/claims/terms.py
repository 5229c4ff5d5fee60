"""A sentence as clauses of stemmed words that carry meaning."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from observable_agent.checks.claims.language import FOREIGN_WORDS
from observable_agent.checks.receipts.words import unaccented
from observable_agent.checks.records import name_words
from observable_agent.checks.records.vocabulary import english_stem


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_UNSPACED = r"\u3040-\u30ff\u4e00-\u9fff"
_TOKEN = re.compile(
    rf"""[{_UNSPACED}] | \d+(?:[.,:]\d+)* | (?:[A-Z]\.){{2,6}}
    | (?:[Nn]on-)?[^\W\d_{_UNSPACED}]+(?:['’][a-zA-Z]{{1,2}}\b)?
    | [,;:()|—] | (?<=\s)[-–](?=\s)""",
    re.VERBOSE,
)
_AFTER_A_NAME = re.compile(r"['’]s| (?:[A-Z]|(?:is|was|has|had|will|[a-z]+ed|wrote|won|led|made|said|built)\b)")
_AUXILIARIES = _set("is are was were will would can could may might must shall should has have had does do did")
_NEGATIONS = _set("not no never cannot none neither nor nothing nobody unable lacks")
_NO_DENIAL = (" only", " just", " matter", " wonder", " doubt", " as ", " more than", " later than", ". ", ", ")
_CONDITIONS = _set("if unless whether until except without when once")
_JOINTS = _CONDITIONS | _set("but although though because while whereas which who that so since however and yet")
_SMALL_WORDS = """
    a an the this these those it its they them their theirs he him his she her hers we us our ours you your
    yours i me my mine be been being am having doing done of in on at to for from by with about as into onto
    over under up down out off through during between among upon per via than then there here where what whom
    whose why how or also too very just only even still already again ever such some any each every all both
    either other another own same more most much many few less least several various one ones itself
    themselves yourself himself herself yes ok okay please well now thus hence therefore additionally
    furthermore moreover overall finally currently unfortunately indeed actually etc e g s t get gets got
    within before after above below around approximately right way back including"""
_EMPTY = _set(_SMALL_WORDS) | _AUXILIARIES | _JOINTS | FOREIGN_WORDS
_OF_ANSWERING = """
    answer question passage source article text information detail context provide based according mention
    note state say said give specific specify describe explain highlight suggest indicate summary summarize
    conclusion example instance use using following follow additional further let need involve refer
    known"""
_TURNING = _set("within before after above below over under more less")
"""These carry no subject, but have opposites."""
_PLAIN_FORMS = """
    paid:pay sent:send bought:buy sold:sell made:make took:take taken:take gave:give given:give won:win
    lost:lose wrote:write written:write built:build began:begin begun:begin found:find held:hold kept:keep
    led:lead said:say told:tell went:go gone:go came:come became:become ran:run rose:rise risen:rise fell:fall
    fallen:fall met:meet grew:grow grown:grow known:know knew:know shown:show chose:choose chosen:choose
    spent:spend brought:bring saw:see seen:see children:child men:man women:woman feet:foot died:die death:die
    dead:die birth:born delivery:deliver shipment:ship payment:pay failure:fail succeeded:success
    succeed:success succeeds:success
    permitted:allow permits:allow welcome:allow"""
_IRREGULAR = dict(pair.split(":") for pair in _PLAIN_FORMS.split())
_LONGEST_WORD = 40


class Term(NamedTuple):
    stem: str
    written: str
    capital: bool
    """It begins with a capital, and not because it opens the sentence."""
    may_be_name: bool
    """It opens the sentence, and stands as a name would."""
    after: str
    """The word before it, such as "by"."""
    joined: str = ""
    """If a term stands just before it, the stem of both as one word: "Wi-Fi" may be "wifi" elsewhere."""


@dataclass
class Clause:
    terms: list[Term] = field(default_factory=list)
    turns: set[str] = field(default_factory=set)
    negated: bool = False
    denied: int = 0
    """The index of the first term after the negation."""
    conditional: bool = False
    """It states nothing by itself, as in "if it isn't open"."""
    joint: str = ""

    @property
    def stems(self) -> set[str]:
        return {term.stem for term in self.terms}


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    word = plain(word)
    return english_stem(_IRREGULAR.get(word, word))


def plain(word: str) -> str:
    return unaccented(word[:_LONGEST_WORD]).replace(",", "")


def beginnings(one: str) -> list[str]:
    """Every word with this stem begins with one of these. A stemmer rewrites only the end: "dying" becomes "die"."""
    return [one[: -2 if one.endswith(("ie", "le")) else -1], *(form for form in _IRREGULAR if stem(form) == one)]


def stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


_TALK = stems(_OF_ANSWERING)


@lru_cache(maxsize=4096)
def named(name: str) -> frozenset[str]:
    """The words of a key or a tool's name. "TakeOut" is also "takeout"."""
    words = name_words(name)
    return frozenset({*in_order(clauses(" ".join(words))), *(stem(one + other) for one, other in pairwise(words))})


def in_order(said: list[Clause]) -> list[str]:
    return [term.stem for clause in said for term in clause.terms]


@lru_cache(maxsize=16384)
def _word(token: str) -> tuple[str, str, bool]:
    """As written but for its stops and its "'s", the same in small letters, and whether it negates."""
    written, _, ending = token.replace("’", "'").partition("'")
    if len(written) > 1 and not written[0].isdigit():
        written = written.replace(".", "").replace("-", "")
    return written, written.lower(), ending.lower() == "t" or written.lower() in _NEGATIONS


@lru_cache(maxsize=16384)
def _means_something(written: str, opening: bool) -> bool:
    word = written.lower()
    if len(word) > 1 and written.isupper():
        return True  # US, IT
    return word not in _EMPTY and (stem(word) not in _TALK or (written.istitle() and not opening))


@lru_cache(maxsize=50_000)
def possible_terms(word: str) -> tuple[tuple[str, str], ...]:
    """For what stands between two spaces: each term that a sentence could make of it, as written and stemmed."""
    words = map(_word, _TOKEN.findall(word.replace("\u034f", "")))
    return tuple((it, stem(small)) for it, small, _ in words if small[0].isalnum() and _means_something(it, False))


def clauses(sentence: str, figures: bool = True) -> list[Clause]:
    found = [Clause()]
    before, before_end, last, opening = "", -2, "", True
    sentence = sentence.replace("\u034f", "")  # it pads a letter that was an escape
    sentence = sentence.replace(" as well as ", " and ")
    for token in _TOKEN.finditer(sentence):
        (written, word, negation), clause = _word(token[0]), found[-1]
        if not word[0].isalnum() or word in _JOINTS:
            conditional = word in _CONDITIONS or (word == "that" and clause.conditional)
            found.append(Clause(negated=word == "without", conditional=conditional, joint=word))
        elif negation and sentence.startswith(_NO_DENIAL, token.end()):
            pass
        elif negation:
            clause.negated, clause.denied = True, len(clause.terms)
        elif word in _AUXILIARIES and clause.terms and clause.joint in ("that", "which", "who") and clause.negated:
            found.append(Clause())  # "items that are not open | can be returned"
        elif word[0].isdigit() and not figures:
            pass
        elif word in _TURNING:
            clause.turns.add(word)
        elif _means_something(written, opening):
            joined = stem(before + word) if token.start() - before_end == 1 and word.isalpha() else ""
            before, before_end = word, token.end()
            capital = len(word) > 1 and written[0].isupper() and not (opening and written[1:].islower())
            like_name = written.istitle() and not word.endswith(("ing", "ly"))
            may_be_name = like_name and bool(_AFTER_A_NAME.match(sentence, token.start() + len(written)))
            clause.terms.append(Term(stem(word), written, capital, may_be_name, "" if opening else last, joined))
        last, opening = word, word in ":|-–"
    return [clause for clause in found if clause.terms or clause.negated]
