"""Where a tool or a person only says the model's own words back to it."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from observable_agent.checks.receipts.calls import confirms, is_refusal, leaves
from observable_agent.checks.receipts.candidates import is_figure, labels, quotations
from observable_agent.checks.receipts.dates import Day, Time, dates
from observable_agent.checks.receipts.numbers import numbers
from observable_agent.checks.receipts.urls import urls
from observable_agent.checks.receipts.words import spans, unaccented, words
from observable_agent.checks.records import Field
from observable_agent.log.events import Call

_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?!\s))+")
_ABOUT_THE_CALL = re.compile(
    r"""\b(?=[rmhslynz0cu])(?:(?:results?|match(?:es)?|hits?|search(?:ed|ing)?|look(?:ed|ing))
        [ ](?:for|up|on|matching)\b
    | your[ ](?:search|query|request|input) | you[ ](?:said|asked|searched|sent|gave|entered|wrote) | no_results
    | (?:no|0|zero)[ ](?:\w+[ ])?(?:results?|match|hits?|records?|data|information|entr|pages?|documents?|articles?)
    | (?:not|cannot|unable[ ]to|(?:could|ca)n['’]t)[ ](?:be[ ])?(?:find|found|match)
    | nothing[ ](?:\w+[ ])?(?:found|for|about|on|match))""",
    re.VERBOSE | re.IGNORECASE,
)
_SEARCH = re.compile(r"search|query|find|look_?up|wiki|\bq\b", re.IGNORECASE)
_LABELLED = re.compile(r"""[:="'“\[]\s?\Z""")
_OWN_WORDS = 4
"""A sentence that adds this many words to an argument is saying something."""
_LONG_ARGUMENT = 8
"""In words. No page has so long an argument by chance."""
_MOST_PER_WORD = 8
_TENTHS = re.compile(r"\d+\.\d")

_Figure = Decimal | Day | Time | str


class Repeated:
    """The figures of earlier answers. Asking "Are you sure it's 6991?" doesn't make 6991 a given."""

    def __init__(self) -> None:
        self._unread: list[str] = []
        self._said: set[_Figure] = set()

    def add(self, answer: str) -> None:
        self._unread.append(answer)

    def within(self, message: str) -> list[tuple[int, int]]:
        while self._unread:
            self._said.update(figure for figure, _ in _figures(self._unread.pop(), stated=True))
        return [span for figure, span in _figures(message, stated=False) if figure in self._said] if self._said else []


def _figures(text: str, stated: bool) -> Iterator[tuple[_Figure, tuple[int, int]]]:
    yield from ((it.value, (it.start, it.end)) for it in numbers(text) if not stated or is_figure(it, text))
    yield from ((reading, (it.start, it.end)) for it in dates(text) for reading in it.readings)
    for start, end in (*urls(text), *labels(text), *quotations(text)):
        yield " ".join(words(text[start:end])), (start, end)


def echoes(call: Call, text: str, from_a_page: bool, found: Sequence[Field] | None) -> list[tuple[int, int]]:
    """Spans to ignore. A page may well hold the words searched for, so there only talk of the search counts.

    `found` holds the result's fields, or is None for a calculation, which confirms nothing.
    """
    # A record that was fetched, or a report that something was done, vouches for the id or amount that it repeats.
    has_more = sum(field.value is not None for field in found or ()) > len(passed := list(leaves(call.arguments)))
    vouches = found is not None and not is_refusal(text) and (has_more or confirms(text))
    loose = [value for name, value in passed if not vouches or _SEARCH.search(name) or value.count(" ") > 1]
    arguments = [phrase for value in loose for form in _forms(value) if (phrase := words(form))]
    may_repeat = not from_a_page and _may_hold(text, arguments)
    said = words(text) if may_repeat else []
    repeated = dict(_repeats(arguments, said))
    if not (repeated or (arguments and _ABOUT_THE_CALL.search(text))):
        return []
    said = said or words(text)
    asked = {word for phrase in arguments for word in phrase}
    searched = bool(_SEARCH.search(" ".join([call.tool, *call.arguments])))
    places = spans(text)
    ignored = []
    at = 0
    for sentence in _SENTENCE.finditer(text):
        first = at
        while at < len(said) and places[at][0] < sentence.end():
            at += 1
        ours = [index for index in range(first, at) if said[index] in asked]
        if ours and _ABOUT_THE_CALL.search(sentence[0]):
            # In "Results for Zembla 1930: ...", the results begin after the colon.
            colon = text.find(": ", places[ours[0]][1], sentence.end())
            goes_on = colon >= 0 and not _ABOUT_THE_CALL.search(text, colon, sentence.end())
            ignored += [places[index] for index in ours if not goes_on or places[index][0] < colon]
        says_more = at - first - len(ours) >= _OWN_WORDS
        for index in ours:
            if length := repeated.get(index):
                start, end = places[index][0], places[index + length - 1][1]
                labelled = (
                    _LABELLED.search(text, max(0, start - 2), start) and not text[end : end + 2].strip().isalpha()
                )
                if labelled or length >= _LONG_ARGUMENT or not (says_more and searched):
                    ignored.append((start, end))
    return ignored


def _forms(value: str) -> list[str]:
    """1930 may come back as 1930.0, and 45.5 as 45.50."""
    endings = (".0", ".00") if value.isdigit() else ("0",) if _TENTHS.fullmatch(value) else ()
    return [value, *(value + ending for ending in endings)]


def _may_hold(text: str, arguments: list[list[str]]) -> bool:
    """A quick look, which spares most texts from being split into words."""
    if len(arguments) > _MOST_PER_WORD:
        return True
    plain = unaccented(text)
    return any(all(word[0].isdigit() or word in plain for word in phrase[:_LONG_ARGUMENT]) for phrase in arguments)


def _repeats(arguments: list[list[str]], said: list[str]) -> Iterator[tuple[int, int]]:
    """The position and length of each whole argument among the words."""
    lengths: dict[str, set[int]] = {}
    for phrase in arguments:
        if len(known := lengths.setdefault(phrase[0], set())) < _MOST_PER_WORD:
            known.add(len(phrase))
    whole = set(map(tuple, arguments))
    allowance = _MOST_PER_WORD * _LONG_ARGUMENT * len(said)  # in words compared, which keeps the cost linear
    covered = 0
    for position in [position for position, word in enumerate(said) if word in lengths]:
        for length in sorted(lengths[said[position]], reverse=True):
            if position >= covered and allowance > 0 and position + length <= len(said):
                allowance -= length
                if tuple(said[position : position + length]) in whole:
                    yield position, length
                    covered = position + length
