"""A text cut into sentences, list items and table rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE = re.compile(r"[^\r\n]+")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_MARKER = re.compile(r"[\s>]*+(?:(?P<heading>#{1,6})\s+|(?:[-*+•–]|\(?\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?)?")
_TABLE_RULE = re.compile(r"(?=.*\|)[\s|:-]*+")
_ALL_BOLD = re.compile(r"(\*\*|__)(?![^*_]{0,60}\b(?:is|are|was|were|has|have)\b)[^*_.!?\d]{1,60}\1:?")
"""With a verb, it is a statement."""
_STOP = re.compile(
    r"[.!?…。！？\U0001f300-\U0001faff]"  # a pattern that opens with a set is searched for many times as quickly
    r"""(?:(?<=[.!?…])(?<![.!?…].)[.!?…]*+["'”’)\]*_]*+(?:[ ]?\[\^?\d{1,3}\])*+(?=\s|[A-Z][a-z]{2})"""
    r"|(?<=[。！？])[。！？]*[」』]?|(?<=[a-z] [\U0001f300-\U0001faff])(?= [A-Z]))"
)
_ABBREVIATION = re.compile(
    r"""(?:(?<![\w'’°])[^\W\d_]|\b(?i:mrs?|ms|dr|prof|sr|jr|st|mt|ave|vs|approx|ca|inc|ltd|corp|co|gov|sen|rep|gen|lt|col
    |sgt|capt|rev|fig|vol|bzw|jan|feb|apr|aug|sept?|oct|nov|dec)|\bNo(?=\.\s\d))\.""",
    re.VERBOSE,
)
_LAST_WORD = re.compile(r"\b\w+\Z")
_NEXT = re.compile(r"\s*+(\S?)")
_CITATION = re.compile(r"\s*\((?i:passage|source|step|see)s?\b[^()]{0,40}\)\.?")
_LONGEST = 800
"""In characters. Text that runs on without a stop is cut here, which keeps each comparison small."""


class Sentence(NamedTuple):
    start: int
    end: int
    heading: bool
    item: bool
    """It opens an item of a list."""


def sentences(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """The spans of plain prose. Each line ends a sentence, unless it was only wrapped."""
    for first, last in _paragraphs(text, start, len(text) if end is None else end):
        yield from _within(text, first, last)


def of_answer(answer: str) -> Iterator[Sentence]:
    """The same for Markdown, without its markers, rules and blocks of code."""
    lines = list(_paragraphs(answer, 0, len(answer)))
    fenced = False
    for index, (start, end) in enumerate(lines):
        if _FENCE.match(answer, start, end):
            fenced ^= answer.count("```", start, end) < 2
        elif not fenced and (marker := _MARKER.match(answer, start, end)):
            is_header = index + 1 < len(lines) and _TABLE_RULE.fullmatch(answer, *lines[index + 1])
            heading = bool(marker["heading"] or is_header or _ALL_BOLD.fullmatch(answer, start, end))
            is_row = answer.startswith("|", marker.end())
            for span in _cut(answer, marker.end(), end) if is_row else _within(answer, marker.end(), end):
                yield Sentence(*span, heading, bool(marker[0].strip()) and span[0] == marker.end())


def _paragraphs(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    first = last = -1
    for line in _LINE.finditer(text, start, end):
        wrapped = 0 < line.start() - last <= 1 + (text[last] == "\r") and last - first > 50 and line[0][0].islower()
        if not (wrapped and (text[last - 1].isalpha() or text[last - 1] == ",")):
            if first >= 0:
                yield first, last
            first = line.start()
        last = line.end()
    if first >= 0:
        yield first, last


def _within(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for stop in _STOP.finditer(text, start, end):
        following = _NEXT.match(text, stop.end(), end)
        if stop.end() <= start or (following and following[1].islower()) or _is_abbreviated(text, start, stop):
            continue
        cited = _CITATION.match(text, stop.end(), end)
        yield from _cut(text, start, (cited or stop).end())
        start = (cited or stop).end()
    yield from _cut(text, start, end)


def _is_abbreviated(text: str, start: int, stop: re.Match[str]) -> bool:
    if stop[0] != ".":
        return False
    if stop.start() - start <= 3 and text[start : stop.start()].strip().isdigit():
        return True  # the number of an item
    word = _LAST_WORD.search(text, max(0, stop.start() - 7), stop.start())
    return bool(word and _ABBREVIATION.match(text, word.start(), stop.end() + 2))


def _cut(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        space = text.rfind(" ", start + _LONGEST // 2, start + _LONGEST)
        stop = end if end - start <= _LONGEST else space if space > 0 else start + _LONGEST
        piece = text[start:stop]
        if any(map(str.isalnum, piece)):
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop
