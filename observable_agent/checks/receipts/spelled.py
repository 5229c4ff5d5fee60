"""Numbers in English words: "forty-two", "a dozen", "two and a half million", "three quarters", "twice"."""

import re
from decimal import Decimal
from typing import NamedTuple

from observable_agent.checks.numerals import SCALES

FRACTION = Decimal("1e-12")
"""The precision of a fraction, which is exact."""


def _counted(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * index for index, word in enumerate(words.split())}


_CARDINALS = (
    _counted("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen", 0)
    | _counted("sixteen seventeen eighteen nineteen", 16)
    | _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
)
_ORDINALS = (
    _counted("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth", 1)
    | _counted("fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth", 14)
    | _counted("thirtieth fortieth fiftieth", 30, 10)
)
_SHARES = {"half": 2, "quarter": 4} | {word: value for word, value in _ORDINALS.items() if value > 2}
_HINTS = {"once": 1, "single": 1, "twice": 2, "double": 2, "pair": 2, "couple": 2, "both": 2, "thrice": 3} | {
    "triple": 3,
    "quadruple": 4,
    "decade": 10,
    "fortnight": 14,
    "century": 100,
}
_ALL = {*_CARDINALS, *_ORDINALS, *SCALES, *_SHARES, *_HINTS}


def _any_of(words: set[str]) -> str:
    """Grouped by first letter, which is several times faster to search for than a flat list."""
    rests = {word[0]: "|".join(sorted(w[1:] for w in words if w[0] == word[0])) for word in sorted(words)}
    return "|".join(f"[{letter}{letter.upper()}](?ai:{rest})" for letter, rest in rests.items())


FIRST_LETTERS = "".join(sorted({letter for word in _ALL for letter in (word[0], word[0].upper())}))
FIRST_WORD = rf"(?:{_any_of(_ALL)})(?:[sd]|fold)?\b"
_WORD = re.compile(r"[ -]?([A-Za-z]+)\b")
_AND_A_SHARE = re.compile(r"[ -]and[ -](?:a|one)[ -](half|quarter|third)\b")
_OF_A_SCALE = re.compile(rf" (?:of )?an? ({'|'.join(SCALES)})\b")
_MOST_WORDS = 30


class Spelled(NamedTuple):
    end: int
    value: Decimal
    precision: Decimal = Decimal(1)
    implied: tuple[Decimal, ...] = ()
    hint: bool = False
    ordinal: bool = False


def read(text: str, at: int) -> Spelled | None:
    """The number whose first word is at this position."""
    if not (match := _WORD.match(text, at)):
        return None
    word, end = match[1].lower(), match.end()
    if word in _CARDINALS or word in SCALES:
        return _with_share(text, _whole(text, at))
    if word in _SHARES and (word not in _ORDINALS or text[max(0, at - 2) : at].lower() == "a "):
        return _share(text, end, 1, _SHARES[word], hint=True)
    if word in _ORDINALS:
        return Spelled(end, Decimal(_ORDINALS[word]), hint=True, ordinal=True)
    value = _HINTS.get(word) or _HINTS.get(word[:-1]) or _CARDINALS.get(word.removesuffix("fold"))
    if value:
        return Spelled(end, Decimal(value), hint=True)
    unit = SCALES.get(word[:-1]) or _SHARES.get(word[:-1])
    return Spelled(end, Decimal(0), implied=(Decimal(unit),), hint=True) if unit else None


def _whole(text: str, at: int) -> Spelled:
    total = group = 0
    room = largest = 10**15  # the next word must be worth less than `room`: "twenty one", but not "one twenty"
    end = position = at
    precision, implied = 1, list[int]()
    for _ in range(_MOST_WORDS):
        if not (match := _WORD.match(text, position)):
            break
        word, position = match[1].lower(), match.end()
        if word == "and" and precision >= 100 and end == match.start():
            continue
        if (value := _CARDINALS.get(word, room)) < room:
            group, precision, room = group + value, 1, 10 if value >= 20 else 0
        elif match[0][0] == "-" and room == 10 and _ORDINALS.get(word, room) < room:
            return Spelled(position, Decimal(total + group + _ORDINALS[word]), hint=True, ordinal=True)
        elif word in SCALES and (group or end == at) and SCALES[word] < largest and (group < 100 or SCALES[word] > 100):
            implied = [group or 1, SCALES[word]]
            group, room = (group or 1) * SCALES[word], 0 if word == "dozen" else SCALES[word]
            precision = room or 1
            if room > 100:
                total, group, largest = total + group, 0, room
        else:
            break
        end = position
    return Spelled(end, Decimal(total + group), Decimal(precision), tuple(map(Decimal, implied)))


def _with_share(text: str, whole: Spelled) -> Spelled:
    if more := _AND_A_SHARE.match(text, whole.end):
        return Spelled(more.end(), whole.value + Decimal(1) / _SHARES[more[1]], Decimal("0.1"))
    after = _WORD.match(text, whole.end)
    bottom = _SHARES.get(after[1].lower().removesuffix("s"), 0) if after else 0
    if after and 0 < whole.value < bottom:
        return _share(text, after.end(), int(whole.value), bottom, hint=False)
    return whole


def _share(text: str, end: int, top: int, bottom: int, hint: bool) -> Spelled:
    value = Decimal(top) / bottom
    if scale := _OF_A_SCALE.match(text, end):
        return Spelled(scale.end(), value * SCALES[scale[1]], value * SCALES[scale[1]] / 5, (value,))
    return Spelled(end, value, FRACTION, (Decimal(top), Decimal(bottom), 1 + value, 1 - value), hint)
