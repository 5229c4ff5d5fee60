"""What in an answer, besides its numbers, dates and URLs, could have a source: quotations and names."""

import re
from collections.abc import Iterator

from observable_agent.views.receipts.dates import MONTHS
from observable_agent.views.receipts.numbers import Number
from observable_agent.views.receipts.units import measured

_QUOTATION = re.compile(
    r"""(?<![A-Za-z\d"])"(?P<a>[^\s"][^"\n]{0,2000})"(?!\d) | “(?P<b>[^“”\n]{1,2000})” | „(?P<c>[^„“”\n]{1,2000})[“”]
    | «(?P<d>[^«»\n]{1,2000})» | 「(?P<e>[^「」\n]{1,2000})」
    | (?<![^\s(])['‘](?P<f>[^\W\d](?:[^'‘’\n]|(?<=\w)['’](?=\w)){0,2000}+)['’](?!\w)""",
    re.VERBOSE,
)
_OWN_WORDS = re.compile(
    r"(?i)(?:\banswer(?: is| would be)?|\bquestion(?: of| is)?|\b(?:search(?:ed|ing|es)?|look(?:ed|ing))(?: \w+)? (?:for|up)"
    r"|\bsearched|\bquery)[:,]?\s*\Z"
)
_CODE = re.compile(r"^ {0,8}```.*?(?:^ {0,8}```|\Z)", re.MULTILINE | re.DOTALL)
_CAPITALISED = r"[A-ZÀ-ÖØ-Þ][a-zß-ɏ]++(?:[A-Z][a-z]++)?"
_NAME = re.compile(
    rf"(?<=[a-z,] ){_CAPITALISED}(?:[ -](?:(?:of|de|da|van|von|der|la|[A-Z]\.) )?{_CAPITALISED}){{1,6}}+(?![\w:])"
)
_LABEL = re.compile(r"(?<![\w.])(?:[A-Z]{1,8}\d{1,6}[A-Za-z]{0,3}|v?\d{1,4}(?:\.\d{1,4}){2,5}(?<!\.\d{3}))(?!\w|\.\d)")
_HEADING = re.compile(r"^ {0,3}#.*|^[^\n]{0,80}(?<![.!?,])$(?<=:)", re.MULTILINE)
_POINTS_BACK = re.compile(r"(?i)\b(?:the|these|those|all|both|either|following|first|last|other|next|or) \Z")
_OF_THE_ANSWER = re.compile(
    r"(?:[ ](?!of\b)[a-z-]+){0,2}[ ](?:way|step|method|option|type|kind|thing|reason|point|part|example|approach"
    r"|passage|source|result|search|factor|categor|tip|difference|possibilit|answer|number|figure|value)(?:s|es|ies)\b"
)
_NO_AMOUNT = re.compile(r" (?:decimal|significant|d\.?p\b|s\.?f\b)|(?<=\b[2-5])[DG]\b")


def quotations(text: str) -> Iterator[tuple[int, int, bool]]:
    """The span inside each pair of quotation marks, and whether it is given as someone else's words."""
    for match in _QUOTATION.finditer(text):
        start, end = match.span(match.lastgroup or 0)
        if sum(map(str.isalpha, text[start:end])) > 1:
            is_key = text[match.end() : match.end() + 1] == ":"
            yield start, end, not is_key and not _OWN_WORDS.search(text, max(0, match.start() - 40), match.start())


def code(text: str) -> Iterator[tuple[int, int]]:
    return (match.span() for match in _CODE.finditer(text))


def labels(text: str) -> Iterator[tuple[int, int]]:
    """Names with digits in them, such as A380 and 3.11.7."""
    return (match.span() for match in _LABEL.finditer(text))


def names(text: str) -> Iterator[tuple[int, int]]:
    """Two or more capitalised words inside a sentence. One alone, or a line's first, is too often no name."""
    prose = _HEADING.sub(lambda match: " " * len(match[0]), text)
    return (match.span() for match in _NAME.finditer(prose) if match[0].split()[-1].lower() not in MONTHS)


def is_figure(number: Number, text: str) -> bool:
    """Not "one of them", "the two cities" or "3 ways:", which count things in the answer itself."""
    if number.form == "hint" or _NO_AMOUNT.match(text, number.end):
        return False
    if not 0 <= number.value <= 10 or measured(number.unit):
        return True
    if of_the_answer := _OF_THE_ANSWER.match(text, number.end):
        opens_list = text[of_the_answer.end() : of_the_answer.end() + 120].partition("\n")[0].rstrip().endswith(":")
        return number.form != "words" and not opens_list
    if number.form != "words" or len(text) <= len(number.text) + 1:
        return True
    return number.value not in (0, 1) and not _POINTS_BACK.search(text, max(0, number.start - 12), number.start)
