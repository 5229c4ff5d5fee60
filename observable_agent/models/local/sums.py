"""Finds the sum that the model is about to work out in its head."""

import re

_NUMBER = r"\$?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_TERM = rf"(?:\(|sqrt\()*{_NUMBER}%?\)*"
_WORD = r"(?!(?:hundred|thousand|[mb]illion|dozen|percent|squared|cubed)\b)[A-Za-z]{2,}"
_UNIT = rf"(?: {_WORD})?(?:(?:/| per ){_WORD})?"
_BARE = rf"{_TERM}(?:(?: ?[-+*/×÷^] ?| x |(?<=%) of ){_TERM})+|sqrt\({_NUMBER}\)"
_WITH_UNITS = rf"{_NUMBER}{_UNIT}(?: [*/×÷x] {_NUMBER}{_UNIT})+"
"""Only products, since 1 hour + 30 minutes isn't 1 + 30."""
_SUM = re.compile(rf"(?:{_BARE}|(?P<units>{_WITH_UNITS})) ?\Z")
_PROSE = re.compile(r"(?:\A|\n|(?:[:=]|\w[.,]|[^\W\d]{2}) )\Z")
"""What may come before a whole sum. After anything else, such as "x + ", it is the tail of something longer."""
_TAKES_A_SHARE = re.compile(r"\b(?:of|times|plus|minus|by|than|twice|half) \Z")
MAX_SUM_CHARS = 200


def sum_at_end(text: str) -> str | None:
    """The arithmetic that the text ends with, in the calculator's notation, if it is whole and all numbers."""
    found = _SUM.search(text, max(0, len(text) - MAX_SUM_CHARS))
    if not found:
        return None
    before = text[: found.start()].lstrip(" ")
    if not _PROSE.search(before) or _TAKES_A_SHARE.search(before) or found[0].count("(") != found[0].count(")"):
        return None
    bare = re.sub(r"[ /][A-Za-z]{2,}", "", found[0]) if found["units"] else found[0]
    return bare.strip().replace("$", "").replace(",", "").replace("x", "*").replace("×", "*").replace("÷", "/")
